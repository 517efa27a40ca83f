//! The power of 25 ms of sound in bands that are evenly spaced to the ear.

use std::f32::consts::TAU;
use std::fmt;
use std::sync::Arc;

use realfft::num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

/// The number of mel bands.
pub const BANDS: usize = 24;
/// Frames start 10 ms apart.
pub const FRAMES_A_SECOND: u32 = 100;
/// Hum and rumble lie below this.
const LOWEST_HZ: f64 = 80.0;
/// The part of the spectrum that is used. Recorders and resamplers differ in what they leave of the rest.
const PASSBAND: f64 = 0.92;

/// One frame's power in each band. The sum is about its mean square, with full scale at 1.
pub type Spectrum = [f64; BANDS];

/// The names of the numbers in a [`Spectrum`].
pub fn band_columns() -> Vec<String> {
    (0..BANDS).map(|band| format!("band{band}")).collect()
}

/// The window, transform and filters for one sample rate.
pub(super) struct MelBank {
    window: Vec<f32>,
    fft: Arc<dyn RealToComplex<f32>>,
    /// Each band's first bin, and its weights from there on.
    filters: Vec<(usize, Vec<f32>)>,
    input: Vec<f32>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl MelBank {
    pub fn new(rate: u32) -> Self {
        let length = rate as usize / 40;
        let hann = |at: usize| 0.5 - 0.5 * (TAU * (at as f32 + 0.5) / length as f32).cos();
        let window: Vec<f32> = (0..length).map(hann).collect();
        let fft = RealFftPlanner::new().plan_fft_forward(length.next_power_of_two());
        let scale = 2.0 / (fft.len() as f32 * window.iter().map(|weight| weight * weight).sum::<f32>());
        let corners = corners(rate).map(|hz| hz * fft.len() as f64 / f64::from(rate));
        let triangle = |&[low, middle, high]: &[f64; 3]| {
            let weight = |bin: f64| ((bin - low) / (middle - low)).min((high - bin) / (high - middle));
            let bins = low.ceil() as usize..high.ceil() as usize;
            (bins.start, bins.map(|bin| scale * weight(bin as f64) as f32).collect())
        };
        let filters = corners.array_windows().map(triangle).collect();
        let (input, bins, scratch) = (fft.make_input_vec(), fft.make_output_vec(), fft.make_scratch_vec());
        Self { window, fft, filters, input, bins, scratch }
    }

    /// The number of samples in a frame.
    pub fn frame_length(&self) -> usize {
        self.window.len()
    }

    pub fn spectrum(&mut self, frame: &[f32]) -> Spectrum {
        let offset = frame.iter().sum::<f32>() / frame.len() as f32;
        let (windowed, padding) = self.input.split_at_mut(frame.len());
        for ((out, sample), weight) in windowed.iter_mut().zip(frame).zip(&self.window) {
            *out = (sample - offset) * weight;
        }
        padding.fill(0.0);
        self.fft.process_with_scratch(&mut self.input, &mut self.bins, &mut self.scratch).expect("it made the buffers");
        std::array::from_fn(|band| {
            let (first, weights) = &self.filters[band];
            self.bins[*first..].iter().zip(weights).map(|(bin, weight)| bin.norm_sqr() * weight).sum::<f32>().into()
        })
    }
}

impl fmt::Debug for MelBank {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("MelBank").field("frame_length", &self.frame_length()).finish()
    }
}

/// The spectrum of white noise with a power of 1.
pub(super) fn white(rate: u32) -> Spectrum {
    let corners = corners(rate);
    std::array::from_fn(|band| (corners[band + 2] - corners[band]) / f64::from(rate))
}

/// The frequencies at which the triangular filters begin, peak and end.
fn corners(rate: u32) -> [f64; BANDS + 2] {
    let (low, high) = (700.0 + LOWEST_HZ, 700.0 + PASSBAND * f64::from(rate) / 2.0);
    std::array::from_fn(|corner| low * (high / low).powf(corner as f64 / (BANDS + 1) as f64) - 700.0)
}
