//! One key's detector: rows in, readings out.

use serde::{Deserialize, Serialize};

use super::adaptive::{AdaptiveDetector, AdaptiveScratch};
use super::fixed::{FixedDetector, FixedScratch};
use super::history::KeyHistory;
use super::reporter::{Reporter, add_belief};
use super::row_times::RowTimes;
use super::tuning::Tuning;
use crate::alert::{Alerter, AlerterInput};
use crate::plan::Settings;
use crate::preprocess::Preprocessor;
use regimed_data::{Reading, Stamp};
use regimed_models::model::Model;

/// Scratch space that any number of detectors on one thread share. It carries nothing from one call to the next.
#[derive(Debug, Default)]
pub struct Workspace {
    reading: Reading,
    preprocessed: Vec<f64>,
    adaptive: AdaptiveScratch,
    fixed: FixedScratch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum DetectionMethod {
    Adaptive(AdaptiveDetector),
    Fixed(FixedDetector),
}

/// All that is remembered about one key. It serialises exactly, in compact formats such as postcard too.
///
/// ```
/// use regimed_data::Stamp;
/// use regimed_engine::{Detector, Settings, Workspace};
///
/// let (settings, columns) = (Settings::default(), ["latency_ms".to_owned()]);
/// let mut detector = Detector::new(&settings, &columns);
/// let mut workspace = Workspace::default();
/// let mut changes = Vec::new();
/// for row in 0..400 {
///     let latency = if row < 300 { 12.0 } else { 48.0 } + f64::from(row * row).sin();
///     let reading = detector.observe(&settings, &columns, Stamp::Unknown, &[latency], &mut workspace);
///     changes.extend(reading.change.clone());
/// }
/// assert_eq!((changes.len(), changes[0].since_index), (1, 300));
/// assert!(changes[0].summary.starts_with("latency_ms rose from 1"));
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detector {
    preprocessor: Preprocessor,
    method: DetectionMethod,
    reporter: Reporter,
    #[serde(default)]
    alerter: Alerter,
}

impl Detector {
    /// A detector for a key with these columns.
    pub fn new(settings: &Settings, columns: &[String]) -> Self {
        let preprocessor = Preprocessor::new(settings, columns.len());
        let method = if settings.is_fixed() {
            DetectionMethod::Fixed(FixedDetector::new(preprocessor.width()))
        } else {
            DetectionMethod::Adaptive(AdaptiveDetector::new(preprocessor.width()))
        };
        Self { method, preprocessor, reporter: Reporter::default(), alerter: Alerter::default() }
    }

    /// The most memory that a detector for so many columns takes.
    pub(crate) fn most_bytes(settings: &Settings, columns: usize) -> usize {
        let width = if settings.window().is_some() { 2 * columns } else { columns };
        let method = if settings.is_fixed() {
            FixedDetector::most_bytes(settings, width)
        } else {
            AdaptiveDetector::most_bytes(width)
        };
        size_of::<Self>()
            + RowTimes::MOST_BYTES
            + Preprocessor::most_bytes(settings, columns)
            + method
            + Alerter::most_bytes(width)
    }

    /// Takes the key's next row: a value for each of the `columns` given to [`Detector::new`], NaN where missing.
    pub fn observe<'w>(
        &mut self,
        settings: &Settings,
        columns: &[String],
        stamp: Stamp,
        values: &[f64],
        workspace: &'w mut Workspace,
    ) -> &'w Reading {
        self.observe_before(settings, columns, stamp, values, &[], workspace)
    }

    /// [`Detector::observe`] for a model that looks ahead. `later` holds the next [`Settings::lookahead`] rows end to
    /// end, or all that are left.
    #[inline]
    pub fn observe_before<'w>(
        &mut self,
        settings: &Settings,
        columns: &[String],
        stamp: Stamp,
        values: &[f64],
        later: &[f64],
        workspace: &'w mut Workspace,
    ) -> &'w Reading {
        let Workspace { reading, preprocessed, adaptive, fixed } = workspace;
        let is_ready = self.preprocessor.push((settings, columns), stamp, values, preprocessed, |column| {
            self.alerter.restart_column(column);
            if let DetectionMethod::Adaptive(detector) = &mut self.method {
                detector.restart_column(column);
            }
        });
        reading.posterior.clear();
        let step = match &mut self.method {
            DetectionMethod::Adaptive(detector) => {
                let step =
                    is_ready.then(|| detector.step(preprocessed, &Tuning::new(settings, columns.len()), adaptive));
                detector.beliefs(|regime, belief| add_belief(&mut reading.posterior, regime, belief));
                reading.model_version = detector.version();
                step
            }
            DetectionMethod::Fixed(detector) => {
                let step = detector.step(settings, columns, preprocessed, later, fixed);
                reading.posterior.extend((0..).zip(fixed.beliefs.iter().map(|belief| belief.min(1.0))));
                reading.model_version = detector.version();
                Some(step)
            }
        };
        self.reporter.report((settings, columns), &self.preprocessor, stamp.time(), step, reading);
        let (preprocessor, regime) = (&self.preprocessor, reading.state);
        let values = is_ready.then_some(&preprocessed[..]);
        self.alerter.observe(values, &AlerterInput { settings, columns, preprocessor, stamp, regime }, reading);
        reading
    }

    /// The most pointers that lead from a detector to something that a row needs.
    pub(crate) const DEPTH: usize = 2;

    /// Prefetches what lies behind `depth` pointers and one more.
    #[inline]
    pub(crate) fn prefetch(&self, depth: usize) {
        if depth == 0 {
            self.preprocessor.prefetch();
            self.reporter.times.prefetch();
            self.alerter.prefetch();
        }
        if let DetectionMethod::Adaptive(detector) = &self.method {
            detector.prefetch(depth);
        }
    }

    /// The key's recent rows and its regimes.
    pub fn history(&self, settings: &Settings, columns: &[String]) -> KeyHistory {
        let recent = match &self.method {
            DetectionMethod::Adaptive(detector) => detector.recent(),
            DetectionMethod::Fixed(detector) => detector.recent(settings),
        };
        KeyHistory::of(recent, &self.preprocessor, &self.reporter.times, columns)
    }

    /// The key's model as a file has it. Learned regimes become plain Gaussian states. None until there is one.
    pub fn export(&self, settings: &Settings, columns: &[String]) -> Option<Model> {
        match &self.method {
            DetectionMethod::Adaptive(_) => self.history(settings, columns).model(),
            DetectionMethod::Fixed(detector) => {
                detector.hmm(settings).cloned().map(Model::Hmm).or_else(|| settings.model().cloned())
            }
        }
    }
}
