//! What a stream's options come to, with their defaults and their model.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use regimed_models::model::Model;

use super::classifier::ClassifierSettings;
use super::error::PlanError;
use super::options::Options;
use super::page_on::PageOn;

const LEARN_FOR: SignedDuration = SignedDuration::from_hours(24);
const PAGE_AFTER: SignedDuration = SignedDuration::from_mins(5);

/// Checked options with their model, shared by all keys of a stream. Where the model's file lies is no part of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    options: Options,
    classifier: Option<Arc<ClassifierSettings>>,
    /// A given model of any other kind.
    model: Option<Arc<Model>>,
    timezone: Option<TimeZone>,
}

impl Settings {
    /// Checks `options`, and the `model` that they name.
    pub fn new(mut options: Options, model: Option<Model>) -> Result<Self, PlanError> {
        if options.model.take().is_some() && model.is_none() {
            return Err(PlanError::Conflict("`model` names a file, but its model was not given".into()));
        }
        options.check(model.is_some())?;
        // `--counters ''` is the empty list.
        options.counters.iter_mut().for_each(|names| names.retain(|name| !name.is_empty()));
        let has_counters = options.counters.as_ref().is_some_and(|names| !names.is_empty());
        // The built-in database is the same on every instance, and takes no file to read.
        let find =
            |name: &str| TimeZoneDatabase::bundled().get(name).map_err(|_| PlanError::UnknownTimezone(name.into()));
        let timezone = options.timezone.as_deref().map(find).transpose()?;
        match model {
            Some(Model::Classifier(classifier)) => {
                let classifier = Some(Arc::new(ClassifierSettings::new(classifier, &options)?));
                Ok(Self { options, classifier, model: None, timezone })
            }
            _ if options.segment.is_some() => {
                Err(PlanError::Conflict("`segment` needs a classifier as `model`".into()))
            }
            Some(Model::Tagger(_)) if options.refit || has_counters => {
                Err(PlanError::Conflict("the model is a tagger, which takes neither `refit` nor `counters`".into()))
            }
            model => Ok(Self { options, classifier: None, model: model.map(Arc::new), timezone }),
        }
    }

    /// The classifier and its segments, if the model is one. Keys then have no [`Detector`](crate::Detector).
    pub fn classifier(&self) -> Option<&ClassifierSettings> {
        self.classifier.as_deref()
    }

    /// The columns that a given model needs, in its order.
    pub fn columns(&self) -> Option<&[String]> {
        self.classifier().map(|classifier| &classifier.columns[..]).or(self.model().map(Model::columns))
    }

    /// The columns that are named as counters.
    pub fn counters(&self) -> &[String] {
        self.options.counters.as_deref().unwrap_or_default()
    }

    /// [`Settings::counters`], to be spelled as the input spells them.
    pub fn counters_mut(&mut self) -> &mut [String] {
        self.options.counters.as_deref_mut().unwrap_or_default()
    }

    /// The conditions that were set for paging, by column, to be spelled as the input spells them.
    pub fn page_on_mut(&mut self) -> &mut BTreeMap<String, PageOn> {
        &mut self.options.page_on
    }

    /// Whether the columns of a given model hold [symbols](regimed_data::symbol), not quantities.
    pub fn reads_symbols(&self) -> bool {
        self.model().is_some_and(Model::reads_symbols)
    }

    /// How many later rows a given model needs to see before it labels a row.
    pub fn lookahead(&self) -> usize {
        if let Some(Model::Tagger(tagger)) = self.model() { tagger.wait() } else { 0 }
    }

    /// The name that a given model has for `state`.
    pub fn state_name(&self, state: u32) -> Option<&str> {
        match self.model() {
            Some(model) => model.names().get(state as usize).map(String::as_str),
            None => self.classifier()?.label(state),
        }
    }

    /// Whether detectors that ran under `earlier` can carry on under these settings.
    pub(super) fn can_continue(&self, earlier: &Self) -> bool {
        let (now, then) = (&self.options, &earlier.options);
        (now.states, now.window) == (then.states, then.window)
            && (&self.classifier, &self.model) == (&earlier.classifier, &earlier.model)
    }

    #[inline]
    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    #[inline]
    pub(crate) fn model(&self) -> Option<&Model> {
        self.model.as_deref()
    }

    pub(crate) fn states(&self) -> Option<usize> {
        self.options.states
    }

    /// Whether keys get the fixed detector, and not the adaptive one.
    pub(crate) fn is_fixed(&self) -> bool {
        self.model.is_some() || self.options.states.is_some()
    }

    /// Whether the fixed detector refits.
    pub(crate) fn refits(&self) -> bool {
        self.options.refit || self.options.states.is_some()
    }

    #[inline]
    pub(crate) fn window(&self) -> Option<u64> {
        self.options.window.map(u64::from)
    }

    pub(crate) fn page_after(&self) -> SignedDuration {
        self.options.page_after.unwrap_or(PAGE_AFTER)
    }

    #[inline]
    pub(crate) fn timezone(&self) -> Option<&TimeZone> {
        self.timezone.as_ref()
    }

    /// The moves of `column` that may page, with the direction that its name suggests unless one is set.
    pub fn page_on(&self, column: &str) -> PageOn {
        self.options.page_on.get(column).copied().unwrap_or_default().for_column(column)
    }

    #[inline]
    pub(crate) fn learning_nanoseconds(&self) -> u64 {
        self.options.learn_for.unwrap_or(LEARN_FOR).as_nanos().try_into().unwrap_or(u64::MAX)
    }
}
