//! Many keys: observations in, records out, with no I/O and no clock.
