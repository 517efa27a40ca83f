//! Every tuned number of the alerts, with its reason. Times are in seconds.

pub const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 60.0 * MINUTE;
pub const DAY: f64 = 24.0 * HOUR;

// The running level

/// The level follows the rows over about this long, which a daily cycle outruns only a little.
pub const LEVEL_TIME: f64 = 14.0 * MINUTE;
/// Sparse rows each move it by at most this part of their error, or it would be just the last row.
pub const LEVEL_GAIN: f64 = 0.2;
/// A jump is judged over these two times. The first shows a spike, and the second a plateau that no one row would.
pub const SPIKE_TIME: f64 = MINUTE;
pub const PLATEAU_TIME: f64 = 3.0 * MINUTE;
/// A plateau is several rows, however sparse they are.
pub const PLATEAU_GAIN: f64 = 0.38;
/// A mean counts as at most so many times as far out as the latest row, so that a spike is over when it is over.
pub const LATEST_ROW_LIMIT: f64 = 1.5;
/// And it stays within this part of its limit of the shorter mean or of the level, which is too little to hold an alert.
pub const LINGERING_PART: f64 = 0.35;
/// The long-run mean and spread cover about this long, as a chart of the week would.
pub const LONG_RUN_TIME: f64 = 5.0 * DAY;
/// They take a row as at most so many spreads out, so that one huge incident does not dwarf the next.
pub const LONG_RUN_CLIP: f64 = 14.0;

// The usual worst

/// The largest jump is kept for each block of this time and of at least so many rows. It takes both to meet the tail.
pub const BLOCK_TIME: f64 = 6.0 * HOUR;
pub const BLOCK_ROWS: f64 = 36.0;
/// The usual worst is this quantile of the blocks, so that incidents in a third of them do not raise it.
pub const USUAL_QUANTILE: f64 = 0.57;
/// Its distance from this lower quantile shows how heavy the tail is. So many times that is added.
pub const LOW_QUANTILE: f64 = 0.3;
pub const JUMP_TAIL: f64 = 0.5;
pub const DISTANCE_TAIL: f64 = 1.3;

// Sudden moves

/// A spike, and a plateau, must be so many times the usual worst.
pub const SPIKE_FACTOR: f64 = 2.63;
pub const PLATEAU_FACTOR: f64 = 2.35;
/// At a time of day that is usually calmer, the limit falls by this power of the ratio, and no lower than this part.
pub const CALM_TIME_POWER: f64 = 0.29;
pub const CALM_TIME_FLOOR: f64 = 0.5;
/// A jump must be so many times the one that is usual at this time, as when a job starts.
pub const SCHEDULED_FACTOR: f64 = 1.7;
/// And so many times the step that the quarter-hour means took on this day of earlier weeks. Those are less noisy.
pub const WEEKLY_FACTOR: f64 = 1.4;
/// A jump counts in full once it lands so many spreads from the long-run mean, and by this part if it lands on it.
pub const FAR_SPREADS: f64 = 1.8;
pub const NEAR_WEIGHT: f64 = 0.37;
/// A column that jumps further up than down, as a queue does, has a tail that its blocks understate. The limit rises by
/// the first power of that ratio, and the score that pages by the second. The ratio counts up to the third number.
pub const SKEW_POWER: f64 = 0.11;
pub const PAGE_SKEW_POWER: f64 = 0.37;
pub const MOST_SKEW: f64 = 4.0;
/// A column that rests between frequent bursts has no scale but theirs. It is one if the block at this quantile is so
/// many times the one at the low quantile, and this part of its largest burst is then added to the limit.
pub const BURST_QUANTILE: f64 = 0.8;
pub const BURST_RATIO: f64 = 8.0;
pub const BURST_PART: f64 = 0.08;
/// A fall by this part of the level is an outage even at night, when it is smaller than the day's noise.
pub const OUTAGE_PART: f64 = 0.9;
/// It must still be so many times the fall that is usual at this time, since low counts often touch zero.
pub const OUTAGE_FACTOR: f64 = 3.0;

pub const FAR_DOWN: f64 = 1.8;
pub const HEIGHT_POWER: f64 = 0.7;
pub const BOTH: f64 = 0.1;
// Lasting moves

/// The distance of the last half hour, and of the last three hours, must be so many times its usual daily worst.
pub const SHORT_FACTOR: f64 = 1.55;
pub const LONG_FACTOR: f64 = 4.15;
/// Half an hour is noisy, so it must also pass so many times the usual worst plateau.
pub const SHORT_NOISE_FACTOR: f64 = 2.5;
/// Deploys and growth move a level by up to about this part, but by no more than so many long-run spreads.
pub const DRIFT_PART: f64 = 0.11;
pub const DRIFT_SPREADS: f64 = 5.0;

/// A few stray counts are no trouble, so this part of the least step, and of what is lost among bursts, is allowed too.
pub const RESOLUTION_PART: f64 = 0.6;
/// What only the calendar finds odd is often a holiday or a campaign, so it pages at this score and not at 1.
pub const LASTING_PAGE_SCORE: f64 = 1.2;

// The life of an alert

/// A column stays in trouble while its score is at least this, so that an alert does not flap at the limit.
pub const HOLD_SCORE: f64 = 0.55;
/// It has recovered after this long and so many rows without that. Bursts that are closer are one incident.
pub const CALM_TIME: f64 = 30.0 * MINUTE;
pub const CALM_ROWS: f64 = 1.9;
/// Three hours hold it only while the last half hour makes up this part of their distance.
pub const LATEST_PART: f64 = 0.3;
/// After a jump it has also recovered if half an hour is this near to the same day of earlier weeks, as a score.
pub const RECOVERED_SCORE: f64 = 0.3;
/// A row that stands for more than twice `page_after` pages by itself, if its score is at least this.
pub const LONE_ROW_SCORE: f64 = 1.5;
/// A regime is a habit once the first week has had so many unscheduled visits of it, each at least this long.
pub const HABIT_VISITS: u8 = 3;
pub const HABIT_STAY: f64 = 20.0 * MINUTE;
/// The busier regime is the rougher, so its levels are widened by this part of the distance between them.
pub const HABIT_MARGIN: f64 = 0.15;

// Settings

/// What `sensitivity` multiplies every limit by.
pub const LOW_SENSITIVITY: f64 = 1.5;
pub const HIGH_SENSITIVITY: f64 = 0.7;
/// Each column is a chance of a false alarm, so the limits rise by this part for each doubling of their number.
pub const COLUMN_PENALTY: f64 = 0.025;
