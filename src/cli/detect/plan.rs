//! What a backtest runs under: its flags, on top of a configured stream if it names one.

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Args;
use crate::cli::exit::BadConfiguration;
use crate::daemon::config::{Config, StreamConfig};
use crate::engine::Plan;
use crate::regime::Settings;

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
        Some(stream) => (stream.plan.clone(), overridden(&stream.detector, &args.detector)?),
        None => {
            (Plan { stream: args.stream.clone().unwrap_or("default".into()), ..Plan::default() }, args.detector.clone())
        }
    };
    if args.detector.model.is_some() {
        // The flag overrides the stream's columns with the model's.
        plan.layout.columns.clear();
    }
    plan.layout = overridden(&plan.layout, &args.layout)?;
    plan.settings = Settings::load(detector)?;
    plan.hindsight = args.hindsight;
    plan.check().map_err(anyhow::Error::msg)?;
    Ok(plan)
}

/// `base` with each field that is not at its default in `flags`.
fn overridden<T: Default + Serialize + DeserializeOwned>(base: &T, flags: &T) -> Result<T> {
    let (mut merged, defaults) = (serde_json::to_value(base)?, serde_json::to_value(T::default())?);
    for (name, value) in serde_json::to_value(flags)?.as_object().into_iter().flatten() {
        if *value != defaults[name] {
            merged[name] = value.clone();
        }
    }
    Ok(serde_json::from_value(merged)?)
}
