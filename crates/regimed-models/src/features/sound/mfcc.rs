//! Mel-frequency cepstral coefficients: the outline of a spectrum in a few numbers that are nearly independent.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::LazyLock;

use super::background::{AUDIBLE, POWER_FLOOR, TAIL, background, contrast, power, without};
use super::mel::{BANDS, Spectrum, white};

const CEPSTRA: usize = 13;
/// White noise this far below the loudest frame (24 dB) is added to every sound, to drown any fainter noise.
const MASK: f64 = 4e-3;

static COSINES: LazyLock<[[f64; CEPSTRA]; BANDS]> = LazyLock::new(|| {
    let cosine = |band: usize, order: usize| (PI * order as f64 * (band as f64 + 0.5) / BANDS as f64).cos();
    std::array::from_fn(|band| std::array::from_fn(|order| cosine(band, order) / BANDS as f64))
});

/// The names of the numbers that [`cepstrum`] gives. The first is the mean log power of the bands.
pub fn cepstrum_columns() -> Vec<String> {
    (0..CEPSTRA).map(|order| if order == 0 { "loudness".into() } else { format!("mfcc{order}") }).collect()
}

/// The coefficients of one frame.
pub fn cepstrum(frame: &Spectrum) -> [f64; CEPSTRA] {
    let mut cepstrum = [0.0; CEPSTRA];
    for (power, cosines) in frame.iter().zip(&*COSINES) {
        let log = f64::from(((power + POWER_FLOOR) as f32).ln());
        cepstrum.iter_mut().zip(cosines).for_each(|(sum, cosine)| *sum += log * cosine);
    }
    cepstrum
}

/// The names of the columns that [`describe`] gives.
pub fn description_columns() -> Vec<String> {
    let slopes = cepstrum_columns().into_iter().map(|name| format!("delta_{name}"));
    cepstrum_columns().into_iter().chain(slopes).collect()
}

/// Finds the sound in a recording, and returns its frames with their rows end to end: coefficients, then their slopes.
///
/// The rows are relative to the loudest frame and free of steady noise, so that neither the microphone's gain nor the
/// silence around a word changes them. Digital silence has no rows.
pub fn describe(frames: &[Spectrum], rate: u32) -> (Range<usize>, Vec<f64>) {
    let noise = background(frames).unwrap_or([0.0; BANDS]);
    let clean: Vec<Spectrum> = (0..frames.len()).map(|at| without(&noise, frames, at)).collect();
    let peak = clean.iter().map(power).fold(0.0, f64::max);
    let is_sound = |&at: &usize| power(&clean[at]) > TAIL * peak && contrast(&frames[at], &noise) > AUDIBLE;
    let Some((first, last)) = (0..frames.len()).find(is_sound).zip((0..frames.len()).rfind(is_sound)) else {
        return (0..0, Vec::new());
    };

    let mask = white(rate).map(|share| share * MASK);
    let masked = |frame: &Spectrum| cepstrum(&std::array::from_fn(|band| frame[band] / peak + mask[band]));
    let cepstra: Vec<_> = clean[first..=last].iter().map(masked).collect();
    let mut rows = Vec::with_capacity(2 * CEPSTRA * cepstra.len());
    for at in 0..cepstra.len() {
        let near = |offset: isize| &cepstra[at.saturating_add_signed(offset).min(last - first)];
        rows.extend(near(0));
        rows.extend((0..CEPSTRA).map(|c| (near(1)[c] - near(-1)[c] + 2.0 * (near(2)[c] - near(-2)[c])) / 10.0));
    }
    (first..last + 1, rows)
}
