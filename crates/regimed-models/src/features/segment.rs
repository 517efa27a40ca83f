//! Cuts a feed of rows into the sequences that a classifier labels.

use serde::{Deserialize, Serialize};

use super::motion::{MotionGate, Movement};
use super::sound::{SoundGate, Spectrum, describe};
use super::{FeatureSpec, MAX_SEQUENCE_ROWS};
use regimed_data::symbol;

/// What ends a sequence.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Segment {
    /// A pause in the sound or the movement.
    #[default]
    Activity,
    /// The end of the message that carried it.
    Message,
    /// A row in which this field is `true`, or else a change in its value. Rows without a value belong to a sequence
    /// only if a `true` ends it, and a single row, such as the 1 of a numeric end flag, is no sequence.
    Field(String),
}

impl From<String> for Segment {
    fn from(name: String) -> Self {
        match name.as_str() {
            "activity" => Self::Activity,
            "message" => Self::Message,
            _ => Self::Field(name),
        }
    }
}

impl From<Segment> for String {
    fn from(segment: Segment) -> Self {
        match segment {
            Segment::Activity => "activity".into(),
            Segment::Message => "message".into(),
            Segment::Field(name) => name,
        }
    }
}

/// A sequence that is ready for a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    /// Its rows end to end.
    pub rows: Vec<f64>,
    /// The index in the feed of its first row,
    pub first: u64,
    /// of its last,
    pub last: u64,
    /// and of the row with which it was known to be over, or its last if the feed said where it ends.
    pub closed: u64,
}

/// One feed's open sequence. It serialises exactly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Segmenter {
    /// How many rows have come.
    rows: u64,
    gate: Gate,
}

/// Snapshots hold the variant's number, so new variants go last.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Gate {
    Sound(Box<SoundGate>),
    Motion(MotionGate),
    /// The feed says where sequences end. `mark` is the value of the field that does, if a field does.
    Delimited {
        held: Vec<f64>,
        mark: Option<f64>,
    },
}

impl Segmenter {
    /// A segmenter for a new feed. All its calls must be given this same `spec` and `segment`.
    pub fn new(spec: &FeatureSpec, segment: &Segment) -> Self {
        let gate = match (segment, spec) {
            (Segment::Activity, FeatureSpec::Mfcc { .. }) => Gate::Sound(Box::default()),
            (Segment::Activity, FeatureSpec::Rows(_)) => Gate::Motion(MotionGate::default()),
            _ => Gate::Delimited { held: Vec::new(), mark: None },
        };
        Self { rows: 0, gate }
    }

    /// Takes the next row: a [`Spectrum`], or the model's columns and then the [`symbol`] in the segment's field.
    /// Calls `each` with the sequences that end before it or with it.
    pub fn push(&mut self, row: &[f64], spec: &FeatureSpec, segment: &Segment, mut each: impl FnMut(Sequence)) {
        let (row, field) = row.split_at(spec.width());
        let is_last = field.first().is_some_and(|&value| value == symbol("true"));
        if let Gate::Delimited { mark, .. } = self.gate
            && !is_last
        {
            let next = field.first().copied().filter(|value| !value.is_nan());
            if next != mark {
                self.finish(spec, segment).map(&mut each);
                self.gate = Gate::Delimited { held: Vec::new(), mark: next };
            }
        }

        self.rows += 1;
        let sequence = match (&mut self.gate, spec) {
            (Gate::Sound(gate), &FeatureSpec::Mfcc { rate, longest }) => {
                gate.push(&spectra(row)[0], longest).and_then(|frames| self.of_sound(&frames, rate))
            }
            (Gate::Motion(gate), FeatureSpec::Rows(stillness)) => {
                gate.push(row, stillness).map(|it| self.of_rows(it, row.len()))
            }
            (Gate::Delimited { held, mark }, _) => {
                held.extend_from_slice(row);
                *mark = if is_last { field.first().copied() } else { *mark };
                let is_full = held.len() >= MAX_SEQUENCE_ROWS * row.len();
                (is_last || is_full).then(|| self.finish(spec, segment)).flatten()
            }
            _ => unreachable!("the spec is the one that chose the gate"),
        };
        sequence.map(each);
    }

    /// Ends the open sequence, if there is one.
    pub fn finish(&mut self, spec: &FeatureSpec, segment: &Segment) -> Option<Sequence> {
        match (&mut self.gate, spec) {
            (Gate::Sound(gate), &FeatureSpec::Mfcc { rate, .. }) => {
                gate.finish().and_then(|it| self.of_sound(&it, rate))
            }
            (Gate::Motion(gate), FeatureSpec::Rows(stillness)) => {
                gate.finish(stillness).map(|it| self.of_rows(it, spec.width()))
            }
            (Gate::Delimited { held, mark }, _) => {
                let rows = std::mem::take(held);
                let is_sequence = *segment == Segment::Message || (mark.is_some() && rows.len() > spec.width());
                if rows.is_empty() || !is_sequence {
                    return None;
                }
                match spec.rate() {
                    Some(rate) => self.of_sound(spectra(&rows), rate),
                    None => Some(self.of_rows(Movement { rows, after: 0 }, spec.width())),
                }
            }
            _ => unreachable!("the spec is the one that chose the gate"),
        }
    }

    fn of_sound(&self, frames: &[Spectrum], rate: u32) -> Option<Sequence> {
        let ((span, rows), before) = (describe(frames, rate), self.rows - frames.len() as u64);
        let (first, end) = (before + span.start as u64, before + span.end as u64);
        (!rows.is_empty()).then(|| Sequence { rows, first, last: end - 1, closed: self.rows - 1 })
    }

    fn of_rows(&self, Movement { rows, after }: Movement, width: usize) -> Sequence {
        let end = self.rows - after as u64;
        Sequence { first: end - (rows.len() / width) as u64, last: end - 1, closed: self.rows - 1, rows }
    }
}

fn spectra(rows: &[f64]) -> &[Spectrum] {
    rows.as_chunks().0
}
