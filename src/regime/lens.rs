//! What a method sees of a key's rows: counters as rates, and with `window` the mean and spread of each column.

use serde::{Deserialize, Serialize};

use super::Settings;
use super::explain::{Profile, Subject};
use super::window::Window;
use crate::data::{Stamp, prefetch};
use crate::features::Counter;

const NANOSECONDS: f64 = 1e9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lens {
    counters: Vec<Counter>,
    window: Option<Box<Window>>,
    /// Whether rates are per second, which the first row decides. The time at which a message arrived will not do.
    per_second: bool,
    rows: u64,
}

impl Lens {
    pub fn new(settings: &Settings, width: usize) -> Self {
        let window = settings.window().map(|length| Box::new(Window::new(length, width)));
        Self { counters: vec![Counter::default(); width], window, per_second: false, rows: 0 }
    }

    /// The number of columns that the method sees.
    pub fn width(&self) -> usize {
        self.counters.len() * self.per_column()
    }

    fn per_column(&self) -> usize {
        if self.window.is_some() { 2 } else { 1 }
    }

    /// The key's row at which the method's row counts as beginning.
    #[inline]
    pub fn row_of(&self, seen: u64) -> u64 {
        self.window.as_ref().map_or(seen, |window| window.start_of(seen + 1))
    }

    /// Takes a row, and returns whether `seen` now holds one for the method. `restart` is told each of the method's
    /// columns whose meaning has changed, because a column has proved to be a counter or has stopped being one.
    #[inline]
    pub fn look(
        &mut self,
        (settings, columns): (&Settings, &[String]),
        stamp: Stamp,
        values: &[f64],
        seen: &mut Vec<f64>,
        mut restart: impl FnMut(usize),
    ) -> bool {
        let stated = if let Stamp::Received(_) = stamp { None } else { stamp.time() };
        self.per_second |= self.rows == 0 && stated.is_some();
        let (clock, unit) =
            if self.per_second { (stated.map(|time| time.0), NANOSECONDS) } else { (Some(self.rows as i64), 1.0) };
        self.rows += 1;

        seen.clear();
        let per_column = self.per_column();
        for (index, (counter, &value)) in self.counters.iter_mut().zip(values).enumerate() {
            let was_rate = counter.is_rate();
            seen.push(counter.read(settings.counting(&columns[index]), value, clock, unit));
            if counter.is_rate() != was_rate {
                (index * per_column..(index + 1) * per_column).for_each(&mut restart);
                self.window.iter_mut().for_each(|window| window.forget(index));
            }
        }
        self.window.as_mut().is_none_or(|window| window.push(seen))
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(&*self.counters);
    }

    /// How each of the key's columns is spoken of.
    pub fn subjects<'a>(&self, columns: &'a [String]) -> Vec<Subject<'a>> {
        let per = if self.per_second { "second" } else { "row" };
        columns
            .iter()
            .zip(&self.counters)
            .map(|(name, counter)| Subject { name, per: counter.is_rate().then_some(per) })
            .collect()
    }

    /// Turns profiles of the method's columns into profiles of the key's.
    pub fn key_profiles(&self, seen: Vec<Profile>) -> Vec<Profile> {
        if self.window.is_none() {
            return seen;
        }
        seen.chunks_exact(2).map(|pair| Profile::plain(pair[0].mean, pair[1].mean.hypot(pair[0].spread))).collect()
    }

    /// The values of the key's columns in the method's rows. Of a window, that is the mean.
    pub fn key_values(&self, seen: &[f64]) -> Vec<f64> {
        seen.iter().copied().step_by(self.per_column()).collect()
    }
}
