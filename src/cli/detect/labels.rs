//! The report of a classifier: each key's sequences with their labels.

use std::io::{self, Write};

use super::history::{History, clock};
use crate::cli::table::table;
use regimed_data::{Key, counted};
use regimed_engine::ClassifierSettings;
use regimed_models::features::sound::FRAMES_A_SECOND;

pub fn write(histories: &[History], classifying: &ClassifierSettings, out: &mut impl Write) -> io::Result<()> {
    let place = |index: u64| match classifying.rate() {
        Some(_) => format!("{:.2} s", index as f64 / f64::from(FRAMES_A_SECOND)),
        None => format!("row {index}"),
    };
    for history in histories {
        if history.key.as_json() != Key::NONE {
            writeln!(out, "{}:\n", history.key)?;
        }
        let time = if history.sequences[0].time.is_some() { "Announced" } else { "" };
        let mut rows = vec![["From", "To", "Label", "Probability", time].map(String::from).to_vec()];
        rows.extend(history.sequences.iter().map(|sequence| {
            let (label, probability) = match &sequence.label {
                Some(label) => (label.clone(), format!("{:.3}", sequence.probability)),
                None => ("(none)".into(), String::new()),
            };
            let time = sequence.time.map(clock).unwrap_or_default();
            vec![place(sequence.since_index), place(sequence.until_index), label, probability, time]
        }));
        table(&rows, 0..2, out)?;
    }
    let all = || histories.iter().flat_map(|history| &history.sequences);
    let unknown = all().filter(|sequence| sequence.label.is_none()).count();
    writeln!(out, "{}, of which {unknown} fit no class.", counted(all().count() as u64, "sequence"))
}
