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
    struct Base64<'a>(#[serde(borrow)] Cow<'a, str>);

    let Base64(text) = Base64::deserialize(deserializer)?;
    let mut values = vec![T::zeroed(); text.len().div_ceil(size_of::<T>()) * 3 / 4 + 3];
    let bytes =
        BASE64_STANDARD.decode_slice(&*text, bytemuck::cast_slice_mut(&mut values)).map_err(D::Error::custom)?;
    values.truncate(bytes / size_of::<T>());
    Ok(values)
}
