use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::quote_json;

/// The labels that name one series, held as the JSON object that records show: `{"host":"web1"}`.
///
/// That text is unambiguous, so it also serves for hashing and as the Kafka message key. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(Arc<str>);

impl Key {
    /// The text of the key with no labels.
    pub const NONE: &str = "{}";

    /// The key whose text a [`KeyBuilder`] wrote.
    pub fn from_json(json: &str) -> Self {
        Self(json.into())
    }

    /// The key as a JSON object.
    pub fn as_json(&self) -> &str {
        &self.0
    }

    /// Each label's name and value.
    pub fn labels(&self) -> Vec<(String, String)> {
        let mut json = jiter::Jiter::new(self.0.as_bytes());
        let mut labels = Vec::new();
        let mut name = json.next_object().ok().flatten().map(str::to_owned);
        while let (Some(label), Ok(value)) = (name, json.next_str()) {
            labels.push((label, value.to_owned()));
            name = json.next_key().ok().flatten().map(str::to_owned);
        }
        labels
    }
}

impl Borrow<str> for Key {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// For people: `host=web1 zone=eu`, with control characters escaped.
impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let labels: Vec<_> = self.labels().iter().map(|(name, value)| format!("{name}={value}")).collect();
        formatter.pad(&labels.join(" ").replace(char::is_control, "\u{fffd}"))
    }
}

/// Writes the text of keys into one reused buffer.
#[derive(Clone, Debug, Default)]
pub struct KeyBuilder(String);

impl KeyBuilder {
    /// The text of the key with these labels, in this order.
    pub fn build<'a>(&mut self, labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> &str {
        self.0.clear();
        self.0.push('{');
        for (name, value) in labels {
            if self.0.len() > 1 {
                self.0.push(',');
            }
            quote_json(name, |piece| self.0.push_str(piece));
            self.0.push(':');
            quote_json(value, |piece| self.0.push_str(piece));
        }
        self.0.push('}');
        &self.0
    }
}
