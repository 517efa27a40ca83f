//! Tells steady noise from the sounds that stand out of it.

use super::mel::{BANDS, Spectrum};

/// Frames of quiet that end a sound: longer than the gap before the t of "eight", and short enough to answer at once.
pub const PAUSE: usize = 20;
/// The frames that overlap the start or the end of a sound.
pub const EDGE: usize = 3;
/// The least power of a band, near the rounding noise of 16-bit samples. Digital silence is raised to it.
pub const POWER_FLOOR: f64 = 1e-10;
/// A frame stands out when its [`contrast`] passes this. That of steady noise is 1, give or take 0.15.
pub const AUDIBLE: f64 = 2.0;
/// Above this contrast, it stands well out.
pub const CLEAR: f64 = 4.0;
/// Fewer frames than this that stand well out are a click.
pub const CLICK: usize = 5;
/// Steady sound this far below the peak (13 dB) is no part of the same sound.
pub const FAR_BELOW: f64 = 0.05;
/// The frames of a steady stretch have a contrast to their own mean within this factor of 1.
const STEADY: f64 = 1.7;
/// What is this far below the loudest frame (35 dB) is breath and echo.
pub const TAIL: f64 = 3e-4;
/// The frames at either end of a recording in which its background is looked for.
const MARGIN: usize = PAUSE - 2 * EDGE;
/// Noise comes and goes around its mean, so a little more than that is taken away.
const OVERSUBTRACTION: f64 = 1.2;

pub fn power(frame: &Spectrum) -> f64 {
    frame.iter().sum()
}

/// The mean ratio of `frame` to `background` over the bands, which weighs noise of any colour alike.
pub fn contrast(frame: &Spectrum, background: &Spectrum) -> f64 {
    frame.iter().zip(background).map(|(power, noise)| (power + POWER_FLOOR) / (noise + POWER_FLOOR)).sum::<f64>()
        / BANDS as f64
}

pub fn mean(frames: &[Spectrum]) -> Spectrum {
    let mut sum = [0.0; BANDS];
    for frame in frames {
        sum.iter_mut().zip(frame).for_each(|(sum, power)| *sum += power);
    }
    sum.map(|sum| sum / frames.len() as f64)
}

/// The mean of `frames`, if none of them stands out of it.
pub fn steady(frames: &[Spectrum]) -> Option<Spectrum> {
    Some(mean(frames)).filter(|mean| frames.iter().all(|frame| (1.0 / STEADY..STEADY).contains(&contrast(frame, mean))))
}

/// The steady noise at the ends of a recording. A held vowel is steady too, so the noise must either be the same at
/// both ends or lie far below the sound.
pub fn background(frames: &[Spectrum]) -> Option<Spectrum> {
    let inner = frames.get(EDGE..frames.len().checked_sub(EDGE)?)?;
    let ends = [steady(inner.first_chunk::<MARGIN>()?), steady(inner.last_chunk::<MARGIN>()?)];
    let peak = frames.iter().map(power).fold(0.0, f64::max);
    let both = ends[0].zip(ends[1]).and_then(|(before, after)| steady(&[before, after]));
    let is_behind = |noise: &Spectrum| inner.iter().filter(|frame| contrast(frame, noise) > CLEAR).count() >= CLICK;
    let faint = ends.into_iter().flatten().filter(|noise| power(noise) < FAR_BELOW * peak);
    both.filter(is_behind).or_else(|| faint.max_by(|a, b| power(a).total_cmp(&power(b))))
}

/// Frame `at` less its share of `noise`. The share is judged over 50 ms, or what is left of the noise would flicker.
pub fn without(noise: &Spectrum, frames: &[Spectrum], at: usize) -> Spectrum {
    let around = mean(&frames[at.saturating_sub(2)..frames.len().min(at + 3)]);
    std::array::from_fn(|band| {
        frames[at][band] * (1.0 - OVERSUBTRACTION * noise[band] / (around[band] + POWER_FLOOR)).max(0.0)
    })
}
