//! Where `fit` writes its model.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::cli::output::ensure_spares;
use crate::model_file::write_model;
use regimed_models::model::Model;

#[derive(clap::Args)]
pub struct Destination {
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

impl Destination {
    /// Refuses, before any training, a place that cannot hold a file or that holds `input`.
    pub fn check(&self, input: &Path) -> Result<()> {
        let (name, folder) = (self.output.display(), self.output.parent().filter(|&folder| folder != ""));
        ensure!(!self.output.is_dir(), "cannot write the model {name}: it is a folder");
        ensure!(folder.is_none_or(Path::is_dir), "cannot write the model {name}: its folder does not exist");
        ensure_spares(&self.output, input)
    }

    pub fn write(&self, model: Model) -> Result<()> {
        Ok(write_model(&model, &self.output)?)
    }
}
