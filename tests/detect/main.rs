//! Reading input, the engine, and `regimed detect`.

mod alerts;
mod command;
mod decoders;
mod engine;
mod mistakes;
mod mutations;
mod plot;
mod rows;
#[path = "../support/mod.rs"]
mod support;
mod tables;
