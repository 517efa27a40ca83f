//! The error of parameters or data that make no model.

/// Why some parameters or data make no model.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Returns [`Invalid`] with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::model::Invalid(format!($($message)+)));
        }
    };
}
pub(super) use require;
