//! Classifiers of sounds and gestures, from recordings to live labels, and the commands that look into a model.

mod audio;
mod gestures;
#[path = "../daemon/harness/mod.rs"]
mod harness;
mod inspect;
mod live;
mod made_up;
mod mixtures;
#[path = "../support/mod.rs"]
mod support;
mod words;
