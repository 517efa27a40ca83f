//! Bytes to observations, and records to bytes.
