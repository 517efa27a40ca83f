//! One key's detector.

mod detector;
mod settings;

pub use detector::{Detector, Workspace, hindsight};
pub use settings::{Options, Sensitivity, Settings, SettingsError};
