use regimed_data::{LayoutError, RateError};

/// Why a plan, or the settings in it, cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The layout contradicts itself.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// Raw audio has no usable rate.
    #[error(transparent)]
    Rate(#[from] RateError),
    /// A setting is outside its range.
    #[error("`{setting}` must be {range}")]
    OutOfRange {
        /// Its name.
        setting: &'static str,
        /// What it may be.
        range: &'static str,
    },
    /// The time zone is not in the IANA database.
    #[error("`timezone` is {0:?}, which is no time zone such as Europe/Berlin or UTC")]
    UnknownTimezone(String),
    /// Settings that cannot be used together, or with this model.
    #[error("{0}")]
    Conflict(String),
}
