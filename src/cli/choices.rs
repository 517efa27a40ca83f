//! The library's enums as the values of flags.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use regimed_data::{DateOrder, Format, TimeUnit};
use regimed_engine::Sensitivity;
use regimed_models::model::Covariance;
use regimed_models::model::classifier::Topology;

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(T, PossibleValue); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.clone().map(|(_, name)| name)).map(move |given| {
        choices.iter().find(|(_, name)| name.matches(&given, false)).expect("clap has checked the name").0
    })
}

fn named(name: &'static str, help: &'static str) -> PossibleValue {
    PossibleValue::new(name).help(help)
}

pub fn format() -> impl TypedValueParser<Value = Format> {
    let formats = [
        (Format::Json, "JSON objects: one, one per line, or an array of them"),
        (Format::Influx, "Influx line protocol"),
        (Format::TelegrafJson, "Telegraf's JSON, single or batched"),
        (Format::PrometheusAdapter, "The JSON of prometheus-kafka-adapter"),
        (Format::PcmS16le, "Raw audio: one channel of signed 16-bit little-endian samples. It needs a rate"),
        (Format::Wav, "WAV audio"),
    ];
    one_of(formats.map(|(format, help)| (format, named(format.name(), help))))
}

pub fn time_unit() -> impl TypedValueParser<Value = TimeUnit> {
    one_of(TimeUnit::NAMED.map(|(name, unit)| (unit, name.into())))
}

pub fn date_order() -> impl TypedValueParser<Value = DateOrder> {
    one_of([(DateOrder::Dmy, named("dmy", "Day first")), (DateOrder::Mdy, named("mdy", "Month first"))])
}

pub fn sensitivity() -> impl TypedValueParser<Value = Sensitivity> {
    one_of([
        (Sensitivity::Low, named("low", "Only large, lasting changes")),
        (Sensitivity::Normal, named("normal", "Quiet on ordinary noise")),
        (Sensitivity::High, named("high", "Smaller changes, sooner, with more false alarms")),
    ])
}

pub fn covariance() -> impl TypedValueParser<Value = Covariance> {
    one_of([
        (Covariance::Diag, named("diag", "A variance for each column")),
        (Covariance::Full, named("full", "Also a covariance for each pair of columns")),
    ])
}

pub fn topology() -> impl TypedValueParser<Value = Topology> {
    let full = named("full", "Any state after any other, as in walking or a running engine");
    one_of([
        (Topology::LeftToRight, named("left-to-right", "Phases in a fixed order, as in a word or a stroke")),
        (Topology::Full, full.aliases(["ergodic", "fully-connected"])),
    ])
}
