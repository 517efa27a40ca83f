//! Configuration, sources, sinks, checkpoints, metrics and HTTP.
