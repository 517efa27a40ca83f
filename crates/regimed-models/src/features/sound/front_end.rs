//! Pieces of sound in, a spectrum every 10 ms out. Where the pieces are cut changes nothing.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::mel::{FRAMES_A_SECOND, MelBank, Spectrum};
use super::resample::{Resampler, Resampling};
use regimed_data::Sound;

/// Each WAV message names its own rate, so the plans that are kept need a limit.
const MAX_PLANS: usize = 16;

/// The transforms and filters that all feeds on a thread share. It carries nothing from one call to the next.
#[derive(Debug, Default)]
pub struct AudioWorkspace {
    banks: HashMap<u32, MelBank>,
    resamplers: HashMap<(u32, u32), Resampler>,
}

impl AudioWorkspace {
    fn resampler(&mut self, from: u32, to: u32) -> &mut Resampler {
        if self.resamplers.len() > MAX_PLANS {
            self.resamplers.clear();
        }
        self.resamplers.entry((from, to)).or_insert_with(|| Resampler::new(from, to))
    }
}

/// What one feed has sent that is not yet a whole frame. It serialises exactly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AudioFrontEnd {
    rate: u32,
    source_rate: u32,
    bytes: Vec<u8>,
    resampling: Resampling,
    samples: Vec<f32>,
    /// Whether the silence before the recording has been added.
    has_begun: bool,
}

impl AudioFrontEnd {
    /// The rate at which to analyse sound that was recorded at `rate`: at most 16 kHz, which holds all of speech.
    pub fn usual_rate(rate: u32) -> u32 {
        rate.min(16_000) / FRAMES_A_SECOND * FRAMES_A_SECOND
    }

    /// A front end that analyses sound at `rate`, a multiple of [`FRAMES_A_SECOND`].
    pub fn new(rate: u32) -> Self {
        Self {
            rate,
            source_rate: rate,
            bytes: Vec::new(),
            resampling: Resampling::default(),
            samples: Vec::new(),
            has_begun: false,
        }
    }

    /// The rate of the analysis.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// Appends the spectrum of each frame that `sound` completes.
    pub fn push(&mut self, sound: Sound, workspace: &mut AudioWorkspace, spectra: &mut Vec<Spectrum>) {
        if sound.rate != self.source_rate {
            self.flush(workspace);
            self.source_rate = sound.rate;
        }
        self.bytes.extend_from_slice(sound.bytes);
        if sound.rate == self.rate {
            sound.encoding.drain(&mut self.bytes, &mut self.samples);
        } else {
            sound.encoding.drain(&mut self.bytes, &mut self.resampling.input);
            workspace.resampler(sound.rate, self.rate).convert(&mut self.resampling, &mut self.samples);
        }
        self.analyse(workspace, spectra);
    }

    /// Appends the last frames of a recording. What comes next is a new one.
    pub fn finish(&mut self, workspace: &mut AudioWorkspace, spectra: &mut Vec<Spectrum>) {
        self.flush(workspace);
        self.analyse(workspace, spectra);
        if self.has_begun {
            self.samples.extend(self.silence(&self.samples));
            self.analyse(workspace, spectra);
        }
        self.samples.clear();
        self.has_begun = false;
    }

    /// What goes before and after a recording, so that one that is cut tightly fades in and out as it would in a feed.
    /// It lies at the mean of the samples `beside` it: a step would be a click.
    fn silence(&self, beside: &[f32]) -> Vec<f32> {
        vec![beside.iter().sum::<f32>() / beside.len() as f32; 2 * (self.rate / FRAMES_A_SECOND) as usize]
    }

    fn flush(&mut self, workspace: &mut AudioWorkspace) {
        self.bytes.clear();
        if self.source_rate != self.rate {
            let feed = std::mem::take(&mut self.resampling);
            workspace.resampler(self.source_rate, self.rate).finish(feed, &mut self.samples);
        }
    }

    fn analyse(&mut self, workspace: &mut AudioWorkspace, spectra: &mut Vec<Spectrum>) {
        let bank = workspace.banks.entry(self.rate).or_insert_with(|| MelBank::new(self.rate));
        let (length, hop) = (bank.frame_length(), (self.rate / FRAMES_A_SECOND) as usize);
        if !self.has_begun && self.samples.len() >= length {
            self.samples.splice(..0, self.silence(&self.samples[..length]));
            self.has_begun = true;
        }
        let before = spectra.len();
        spectra.extend(self.samples.windows(length).step_by(hop).map(|frame| bank.spectrum(frame)));
        self.samples.drain(..(spectra.len() - before) * hop);
        // One long message must not leave its size behind in every key.
        self.bytes.shrink_to(length);
        self.samples.shrink_to(4 * length);
        self.resampling.input.shrink_to(self.source_rate as usize / 8);
    }
}
