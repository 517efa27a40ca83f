//! What the commands print alike, as JSON and for people.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use serde::{Serialize, Serializer};

use regimed_data::plus_minus;
use regimed_models::model::{Expectation, Hmm};

pub fn output() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

pub fn write_json(out: &mut impl Write, record: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, record)?;
    out.write_all(b"\n")
}

/// A sequence's name, which JSON gives as a number where it is one.
#[derive(Clone, Copy)]
pub struct SequenceName<'a>(pub &'a str);

impl Serialize for SequenceName<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.parse::<u32>() {
            Ok(number) if itoa::Buffer::new().format(number) == self.0 => serializer.serialize_u32(number),
            _ => serializer.serialize_str(self.0),
        }
    }
}

/// A JSON object of these keys and values, in their order.
pub struct OrderedMap<I>(pub I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for OrderedMap<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// The fields of a record that give a row's state, and how sure that is.
#[derive(Serialize)]
pub struct Belief<'a> {
    pub state: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<&'a String>,
    pub probability: f64,
    #[serde(serialize_with = "by_state")]
    posterior: &'a [f64],
}

impl<'a> Belief<'a> {
    pub fn new(state: usize, names: &'a [String], posterior: &'a [f64]) -> Self {
        Self { state, name: names.get(state), probability: posterior[state], posterior }
    }
}

fn by_state<S: Serializer>(posterior: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(posterior.iter().enumerate())
}

/// A state's name, or else its number.
pub fn state_name(hmm: &Hmm, state: usize) -> String {
    hmm.names().get(state).cloned().unwrap_or_else(|| state.to_string())
}

/// For each column its mean and standard deviation, or its likeliest symbols.
pub fn cells(hmm: &Hmm, expectation: &Expectation) -> Vec<String> {
    match expectation {
        Expectation::Numbers(moments) => {
            let cell = |(column, &mean): (usize, &f64)| plus_minus(mean, moments.variance(column));
            moments.mean().iter().enumerate().map(cell).collect()
        }
        Expectation::Symbols(chances) => vec![shortlist(chances, |symbol| hmm.symbols()[symbol].clone())],
    }
}

/// The few likeliest of some things, each with its probability.
pub fn shortlist(chances: &[f64], name: impl Fn(usize) -> String) -> String {
    const SHOWN: usize = 4;
    let mut order: Vec<usize> = (0..chances.len()).filter(|&at| chances[at] >= 5e-4).collect();
    order.sort_by(|&a, &b| chances[b].total_cmp(&chances[a]));
    let shown = order.iter().take(SHOWN).map(|&at| format!("{} ({:.1}%)", name(at), 100.0 * chances[at]));
    shown.collect::<Vec<_>>().join(", ")
}

/// Tells the user what was chosen for them, or warns them, as `detect` does.
pub fn note(message: impl Display) {
    eprintln!("regimed: {message}");
}
