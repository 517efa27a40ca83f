//! Every tuned number of the alerts, with its reason. Times are in seconds.

pub const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 60.0 * MINUTE;
pub const DAY: f64 = 24.0 * HOUR;

// The running level

/// The level follows the rows over about this long, which a daily cycle outruns only a little.
pub const LEVEL_TIME: f64 = 8.0 * MINUTE;
/// Sparse rows each move it by at most this part of their error, or it would be just the last row.
pub const LEVEL_GAIN: f64 = 0.33;
/// After this long with no value, a daily cycle may have left the level behind.
pub const LONGEST_GAP: f64 = 15.0 * MINUTE;
/// A jump is judged over these two times. The first shows a spike, and the second a plateau that no one row would.
pub const SPIKE_TIME: f64 = MINUTE;
pub const PLATEAU_TIME: f64 = 2.5 * MINUTE;
/// A plateau is more than one row, however sparse they are.
pub const PLATEAU_GAIN: f64 = 0.5;
/// A mean counts as at most so many times as far out as the latest row, so that a spike is over when it is over.
pub const LATEST_ROW_LIMIT: f64 = 1.2;
/// And it stays within this part of its limit of the shorter mean or of the level, which is too little to hold an alert.
pub const LINGERING_PART: f64 = 0.35;
/// The long-run mean and spread cover about this long, as a chart of the week would.
pub const LONG_RUN_TIME: f64 = 7.0 * DAY;
/// They take a row as at most so many spreads out, so that one huge incident does not dwarf the next.
pub const LONG_RUN_CLIP: f64 = 50.0;

// The usual worst

/// The largest jump is kept for each block of this time and of at least so many rows. It takes both to meet the tail.
pub const BLOCK_TIME: f64 = 6.0 * HOUR;
pub const BLOCK_ROWS: f64 = 36.0;
/// The usual worst is this quantile of the blocks, so that incidents in a third of them do not raise it.
pub const USUAL_QUANTILE: f64 = 0.62;
/// Its distance from this lower quantile shows how heavy the tail is. So many times that is added.
pub const LOW_QUANTILE: f64 = 0.3;
pub const JUMP_TAIL: f64 = 0.35;
pub const DISTANCE_TAIL: f64 = 1.3;
/// The short blocks of a young column understate it. It is doubled at so many rows or this age, whichever comes first.
pub const YOUTH_ROWS: f64 = 100.0;
pub const YOUTH_TIME: f64 = 2.0 * HOUR;
/// What jumps one way must come back, so the usual worst is at least this part of that in the other direction.
pub const OPPOSITE_PART: f64 = 0.4;

// Sudden moves

/// A spike, and a plateau, must be so many times the usual worst.
pub const SPIKE_FACTOR: f64 = 2.3;
pub const PLATEAU_FACTOR: f64 = 3.2;
/// At a time of day that is usually calmer, the limit falls by this power of the ratio, and no lower than this part.
pub const CALM_TIME_POWER: f64 = 0.4;
pub const CALM_TIME_FLOOR: f64 = 0.4;
/// The fewer rows an hour has, the less it shows how calm it is. The power is halved where they are so far apart.
pub const CALM_INTERVAL: f64 = HOUR;
/// A jump must be so many times the one that is usual at this time of day, as when a job starts.
pub const DAILY_FACTOR: f64 = 2.6;
/// And so many times the step on this day of earlier weeks. That is less, since it may have been an incident.
pub const WEEKLY_FACTOR: f64 = 1.2;
/// The rows stayed where they jumped to if a quarter-hour's mean moved by this part of the jump.
pub const STAY_PART: f64 = 0.6;
/// A jump counts in full once it lands so many spreads above the long-run mean, or below it. A chart hides the others.
pub const FAR_UP: f64 = 2.5;
pub const FAR_DOWN: f64 = 2.1;
/// If it lands on the mean, a spike and a plateau count by these parts.
pub const SPIKE_NEAR: f64 = 0.38;
pub const PLATEAU_NEAR: f64 = 0.75;
/// A column that jumps further up than down, as a queue does, has a tail that its blocks understate. The limit rises by
/// the first power of that ratio, and the evidence for a page by the second. The ratio counts up to the third number.
pub const SKEW_POWER: f64 = 0.1;
pub const PAGE_SKEW_POWER: f64 = 0.45;
pub const MOST_SKEW: f64 = 4.0;
/// Such a column is also rougher while it is high, by up to this power of its level over its long-run mean.
pub const HEIGHT_POWER: f64 = 1.8;
/// A column that rests between frequent bursts has no scale but theirs. It is one if the block at this quantile is so
/// many times the one at the low quantile, and this part of its largest burst is then added to the limit.
pub const BURST_QUANTILE: f64 = 0.8;
pub const BURST_RATIO: f64 = 14.0;
pub const BURST_PART: f64 = 0.08;
/// Among sparse rows a spike must be so many times one that came twice in the last day. That at most doubles the limit.
pub const ROUGH_DAY_FACTOR: f64 = 1.8;
pub const ROUGH_DAY_LIMIT: f64 = 2.0;
/// A fall by this part of the level is an outage even at night, when it is smaller than the day's noise.
pub const OUTAGE_PART: f64 = 0.9;
/// It must still be so many times the fall that is usual at this time, since low counts often touch zero.
pub const OUTAGE_FACTOR: f64 = 3.0;

// Lasting moves

/// The distance of the last half hour, and of the last three hours, must be so many times its usual daily worst.
pub const SHORT_FACTOR: f64 = 1.55;
pub const LONG_FACTOR: f64 = 3.8;
/// Half an hour is noisy, so it must also pass so many times the usual worst plateau.
pub const SHORT_NOISE_FACTOR: f64 = 3.5;
/// Deploys and growth move a level by up to about this part, but by no more than so many long-run spreads.
pub const DRIFT_PART: f64 = 0.23;
pub const DRIFT_SPREADS: f64 = 8.0;
/// A few stray counts are no trouble, so this part of the least step, and of what is lost among bursts, is allowed too.
pub const RESOLUTION_PART: f64 = 0.6;
/// A quarter-hour is trouble if more than this part of its rows jumped. Otherwise its mean leaves those out.
pub const JUMP_SHARE: f64 = 0.7;
/// In the first week they may be a weekly job, so fewer are kept.
pub const FIRST_JUMP_SHARE: f64 = 0.45;
/// Trouble has recurred if the earlier one lies within this part of its distance from what was expected.
pub const ALIKE_PART: f64 = 0.45;

// Pages

/// The scores of a trouble's jumps must add up to this, since two unlucky rows are common among thousands.
pub const PAGE_TOTAL: f64 = 3.5;
/// A row that stands for several quarter-hours counts by this power of their number.
pub const SPARSE_POWER: f64 = 0.4;
/// What only the calendar finds odd is often a holiday or a campaign, so it pages at this score and not at 1.
pub const LASTING_PAGE_SCORE: f64 = 1.08;
/// That much evidence goes with a `page_after` of this or more.
pub const PAGE_TIME: f64 = 5.0 * MINUTE;

// The life of an alert

/// A column stays in trouble while its score is at least this, so that an alert does not flap at the limit.
pub const HOLD_SCORE: f64 = 0.6;
/// It has recovered after this long and so many rows without that. Bursts that are closer are one incident.
pub const CALM_TIME: f64 = 30.0 * MINUTE;
pub const CALM_ROWS: f64 = 2.9;
/// So many rows show it, however quickly they come.
pub const MOST_CALM_ROWS: f64 = 180.0;
/// Three hours hold it only while the latest quarter-hour makes up this part of their distance.
pub const LATEST_PART: f64 = 0.3;
/// After a jump it has also recovered if half an hour lies within this part, of its limit and of the jump, from the same
/// day of earlier weeks.
pub const RECOVERED_PART: f64 = 0.3;
/// A regime is a habit once the first week has had so many unscheduled visits of it, each at least this long.
pub const HABIT_VISITS: u8 = 3;
pub const HABIT_STAY: f64 = 20.0 * MINUTE;
/// Some column must move so many long-run spreads in half an hour, and stay as far out, which a daily cycle does not.
pub const HABIT_SPREADS: f64 = 1.5;
/// The busier regime is the rougher, so its levels are widened by this part of the distance between them.
pub const HABIT_MARGIN: f64 = 0.2;

// Settings

/// What `sensitivity` multiplies every limit by.
pub const LOW_SENSITIVITY: f64 = 1.5;
pub const HIGH_SENSITIVITY: f64 = 0.7;
/// Each column is a chance of a false alarm, so the limits rise by this part for each doubling of their number.
pub const COLUMN_PENALTY: f64 = 0.025;
