//! Where a unit's records go.

use anyhow::Result;

use super::counters::Counters;
use super::worker::Control;
use regimed_data::Record;

/// One unit's way to one destination. An error restarts the unit, which then gives it the undelivered records again.
///
/// A checkpoint waits for every sink. So one whose destination may be away for long should deliver to a log of its own,
/// and leave the rest to a worker that follows that log.
pub trait Sink {
    /// Takes a record, or ignores it. It is called with the engine locked, and so never waits.
    fn push(&mut self, record: &Record);
    /// Starts to deliver what was pushed. It may wait for room, which holds the unit back.
    fn send(&mut self) -> Result<()>;
    /// Notes that the records of all entries before `position` have been sent. Returns the last position so noted
    /// whose records have all arrived, or 0.
    fn delivered(&mut self, position: u64) -> Result<u64>;
    /// Waits until all that was sent has arrived or failed.
    fn drain(&mut self) -> Result<()>;
}

/// One destination of a stream's records.
pub trait SinkFactory: Send + Sync {
    /// Called at every start of a unit. Its sink counts drops in `counters`, and waits only while `control` allows.
    fn open<'a>(&'a self, counters: &'a Counters, control: &'a Control) -> Result<Box<dyn Sink + 'a>>;
}

/// All the sinks of a unit. Records count as delivered once the slowest has them.
pub struct FanOut<'a>(pub Vec<Box<dyn Sink + 'a>>);

impl Sink for FanOut<'_> {
    fn push(&mut self, record: &Record) {
        self.0.iter_mut().for_each(|sink| sink.push(record));
    }

    fn send(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(|sink| sink.send())
    }

    fn delivered(&mut self, position: u64) -> Result<u64> {
        self.0.iter_mut().try_fold(position, |slowest, sink| Ok(slowest.min(sink.delivered(position)?)))
    }

    fn drain(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(|sink| sink.drain())
    }
}

#[test]
fn records_are_delivered_as_far_as_the_slowest_sink_has_come() {
    struct StuckAt(u64);

    impl Sink for StuckAt {
        fn push(&mut self, _: &Record) {}

        fn send(&mut self) -> Result<()> {
            Ok(())
        }

        fn delivered(&mut self, _: u64) -> Result<u64> {
            Ok(self.0)
        }

        fn drain(&mut self) -> Result<()> {
            Ok(())
        }
    }

    assert_eq!(FanOut(Vec::new()).delivered(9).unwrap(), 9);
    assert_eq!(FanOut(vec![Box::new(StuckAt(4)), Box::new(StuckAt(7))]).delivered(9).unwrap(), 4);
}
