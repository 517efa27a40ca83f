//! Tells steady noise from the sounds that stand out of it.

use super::mel::{BANDS, Spectrum};

/// Frames of quiet that end a sound: longer than the gap before the t of "eight", and short enough to answer at once.
pub const PAUSE: usize = 20;
/// The frames that overlap the start or the end of a sound.
pub const EDGE: usize = 3;
/// The least power of a band, near the rounding noise of 16-bit samples. Digital silence is raised to it.
pub const HUSH: f64 = 1e-10;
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

pub fn power(frame: &Spectrum) -> f64 {
    frame.iter().sum()
}

/// The mean ratio of `frame` to `background` over the bands, which weighs noise of any colour alike.
pub fn contrast(frame: &Spectrum, background: &Spectrum) -> f64 {
    frame.iter().zip(background).map(|(power, noise)| (power + HUSH) / (noise + HUSH)).sum::<f64>() / BANDS as f64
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
