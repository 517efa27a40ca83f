use std::collections::BTreeSet;
use std::ops::Range;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::support::Scratch;

/// Noisy series named `h0`, `h1`, ... that switch between the levels 10 and 100 every 150 steps.
#[derive(Clone, Copy)]
pub struct Rows {
    pub hosts: usize,
}

impl Rows {
    pub fn line(self, host: usize, step: usize) -> String {
        let noise: f64 = SmallRng::seed_from_u64((step * self.hosts + host) as u64).random();
        let level = if (step / 150).is_multiple_of(2) { 10.0 } else { 100.0 };
        format!(r#"{{"host":"h{host}","ts":{},"x":{:.4}}}"#, 1_700_000_000 + 10 * step, level + noise)
    }

    /// Each row of these steps as its host, its step and its JSON, in order of time.
    pub fn each(self, steps: Range<usize>) -> impl Iterator<Item = (usize, usize, String)> {
        steps.flat_map(move |step| (0..self.hosts).map(move |host| (host, step, self.line(host, step))))
    }

    pub fn text(self, steps: Range<usize>) -> String {
        self.each(steps).map(|(.., line)| line + "\n").collect()
    }

    /// What a backtest of these steps says.
    pub fn records(self, stream: &str, steps: Range<usize>) -> BTreeSet<String> {
        detect(&format!("--key host --stream {stream}"), &self.text(steps))
    }
}

/// Every record that `regimed detect` gives for these JSON lines.
pub fn detect(flags: &str, lines: &str) -> BTreeSet<String> {
    let scratch = Scratch::new();
    scratch.write("rows.jsonl", lines);
    scratch.succeeds(&format!("detect rows.jsonl --emit all {flags}")).0.lines().map(str::to_owned).collect()
}
