//! Model files on the disk.

use std::path::{Path, PathBuf};
use std::{fs, io};

use regimed_models::model::{Invalid, Model};

/// Why a model file cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum ModelFileError {
    /// The file cannot be read.
    #[error("cannot read the model {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// The file holds no model.
    #[error("{} is not a valid model file: {}", .0.display(), .1)]
    Content(PathBuf, Invalid),
    /// The file cannot be written.
    #[error("cannot write the model {}: {}", .0.display(), .1)]
    Write(PathBuf, io::Error),
}

/// Reads a model file.
pub fn read_model(path: &Path) -> Result<Model, ModelFileError> {
    let bytes = fs::read(path).map_err(|error| ModelFileError::Read(path.into(), error))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Model::from_json(&text).map_err(|error| ModelFileError::Content(path.into(), error))
}

/// Writes a model file.
pub fn write_model(model: &Model, path: &Path) -> Result<(), ModelFileError> {
    fs::write(path, model.to_json()).map_err(|error| ModelFileError::Write(path.into(), error))
}
