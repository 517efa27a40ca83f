//! What a detector sees of a key's rows: counters as rates, and with `window` the mean and spread of each column.

mod counter;
mod refresh;
mod tuning;
mod window;

use regimed_data::{Stamp, prefetch};
use serde::{Deserialize, Serialize};

pub use counter::{Counter, Counting};

use crate::plan::Settings;
use window::Window;

const NANOSECONDS: f64 = 1e9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preprocessor {
    counters: Vec<Counter>,
    window: Option<Box<Window>>,
    /// Whether rates are per second, which the first row decides. The time at which a message arrived will not do.
    per_second: bool,
    rows: u64,
}

impl Preprocessor {
    pub fn new(settings: &Settings, width: usize) -> Self {
        let window = settings.window().map(|length| Box::new(Window::new(length, width)));
        Self { counters: vec![Counter::default(); width], window, per_second: false, rows: 0 }
    }

    /// The most heap that one for so many columns takes.
    pub fn most_bytes(settings: &Settings, columns: usize) -> usize {
        columns * (size_of::<Counter>() + settings.window().map_or(0, |_| window::BYTES))
    }

    pub fn is_windowed(&self) -> bool {
        self.window.is_some()
    }

    /// What a column's rate is per, if it is read as a counter.
    pub fn rate_unit(&self, column: usize) -> Option<&'static str> {
        self.counters[column].is_rate().then_some(if self.per_second { "second" } else { "row" })
    }

    /// The number of columns that the detector sees.
    pub fn width(&self) -> usize {
        self.counters.len() * self.per_column()
    }

    fn per_column(&self) -> usize {
        if self.window.is_some() { 2 } else { 1 }
    }

    /// The key's row at which the preprocessed row `index` counts as beginning.
    #[inline]
    pub fn row_of(&self, index: u64) -> u64 {
        self.window.as_ref().map_or(index, |window| window.start_of(index + 1))
    }

    /// Takes a row, and returns whether `preprocessed` now holds one for the detector. Calls `restart` with each of its
    /// columns whose meaning has changed, because a column has proved to be a counter or has stopped being one.
    #[inline]
    pub fn push(
        &mut self,
        (settings, columns): (&Settings, &[String]),
        stamp: Stamp,
        values: &[f64],
        preprocessed: &mut Vec<f64>,
        mut restart: impl FnMut(usize),
    ) -> bool {
        let stated = if let Stamp::Received(_) = stamp { None } else { stamp.time() };
        self.per_second |= self.rows == 0 && stated.is_some();
        let (clock, unit) =
            if self.per_second { (stated.map(|time| time.0), NANOSECONDS) } else { (Some(self.rows as i64), 1.0) };
        self.rows += 1;

        preprocessed.clear();
        let per_column = self.per_column();
        for (index, (counter, &value)) in self.counters.iter_mut().zip(values).enumerate() {
            let was_rate = counter.is_rate();
            preprocessed.push(counter.read(Counting::of(settings, &columns[index]), value, clock, unit));
            if counter.is_rate() != was_rate {
                (index * per_column..(index + 1) * per_column).for_each(&mut restart);
                self.window.iter_mut().for_each(|window| window.forget(index));
            }
        }
        self.window.as_mut().is_none_or(|window| window.push(preprocessed))
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(&*self.counters);
    }

    /// The values of the key's columns in the detector's rows. Of a window, that is the mean.
    pub fn key_values(&self, preprocessed: &[f64]) -> Vec<f64> {
        preprocessed.iter().copied().step_by(self.per_column()).collect()
    }
}
