//! Turns a key's audio into rows: spectra for a classifier, and cepstra for anything else.

use std::sync::LazyLock;

use super::Plan;
use crate::data::{Observation, Sound, Stamp};
use crate::features::sound::{Ear, Plans, Spectrum, band_columns, cepstrum, cepstrum_columns};
use crate::format::{Format, check_rate};

static BANDS: LazyLock<Vec<String>> = LazyLock::new(band_columns);
static CEPSTRA: LazyLock<Vec<String>> = LazyLock::new(cepstrum_columns);

impl Plan {
    /// Checks that the format, its rate and the model agree on whether the stream is audio.
    pub(super) fn check_sound(&self) -> Result<(), String> {
        let layout = self.decoding();
        let is_sound = layout.format.is_some_and(Format::is_sound);
        let needs_sound = self.settings.classifying().map(|classifying| classifying.rate().is_some());
        if layout.format == Some(Format::PcmS16le) {
            check_rate(layout.rate).map_err(|refusal| refusal.detail)?;
        } else if layout.rate.is_some() {
            return Err("`rate` goes with the format pcm-s16le".into());
        }
        let fault = match needs_sound {
            Some(true) if !is_sound => "the model is for audio, so the format must be wav or pcm-s16le",
            Some(false) if is_sound => "the model is for rows of numbers, not audio",
            _ if is_sound && (!layout.key.is_empty() || layout.time.is_some()) => {
                "audio has no fields for `key` or `time`; on Kafka, the message key names the feed"
            }
            _ => return Ok(()),
        };
        Err(fault.into())
    }
}

/// The columns of the rows that audio becomes.
pub(super) fn columns(plan: &Plan) -> &'static [String] {
    if plan.settings.classifying().is_some() { &BANDS } else { &CEPSTRA }
}

pub(super) fn new_ear(plan: &Plan, sound: Sound) -> Box<Ear> {
    let rate = plan.settings.classifying().and_then(|classifying| classifying.rate());
    Box::new(Ear::new(rate.unwrap_or_else(|| Ear::usual_rate(sound.rate))))
}

/// Calls `each` with the rows that `sound` completes or, without it, with the last rows of the recording.
pub(super) fn rows(
    ear: &mut Ear,
    sound: Option<Sound>,
    stamp: Stamp,
    plan: &Plan,
    plans: &mut Plans,
    mut each: impl FnMut(&Observation),
) {
    let mut spectra: Vec<Spectrum> = Vec::new();
    match sound {
        Some(sound) => ear.hear(sound, plans, &mut spectra),
        None => ear.finish(plans, &mut spectra),
    }
    let mut emit = |values: &[f64]| each(&Observation { stamp, ..Observation::new(columns(plan), values) });
    for spectrum in &spectra {
        if plan.settings.classifying().is_some() { emit(spectrum) } else { emit(&cepstrum(spectrum)) }
    }
}
