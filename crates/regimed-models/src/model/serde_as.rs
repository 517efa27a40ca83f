//! Models are read and written through plain structs, which list the fields of their files.

/// Implements serde's traits for `$model` by way of `$file`, with the checks of `TryFrom` on the way in. Serde's own
/// `try_from` attribute would make the model's module import its file's, which imports the model.
macro_rules! serde_as {
    ($model:ty, $file:ty) => {
        impl serde::Serialize for $model {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$file>::from(self.clone()).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $model {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$file>::deserialize(deserializer)?.try_into().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(super) use serde_as;
