//! Generated series, and ways to run the detector on them.

use std::fmt::Write;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use regimed::data::{Reading, Stamp};
use regimed::regime::{Detector, Settings, Workspace};
use serde_json::Value;

use crate::support::Scratch;

pub type Rows = Vec<Vec<f64>>;

/// What a family draws its next row from.
pub struct Dice {
    random: StdRng,
    pub row: usize,
    /// Whatever the family carries from row to row.
    pub memory: f64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { random: StdRng::seed_from_u64(seed), row: 0, memory: 0.0 }
    }

    pub fn normal(&mut self) -> f64 {
        self.random.sample(StandardNormal)
    }

    /// 1 with this chance, and otherwise 0.
    pub fn hit(&mut self, chance: f64) -> f64 {
        self.random.random_bool(chance).into()
    }

    pub fn count(&mut self, rate: f64) -> f64 {
        self.random.sample(Poisson::new(rate).unwrap())
    }

    /// Noise of variance 1 with this correlation from row to row.
    pub fn wander(&mut self, persistence: f64) -> f64 {
        self.memory = persistence * self.memory + (1.0 - persistence * persistence).sqrt() * self.normal();
        self.memory
    }

    /// The length of a queue at this load, after five more arrivals or departures.
    pub fn queue(&mut self, load: f64) -> f64 {
        for _ in 0..5 {
            self.memory = (self.memory + 2.0 * self.hit(load / (1.0 + load)) - 1.0).max(0.0);
        }
        self.memory
    }

    pub fn accumulate(&mut self, step: f64) -> f64 {
        self.memory += step;
        self.memory
    }

    /// The true regime of each row: stays of 80 to 400 rows among so many regimes.
    pub fn path(&mut self, regimes: usize, rows: usize) -> Vec<usize> {
        let (mut path, mut regime) = (Vec::new(), 0);
        while path.len() < rows {
            path.extend(std::iter::repeat_n(regime, self.random.random_range(80..400)));
            regime = (regime + self.random.random_range(1..regimes)) % regimes;
        }
        path.truncate(rows);
        path
    }

    pub fn rows(&mut self, path: &[usize], draw: impl Fn(&mut Self, f64) -> Vec<f64>) -> Rows {
        let row = |(row, &regime): (usize, &usize)| {
            self.row = row;
            draw(self, regime as f64)
        };
        path.iter().enumerate().map(row).collect()
    }
}

/// Rows that go through `regimes`, each for `stay` rows.
pub fn stays(regimes: &[usize], stay: usize, draw: impl Fn(&mut Dice, f64) -> Vec<f64>) -> Rows {
    Dice::new(7).rows(&regimes.iter().flat_map(|&regime| [regime].repeat(stay)).collect::<Vec<_>>(), draw)
}

pub fn names(rows: &[Vec<f64>]) -> Vec<String> {
    (0..rows[0].len()).map(|column| format!("x{column}")).collect()
}

/// Through the library, with default settings.
pub fn readings(rows: &Rows) -> Vec<Reading> {
    let (settings, columns, mut workspace) = (Settings::default(), names(rows), Workspace::default());
    let mut detector = Detector::new(&settings, &columns);
    rows.iter().map(|row| detector.observe(&settings, &columns, Stamp::Unknown, row, &mut workspace).clone()).collect()
}

/// The records of `regimed detect` with these flags, on a file with this header.
pub fn detect(header: &str, rows: &Rows, flags: &str) -> Vec<Value> {
    let mut text = format!("{header}\n");
    for row in rows {
        writeln!(text, "{}", row.iter().map(f64::to_string).collect::<Vec<_>>().join(",")).unwrap();
    }
    Scratch::new().write("data.csv", text).records(&format!("detect data.csv {flags}"))
}

pub fn changes(header: &str, rows: &Rows, flags: &str) -> Vec<Value> {
    detect(header, rows, &format!("--emit changes {flags}"))
}

/// One field of each record.
pub fn each(records: &[Value], field: &str) -> Value {
    records.iter().map(|record| record[field].clone()).collect()
}
