//! Turns a key's audio into rows: spectra for a classifier, and cepstra for anything else.

use std::sync::LazyLock;

use crate::plan::Plan;
use regimed_data::{Observation, Sound, Stamp};
use regimed_models::features::sound::{
    AudioFrontEnd, AudioWorkspace, Spectrum, band_columns, cepstrum, cepstrum_columns,
};

static BANDS: LazyLock<Vec<String>> = LazyLock::new(band_columns);
static CEPSTRA: LazyLock<Vec<String>> = LazyLock::new(cepstrum_columns);

/// The columns of the rows that audio becomes.
pub(super) fn columns(plan: &Plan) -> &'static [String] {
    if plan.settings.classifier().is_some() { &BANDS } else { &CEPSTRA }
}

pub(super) fn new_front_end(plan: &Plan, sound: Sound) -> Box<AudioFrontEnd> {
    let rate = plan.settings.classifier().and_then(|classifier| classifier.rate());
    Box::new(AudioFrontEnd::new(rate.unwrap_or_else(|| AudioFrontEnd::usual_rate(sound.rate))))
}

/// Calls `each` with the rows that `sound` completes or, without it, with the last rows of the recording.
pub(super) fn rows(
    front_end: &mut AudioFrontEnd,
    sound: Option<Sound>,
    stamp: Stamp,
    plan: &Plan,
    workspace: &mut AudioWorkspace,
    mut each: impl FnMut(&Observation),
) {
    let mut spectra: Vec<Spectrum> = Vec::new();
    match sound {
        Some(sound) => front_end.push(sound, workspace, &mut spectra),
        None => front_end.finish(workspace, &mut spectra),
    }
    let mut emit = |values: &[f64]| each(&Observation { stamp, ..Observation::new(columns(plan), values) });
    for spectrum in &spectra {
        if plan.settings.classifier().is_some() { emit(spectrum) } else { emit(&cepstrum(spectrum)) }
    }
}
