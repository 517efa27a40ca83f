//! What a backtest runs under: its flags, on top of a configured stream if it names one.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use super::args::Args;
use crate::cli::exit::BadConfiguration;
use crate::config::{Config, StreamConfig};
use crate::model_file::read_model;
use regimed_engine::Plan;
use regimed_engine::{Options, Settings};

/// The stream that `--config` and `--stream` name. A file's only stream needs no name.
pub fn configured_stream(args: &Args) -> Result<Option<StreamConfig>> {
    let Some(path) = &args.config else { return Ok(None) };
    let streams = Config::load(path).context(BadConfiguration)?.streams;
    let is_wanted =
        |stream: &&StreamConfig| args.stream.as_ref().map_or(streams.len() == 1, |name| *name == stream.name);
    match streams.iter().find(is_wanted) {
        Some(stream) => Ok(Some(stream.clone())),
        None => {
            let names: Vec<_> = streams.iter().map(|stream| stream.name.as_str()).collect();
            bail!("--stream must name one of the streams in {}: {}", path.display(), names.join(", "))
        }
    }
}

pub fn plan(args: &Args, stream: Option<&StreamConfig>) -> Result<Plan> {
    let (mut plan, detector) = match stream {
        Some(stream) => (stream.plan.clone(), stream.detector.clone()),
        None => {
            (Plan { stream: args.stream.clone().unwrap_or("default".into()), ..Plan::default() }, Options::default())
        }
    };
    if args.detector.model.is_some() {
        // The flag overrides the stream's columns with the model's.
        plan.layout.columns.clear();
    }
    plan.layout = args.layout.clone().over(plan.layout);
    let mut named = BTreeSet::new();
    if let Some(flag) = args.detector.page_on.iter().find(|flag| !named.insert(&flag.column)) {
        bail!("--page-on names `{}` twice; join its conditions with commas", flag.column);
    }
    let detector = args.detector.clone().over(detector);
    let model = detector.model.as_deref().map(read_model).transpose()?;
    plan.settings = Settings::new(detector, model)?;
    plan.hindsight = args.hindsight;
    plan.check()?;
    Ok(plan)
}
