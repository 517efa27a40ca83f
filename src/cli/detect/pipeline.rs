//! Starts the threads, and prints what they make in an order that does not depend on how many there are.

use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{bounded, unbounded};

use super::batcher::{Batcher, RowBatch};
use super::drops::Drops;
use super::history::History;
use super::shard::{Output, OutputOptions, Shard};
use super::source::BacktestSource;
use regimed_engine::Plan;

/// More shards than this would wait for the one thread that reads.
const MAX_SHARDS: usize = 8;
const BATCHES_IN_FLIGHT: usize = 4;

/// Runs the backtest, prints the wanted records, and returns the histories in order of appearance.
pub fn run(source: BacktestSource, plan: &Plan, wanted: OutputOptions, sorts: bool) -> anyhow::Result<Vec<History>> {
    let count = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_SHARDS));
    let (to_printer, batches) = bounded::<Arc<RowBatch>>(BATCHES_IN_FLIGHT);
    let (mut receivers, mut shards) = (vec![to_printer], Vec::new());
    for number in 0..count {
        let ((sender, batches), (done, outputs), (spent, spare)) = (unbounded(), unbounded(), unbounded());
        receivers.push(sender);
        let mut shard = Shard::new(number, count, plan.clone(), wanted);
        let thread = thread::spawn(move || {
            for batch in batches {
                let mut output = spare.try_recv().unwrap_or_default();
                shard.run(&batch, &mut output);
                done.send(output).ok();
            }
            shard.finish()
        });
        shards.push((outputs, spent, thread));
    }
    let mut batcher = Batcher::new(receivers, plan.limits.keys, sorts);
    // Not scoped: a closed pipe must end the command while this thread still waits for input.
    let reader = thread::spawn(move || {
        let outcome = source(&mut batcher);
        batcher.finish().and(outcome)
    });

    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut drops = Drops::default();
    for batch in batches {
        let outputs = shards.iter().map(|(outputs, ..)| outputs.recv()).collect::<Result<Vec<_>, _>>()?;
        interleave(&outputs, &mut out)?;
        out.flush()?;
        drops.add(&batch, &outputs)?;
        for ((_, spent, _), output) in shards.iter().zip(outputs) {
            spent.send(output).ok();
        }
    }
    join(reader)?;
    let (histories, ignored): (Vec<_>, Vec<_>) = shards.into_iter().map(|(.., thread)| join(thread)).unzip();
    drops.conclude(ignored.iter().sum())?;
    let mut histories: Vec<_> = histories.into_iter().flatten().collect();
    histories.sort_by_key(|history| history.series);
    Ok(histories)
}

/// Writes the shards' texts in the order of the rows that caused them.
fn interleave(outputs: &[Output], out: &mut impl Write) -> io::Result<()> {
    let mut rests: Vec<_> = outputs.iter().map(|output| (&output.text, &output.pieces[..])).collect();
    while let Some((text, pieces)) =
        rests.iter_mut().filter(|(_, pieces)| !pieces.is_empty()).min_by_key(|(_, pieces)| pieces[0].0.start)
    {
        out.write_all(&text[pieces[0].1.clone()])?;
        *pieces = &pieces[1..];
    }
    Ok(())
}

fn join<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
