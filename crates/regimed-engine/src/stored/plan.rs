//! A plan as it is stored: all that decides the output, and no file path.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use regimed_data::{DateOrder, Format, Layout, TimeUnit};
use regimed_models::features::Segment;
use regimed_models::model::Model;
use serde::{Deserialize, Serialize};

use super::error::SnapshotError;
use super::section::Section;
use crate::plan::{Limits, Options, PageOn, Plan, Sensitivity, Settings};

/// The section that holds a [`Plan`].
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredPlan {
    stream: String,
    format: Option<Format>,
    rate: Option<u32>,
    key: Vec<String>,
    time: Option<String>,
    time_unit: Option<TimeUnit>,
    date_order: Option<DateOrder>,
    columns: Vec<String>,
    measurements: Vec<String>,
    /// The text of the model's file.
    model: Option<String>,
    refit: bool,
    states: Option<usize>,
    sensitivity: Option<Sensitivity>,
    min_stay: Option<u32>,
    min_change: Option<f64>,
    window: Option<u32>,
    counters: Option<Vec<String>>,
    learn_for: Option<Length>,
    segment: Option<Segment>,
    most_keys: usize,
    most_columns: usize,
    idle: Length,
    /// Format 1 did not store it.
    message_bytes: Option<usize>,
    #[serde(default)]
    page_after: Option<Length>,
    #[serde(default)]
    timezone: Option<String>,
    #[serde(default)]
    page_on: BTreeMap<String, PageOn>,
}

impl Section for StoredPlan {
    const TAG: &str = "plan";
    const SCHEMAS: &[&str] = &[include_str!("../../schemas/plan.1.json"), include_str!("../../schemas/plan.2.json")];
}

/// Seconds and nanoseconds.
type Length = (i64, i32);

fn length(duration: SignedDuration) -> Length {
    (duration.as_secs(), duration.subsec_nanos())
}

fn duration((seconds, nanoseconds): Length) -> SignedDuration {
    SignedDuration::from_secs(seconds).saturating_add(SignedDuration::from_nanos(nanoseconds.into()))
}

impl From<&Plan> for StoredPlan {
    /// Every field is named, so that a new setting does not compile until it is stored.
    fn from(Plan { stream, layout, settings, limits, hindsight: _ }: &Plan) -> Self {
        let Layout { format, rate, key, time, time_unit, date_order, columns, measurements, symbols: _, marks_ends: _ } =
            layout.clone();
        let Options {
            model: _,
            refit,
            states,
            sensitivity,
            min_stay,
            min_change,
            window,
            counters,
            learn_for,
            page_after,
            timezone,
            page_on,
            segment,
        } = settings.options().clone();
        let &Limits { keys, columns: most_columns, idle, message_bytes } = limits;
        let classifier = settings.classifier().map(|settings| Model::Classifier(settings.classifier.clone()));
        let model = classifier.as_ref().or(settings.model()).map(Model::to_json);
        Self {
            stream: stream.clone(),
            format,
            rate,
            key,
            time,
            time_unit,
            date_order,
            columns,
            measurements,
            model: model.map(|json| String::from_utf8(json).expect("JSON is UTF-8")),
            refit,
            states,
            sensitivity,
            min_stay,
            min_change,
            window,
            counters,
            learn_for: learn_for.map(length),
            segment,
            most_keys: keys,
            most_columns,
            idle: length(idle),
            message_bytes: Some(message_bytes),
            page_after: page_after.map(length),
            timezone,
            page_on,
        }
    }
}

impl StoredPlan {
    /// The plan. What an earlier release did not store is taken from the `configured` one.
    pub fn into_plan(self, configured: &Plan) -> Result<Plan, SnapshotError> {
        let Self { format, rate, key, time, time_unit, date_order, columns, measurements, .. } = self;
        let layout =
            Layout { format, rate, key, time, time_unit, date_order, columns, measurements, ..Layout::default() };
        let Self {
            refit, states, sensitivity, min_stay, min_change, window, counters, timezone, page_on, segment, ..
        } = self;
        let (learn_for, page_after) = (self.learn_for.map(duration), self.page_after.map(duration));
        let options = Options {
            model: None,
            refit,
            states,
            sensitivity,
            min_stay,
            min_change,
            window,
            counters,
            learn_for,
            page_after,
            timezone,
            page_on,
            segment,
        };
        let model = self.model.as_deref().map(Model::from_json).transpose().map_err(SnapshotError::damaged)?;
        let limits = Limits {
            keys: self.most_keys,
            columns: self.most_columns,
            idle: duration(self.idle),
            message_bytes: self.message_bytes.unwrap_or(configured.limits.message_bytes),
        };
        let settings = Settings::new(options, model).map_err(SnapshotError::damaged)?;
        Ok(Plan { stream: self.stream, layout, settings, limits, hindsight: false })
    }
}

#[test]
fn what_is_stored_has_its_version() {
    let test = super::schema::SchemaTest::default().enum_in::<Format>("Format").enum_in::<TimeUnit>("TimeUnit");
    test.enum_in::<crate::plan::Direction>("Direction")
        .enum_in::<DateOrder>("DateOrder")
        .enum_in::<Sensitivity>("Sensitivity")
        .assert_current::<StoredPlan>();
}
