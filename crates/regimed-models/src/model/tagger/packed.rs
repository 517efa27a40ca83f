//! An array of plain numbers as one string: little-endian bytes in Base64.

use std::borrow::Cow;

use base64::prelude::*;
use bytemuck::Pod;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

const _: () = assert!(cfg!(target_endian = "little"), "model files are little-endian");

pub fn serialize<T: Pod, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytemuck::cast_slice::<T, u8>(values)))
}

pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

    let Text(text) = Text::deserialize(deserializer)?;
    let mut values = vec![T::zeroed(); text.len().div_ceil(size_of::<T>()) * 3 / 4 + 3];
    let bytes =
        BASE64_STANDARD.decode_slice(&*text, bytemuck::cast_slice_mut(&mut values)).map_err(D::Error::custom)?;
    values.truncate(bytes / size_of::<T>());
    Ok(values)
}

/// A dictionary as the packed array of its keys, in the order of their numbers.
pub mod keys {
    use hashbrown::HashMap;
    use serde::de::Error;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(dictionary: &HashMap<u64, u32>, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = vec![0; dictionary.len()];
        dictionary.iter().for_each(|(&key, &number)| keys[number as usize - 1] = key);
        super::serialize(&keys, serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<HashMap<u64, u32>, D::Error> {
        let keys: Vec<u64> = super::deserialize(deserializer)?;
        let dictionary: HashMap<_, _> = keys.iter().copied().zip(1..).collect();
        if dictionary.len() == keys.len() { Ok(dictionary) } else { Err(D::Error::custom("a feature is listed twice")) }
    }
}
