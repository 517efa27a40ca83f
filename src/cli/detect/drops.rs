//! Tells the user of every row that was not observed: the first of each kind at once, and the counts at the end.

use anyhow::{bail, ensure};

use super::batcher::{NO_LINE, RowBatch};
use super::shard::Output;
use regimed_data::{DropCounts, DropReason};

/// Input of which so many rows are all unusable is not read to its end.
const HOPELESS_ROWS: u64 = 10_000;

#[derive(Default)]
pub struct Drops {
    rows: u64,
    counts: DropCounts,
}

impl Drops {
    pub fn add(&mut self, batch: &RowBatch, outputs: &[Output]) -> anyhow::Result<()> {
        if batch.are_ends {
            return Ok(());
        }
        self.rows += (batch.rows.len() + batch.refusals.len()) as u64;
        let refused = batch.refusals.iter().map(|(line, refusal)| (*line, refusal.reason, Some(&refusal.detail)));
        let dropped = outputs.iter().flat_map(|output| &output.drops).map(|&(line, reason)| (line, reason, None));
        let mut drops: Vec<_> = refused.chain(dropped).collect();
        drops.sort_unstable_by_key(|&(line, ..)| line);
        for (line, reason, detail) in drops {
            if self.counts.get(reason) == 0 && reason != DropReason::Unselected {
                let detail = detail.cloned().unwrap_or_else(|| reason.to_string());
                let row = if line == NO_LINE { "a row".into() } else { format!("line {line}") };
                eprintln!("regimed: warning: {row} dropped: {detail}");
            }
            self.counts.add(reason);
        }
        let dropped: u64 = self.faults().map(|(_, count)| count).sum();
        if dropped >= HOPELESS_ROWS && dropped == self.rows { self.conclude(0) } else { Ok(()) }
    }

    fn faults(&self) -> impl Iterator<Item = (DropReason, u64)> {
        self.counts.iter().filter(|&(reason, count)| count > 0 && reason != DropReason::Unselected)
    }

    /// Prints the counts. A result that rests on under half of the rows would mislead, so that is an error.
    pub fn conclude(&self, ignored_values: u64) -> anyhow::Result<()> {
        if ignored_values > 0 {
            eprintln!(
                "regimed: warning: ignored {ignored_values} value(s) in fields that their series' first row lacks; \
                 name every field with --columns"
            );
        }
        let rows = self.rows - self.counts.get(DropReason::Unselected);
        ensure!(self.rows > 0, "there are no rows");
        ensure!(rows > 0, "none of the {} rows belongs to the selected measurements", self.rows);
        let dropped: u64 = self.faults().map(|(_, count)| count).sum();
        let kinds: Vec<_> = self.faults().map(|(reason, count)| format!("{count} {}", reason.label())).collect();
        let advice: String = self.faults().map(|(reason, _)| advice(reason)).collect();
        let message = format!("dropped {dropped} of {rows} rows ({}){advice}", kinds.join(", "));
        // Nothing is lost with a repeat.
        if 2 * (dropped - self.counts.get(DropReason::Repeat)) > rows {
            bail!(message);
        } else if dropped > 0 {
            eprintln!("regimed: warning: {message}");
        }
        Ok(())
    }
}

fn advice(reason: DropReason) -> &'static str {
    match reason {
        DropReason::Late => "; --sort puts rows in time order, and --key tells series apart",
        DropReason::ColumnLimit => "; --columns chooses fewer",
        DropReason::KeyLimit => "; does --key name a column that differs in every row?",
        _ => "",
    }
}
