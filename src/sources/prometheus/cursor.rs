//! How far a stream has been polled.

use regimed_data::{Stamp, Time};

/// No step reaches this bit, so it is clear in every cursor that is not [`Phase::CoarseBackfill`].
const COARSE_BIT: i64 = 1 << 62;

/// A place on the grid of steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cursor {
    /// The last step that was fetched, in milliseconds since 1970.
    pub step: i64,
    pub(super) phase: Phase,
}

/// A stream goes through these once, in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// The older days of the backfill, at the coarse step.
    CoarseBackfill,
    /// Its last day, at the stream's own step.
    Backfill,
    /// The stream has once caught up with the clock.
    Live,
}

impl Cursor {
    /// A cursor at `step`, with no backfill to come.
    pub fn live(step: i64) -> Self {
        Self { step, phase: Phase::Live }
    }

    /// How the rows that come next are stamped.
    pub fn stamp(self) -> fn(Time) -> Stamp {
        if self.phase == Phase::Live { Stamp::Stated } else { Stamp::Backfilled }
    }

    /// The journal keeps one number.
    pub(super) fn packed(self) -> i64 {
        let coarse = if self.phase == Phase::CoarseBackfill { COARSE_BIT } else { 0 };
        coarse | self.step << 1 | i64::from(self.phase != Phase::Live)
    }

    pub(super) fn unpack(packed: i64) -> Self {
        let phase = match (packed & 1, packed & COARSE_BIT) {
            (0, _) => Phase::Live,
            (_, 0) => Phase::Backfill,
            _ => Phase::CoarseBackfill,
        };
        Self { step: (packed & !COARSE_BIT) >> 1, phase }
    }
}

#[test]
fn stored_numbers_keep_their_meaning() {
    for (packed, phase) in [
        (3_600_000_000_000, Phase::Live),
        (3_600_000_000_001, Phase::Backfill),
        (4_611_689_618_427_387_905, Phase::CoarseBackfill),
    ] {
        let cursor = Cursor { step: 1_800_000_000_000, phase };
        assert_eq!((Cursor::unpack(packed), cursor.packed()), (cursor, packed));
    }
}
