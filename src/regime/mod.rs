//! One key's detector.

mod classifying;
mod detector;
mod settings;

pub use classifying::Classifying;
pub use detector::{Detector, Workspace, hindsight};
pub use settings::{Options, Sensitivity, Settings, SettingsError};
