//! A dictionary of features as the packed array of its keys, in the order of their numbers.

use hashbrown::HashMap;
use serde::de::Error;
use serde::{Deserializer, Serializer};

use crate::model::packed;

pub fn serialize<S: Serializer>(dictionary: &HashMap<u64, u32>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut keys = vec![0; dictionary.len()];
    dictionary.iter().for_each(|(&key, &number)| keys[number as usize - 1] = key);
    packed::serialize(&keys, serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<HashMap<u64, u32>, D::Error> {
    let keys: Vec<u64> = packed::deserialize(deserializer)?;
    let dictionary: HashMap<_, _> = keys.iter().copied().zip(1..).collect();
    if dictionary.len() == keys.len() { Ok(dictionary) } else { Err(D::Error::custom("a feature is listed twice")) }
}
