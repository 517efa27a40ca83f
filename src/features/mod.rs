//! Observations to observations.
