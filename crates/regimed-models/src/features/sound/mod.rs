//! Sound as rows of numbers.
//!
//! An [`AudioFrontEnd`] turns samples into a [`Spectrum`] every 10 ms, a [`Segmenter`](super::Segmenter) cuts a feed of
//! those at its pauses, and [`describe`] turns a piece into rows for a model. Recordings and live feeds take the same
//! steps.

mod background;
mod front_end;
mod gate;
mod mel;
mod mfcc;
mod resample;

pub use background::PAUSE;
pub use front_end::{AudioFrontEnd, AudioWorkspace};
pub(super) use gate::SoundGate;
pub use mel::{BANDS, FRAMES_A_SECOND, Spectrum, band_columns};
pub use mfcc::{cepstrum, cepstrum_columns, describe, description_columns};
