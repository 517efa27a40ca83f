//! What the API sends and the page shows, copied out of the running streams.

mod detail;
mod keys;
mod recent;
mod streams;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

pub use detail::KeyDetail;
pub use keys::{AlertView, KeyList, KeyView, Status};
pub use recent::recent;
pub use streams::StreamView;

use regimed_data::{Key, KeyBuilder, Time};

/// The key that a user's JSON names, however it is spaced and escaped.
pub fn parse_key(json: &str) -> Result<Key, String> {
    let is_labels = serde_json::from_str::<std::collections::BTreeMap<String, String>>(json).is_ok();
    let labels = is_labels.then(|| Key::from_json(json).labels());
    let labels = labels.ok_or(r#"`key` must be a JSON object of strings, such as {"host":"web1"}"#)?;
    Ok(Key::from_json(KeyBuilder::default().build(labels.iter().map(|(name, value)| (&name[..], &value[..])))))
}

fn as_object<S: Serializer>(key: &Key, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::from_str::<&RawValue>(key.as_json()).expect("keys are JSON").serialize(serializer)
}

fn as_text<S: Serializer>(time: &Option<Time>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(Time::timestamp).serialize(serializer)
}
