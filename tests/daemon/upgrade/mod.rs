//! What a release stored must open in every later one, and go on as it would have there. Where the adaptive detector
//! has changed on purpose since, its keys must keep their regimes, regime numbers, indices and `born`.
//!
//! Each folder in `tests/samples` was written by one release, and is never changed. Every file in it is gzipped.
//!
//! | Path | Holds |
//! | --- | --- |
//! | `models/`, `data/` | a model file of each kind, and data to apply them to |
//! | `outputs.json` | commands that do so, and what the release printed |
//! | `state/` | the checkpoint and journal of an HTTP stream for each kind of key, as a kill left them |
//! | `http.json`, `kafka.json` | a [`Streams`](streams::Streams) each: settings, topics, further input and its records |
//!
//! To add one, name a folder that does not exist yet. `SAMPLE_PROGRAM` is this build unless it is set.
//!
//! ```sh
//! SAMPLE_PROGRAM=/usr/bin/regimed SAMPLE_FOLDER=tests/samples/format-2 \
//!     cargo test --test daemon -- --ignored write_a_sample
//! ```

mod calendar;
mod compare;
mod folder;
mod inputs;
mod kinds;
mod models;
mod streams;
mod write;

use std::env::var_os;
use std::path::{Path, PathBuf};

use crate::support::Scratch;
use streams::Source;

fn released_samples() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples");
    let samples: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!samples.is_empty());
    samples
}

#[test]
fn released_state_directories_go_on_with_the_same_records() {
    released_samples().iter().for_each(|sample| streams::verify(sample, Source::Http));
}

#[test]
fn released_topics_go_on_with_the_same_records() {
    released_samples().iter().for_each(|sample| streams::verify(sample, Source::Kafka));
}

#[test]
fn released_model_files_give_the_same_output() {
    released_samples().iter().for_each(|sample| models::verify(sample));
}

/// Without `SAMPLE_FOLDER`, the sample is only verified and not kept.
#[test]
#[ignore = "takes about 2 minutes"]
fn write_a_sample_and_verify_it() {
    let scratch = Scratch::new();
    let program = var_os("SAMPLE_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_regimed").into());
    let sample = var_os("SAMPLE_FOLDER").map_or(scratch.path("sample"), PathBuf::from);
    write::sample(&std::path::absolute(program).unwrap(), &sample);
    models::verify(&sample);
    streams::verify(&sample, Source::Http);
    streams::verify(&sample, Source::Kafka);
}

#[test]
#[should_panic = "never overwritten"]
fn the_writer_refuses_a_folder_that_exists() {
    write::sample(Path::new(env!("CARGO_BIN_EXE_regimed")), &Scratch::new().path(""));
}
