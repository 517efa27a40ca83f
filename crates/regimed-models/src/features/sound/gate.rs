//! Cuts a feed of sound at its pauses.

use serde::{Deserialize, Serialize};

use super::background::{AUDIBLE, CLEAR, CLICK, EDGE, FAR_BELOW, PAUSE, TAIL, contrast, mean, power, steady};
use super::mel::Spectrum;

/// Steady sound below this power (40 dB under full scale) is a new background, not an event.
const FAINT: f64 = 1e-4;

/// One feed's background and its latest frames. It serialises exactly.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SoundGate {
    background: Spectrum,
    /// The open sound, after up to a pause of what came before it.
    frames: Vec<Spectrum>,
    open: Option<Open>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Open {
    peak: f64,
    length: usize,
    /// How many frames stood well out.
    clear: usize,
    /// How many of the latest did not stand out at all.
    quiet: usize,
}

impl SoundGate {
    /// Takes the next frame. If a sound is over, or has lasted `longest` frames, returns the frames up to this one.
    pub fn push(&mut self, frame: &Spectrum, longest: usize) -> Option<Vec<Spectrum>> {
        let (level, contrast) = (power(frame), contrast(frame, &self.background));
        self.frames.push(*frame);
        if self.open.is_none() && contrast <= AUDIBLE {
            // The background drifts slowly, and falls at once when a noise stops.
            let pace = if contrast < 1.0 / AUDIBLE { 0.3 } else { 0.03 };
            self.background.iter_mut().zip(frame).for_each(|(noise, power)| *noise += pace * (power - *noise));
            self.frames.drain(..self.frames.len().saturating_sub(PAUSE));
            return None;
        }

        let open = self.open.get_or_insert_default();
        open.peak = open.peak.max(level);
        open.length += 1;
        open.clear += usize::from(contrast > CLEAR);
        open.quiet = if contrast > AUDIBLE && level >= TAIL * open.peak { 0 } else { open.quiet + 1 };
        if open.length < PAUSE + EDGE {
            return None;
        }
        let latest = &self.frames[self.frames.len() - PAUSE..];
        let is_new_noise = open.length == PAUSE + EDGE && open.peak < FAINT && steady(latest).is_some();
        let has_settled =
            || latest.iter().all(|frame| power(frame) < FAR_BELOW * open.peak) && steady(latest).is_some();
        if !(open.quiet >= PAUSE || open.length >= longest || is_new_noise || has_settled()) {
            return None;
        }
        let latest = latest.to_vec();
        let sound = self.finish().filter(|_| !is_new_noise);
        (self.background, self.frames) = (mean(&latest), latest);
        sound
    }

    /// Returns the frames of the open sound, if there is one, when the feed has ended.
    pub fn finish(&mut self) -> Option<Vec<Spectrum>> {
        let frames = std::mem::take(&mut self.frames);
        self.open.take().filter(|open| open.clear >= CLICK).map(|_| frames)
    }
}
