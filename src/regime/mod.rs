//! One key's detector.
//!
//! A [`Detector`] looks at rows through a `lens`, hands them to a method such as the self-`taught` one, and has a
//! `narrator` put what that finds into the user's terms.

mod classifying;
mod detector;
mod explain;
mod hindsight;
mod lens;
mod method;
mod narrator;
mod options;
mod portrait;
mod ring;
mod settings;
mod taught;
mod textbook;
mod timeline;
mod window;

pub use classifying::Classifying;
pub use detector::{Detector, Workspace};
pub use hindsight::hindsight;
pub use options::{Options, Sensitivity};
pub use portrait::{Portrait, PortraitRegime, PortraitRow};
pub use settings::{Settings, SettingsError};
