//! How far a column may jump: a few times its own usual worst, and more where a jump is usual at this time.

use serde::{Deserialize, Serialize};

use super::calendar::{Calendar, DAYS, SLACK};
use super::clock::{BIN, BINS_AN_HOUR, LocalTime, Tick};
use super::gains::Gains;
use super::long_run::LongRun;
use super::magnitudes::{Maxima, Ranked};
use super::trouble::Evidence;
use super::tuning;

/// The places of the two directions in an array.
pub const UP: usize = 0;
pub const DOWN: usize = 1;
/// The places of the two lengths of a jump.
pub const SPIKE: usize = 0;
pub const PLATEAU: usize = 1;

/// Two weeks of blocks. While a key is young its blocks are shorter, and only the latest few are kept.
const BLOCKS: usize = 56;
const YOUNG_BLOCKS: usize = 4;
const FIRST_BLOCK_ROWS: f64 = 12.0;
const HOURS: usize = 7 * 24 + 2;

/// The largest jumps that a column has made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JumpHistory {
    /// By length and direction.
    blocks: [[Maxima; 2]; 2],
    summary: Option<BlockSummary>,
    block_rows: f64,
    /// The key's age when the open block began.
    block_start: f64,
    /// Spikes, by direction.
    hours: [Maxima; 2],
}

/// What the blocks come to. It is kept, since limits are renewed more often than blocks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct BlockSummary {
    /// The usual worst, by length and direction.
    usual: [[f64; 2]; 2],
    /// What is lost among frequent bursts, by direction.
    floors: [f64; 2],
}

/// What a [`JumpHistory`] comes to at one time of day. It is NaN until there is a history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JumpLimits {
    /// The jump that has a score of 1, by length and direction.
    pub sudden: [[f64; 2]; 2],
    /// The same, were no jump usual at this time.
    pub unscheduled: [[f64; 2]; 2],
    /// The fall that is usual at this time.
    pub usual_fall: f64,
    /// The usual worst plateau in the calmer direction.
    pub noise: f64,
    /// What is lost among the column's frequent bursts, if it has such.
    pub burst_floor: f64,
    /// How many times further the column jumps up than down.
    pub skew: f64,
}

impl Default for JumpLimits {
    fn default() -> Self {
        let unknown = [[f64::NAN; 2]; 2];
        Self {
            sudden: unknown,
            unscheduled: unknown,
            usual_fall: f64::NAN,
            noise: f64::NAN,
            burst_floor: 0.0,
            skew: 1.0,
        }
    }
}

impl JumpLimits {
    /// How many times the usual evidence a page needs, given the column's skew.
    pub fn doubt(&self, evidence: &Evidence) -> f64 {
        if evidence.value > evidence.expected { self.skew.powf(tuning::PAGE_SKEW_POWER) } else { 1.0 }
    }
}

impl JumpHistory {
    pub const MOST_BYTES: usize = 4 * BLOCKS + 2 * HOURS;

    /// Notes one row's jump, by length. What is far below the column's `resolution` is only the level catching up.
    #[inline]
    pub fn note(&mut self, direction: usize, sizes: [f64; 2], resolution: f64) {
        self.block_rows += 1.0;
        for side in [UP, DOWN] {
            let [spike, plateau] =
                sizes.map(|size| if side == direction && size > 0.01 * resolution { size } else { 0.0 });
            self.blocks[SPIKE][side].note(spike);
            self.blocks[PLATEAU][side].note(plateau);
            self.hours[side].note(spike);
        }
    }

    /// Closes the open block if it is complete, and says whether it did. `rows` is how many the column has had.
    #[inline]
    pub fn close_block(&mut self, tick: &Tick, rows: f64) -> bool {
        let (share, time) = ((YOUNG_BLOCKS as f64).recip(), tick.age - self.block_start);
        let is_complete = time >= (share * tick.age).min(tuning::BLOCK_TIME)
            && self.block_rows >= (share * rows).clamp(FIRST_BLOCK_ROWS, tuning::BLOCK_ROWS);
        if is_complete {
            let kept = if share * tick.age < tuning::BLOCK_TIME || share * rows < FIRST_BLOCK_ROWS {
                YOUNG_BLOCKS
            } else {
                BLOCKS
            };
            self.blocks.as_flattened_mut().iter_mut().for_each(|maxima| maxima.close(kept));
            self.summarise();
            (self.block_rows, self.block_start) = (0.0, tick.age);
        }
        is_complete
    }

    pub fn close_hours(&mut self, count: usize) {
        (0..count.min(HOURS)).for_each(|_| self.hours.iter_mut().for_each(|maxima| maxima.close(HOURS)));
    }

    /// Forgets all blocks but those of about the last day.
    pub fn keep_last_day(&mut self) {
        self.blocks.as_flattened_mut().iter_mut().for_each(|maxima| maxima.keep(YOUNG_BLOCKS));
        self.summarise();
    }

    #[cold]
    fn summarise(&mut self) {
        let ranked = self.blocks.each_ref().map(|sides| sides.each_ref().map(Maxima::all));
        let usual = ranked.each_ref().map(|sides| sides.each_ref().map(|side| side.usual_worst(tuning::JUMP_TAIL)));
        self.summary = Some(BlockSummary { usual, floors: ranked[SPIKE].each_ref().map(burst_floor) });
    }

    /// The limits for the hour that is open, where rows are `interval` apart. A row of the least step is never a jump.
    pub fn limits(&self, calendar: Option<(&Calendar, LocalTime)>, long_run: &LongRun, interval: f64) -> JumpLimits {
        let &LongRun { rows, resolution, .. } = long_run;
        let Some(BlockSummary { usual, floors }) = self.summary else { return JumpLimits::default() };
        let daily = [UP, DOWN].map(|side| calendar.map_or(f64::NAN, |(_, local)| self.daily_jump(side, local)));
        let weekly = calendar.map_or([0.0; 2], |(calendar, local)| self.weekly_jumps(calendar, local));
        let skew = usual[SPIKE][UP] / usual[SPIKE][DOWN].max(resolution);
        let skew = if skew > 1.0 { skew.min(tuning::MOST_SKEW) } else { 1.0 };
        let youth = 1.0 + (tuning::YOUTH_ROWS / rows).min(tuning::YOUTH_TIME / self.block_start);
        let mut limits = JumpLimits {
            usual_fall: weekly[DOWN].max(if daily[DOWN].is_nan() { usual[SPIKE][DOWN] } else { daily[DOWN] }),
            noise: usual[PLATEAU][UP].min(usual[PLATEAU][DOWN]),
            burst_floor: floors[UP].max(floors[DOWN]),
            skew,
            ..JumpLimits::default()
        };
        if limits.noise.is_nan() {
            return limits;
        }
        let factors = [tuning::SPIKE_FACTOR, tuning::PLATEAU_FACTOR];
        let gains = Gains::of(interval).recent;
        for side in [UP, DOWN] {
            let calm = (daily[side] / usual[SPIKE][side])
                .powf(tuning::CALM_TIME_POWER / (1.0 + interval / tuning::CALM_INTERVAL));
            let calm = if calm < 1.0 { calm.max(tuning::CALM_TIME_FLOOR) } else { 1.0 };
            let tail = if side == UP { skew.powf(tuning::SKEW_POWER) } else { 1.0 };
            for length in [SPIKE, PLATEAU] {
                let worst = usual[length][side].max(tuning::OPPOSITE_PART * usual[length][1 - side]);
                let limit =
                    factors[length] * tail * (youth * calm * worst).max(gains[length] * resolution) + floors[side];
                // The noise in a spike is averaged away in a plateau, but a job's jump is not.
                let job = daily[side] - usual[SPIKE][side] + usual[length][side];
                limits.unscheduled[length][side] = limit;
                limits.sudden[length][side] =
                    limit.max(tuning::DAILY_FACTOR * job).max(tuning::WEEKLY_FACTOR * weekly[side]);
            }
            if interval >= BIN {
                self.widen_for_sparse_rows(&mut limits, side);
            }
        }
        limits
    }

    /// Sparse rows make a plateau only over hours, which the lasting test judges better. And their blocks take weeks to
    /// learn of a rough spell, so the last day's second largest spike counts too.
    fn widen_for_sparse_rows(&self, limits: &mut JumpLimits, side: usize) {
        let (second, own) = (self.hours[side].ranked(1..=24).quantile(22.0 / 23.0), limits.unscheduled[SPIKE][side]);
        let limit = own.max(tuning::ROUGH_DAY_FACTOR * second).min(tuning::ROUGH_DAY_LIMIT * own);
        limits.unscheduled[SPIKE][side] = limit;
        limits.sudden[SPIKE][side] = limits.sudden[SPIKE][side].max(limit);
        limits.sudden[PLATEAU][side] = f64::INFINITY;
    }

    /// The spike that half of the last seven days had in one and the same hour, within an hour of now.
    fn daily_jump(&self, side: usize, local: LocalTime) -> f64 {
        let same_hour: [usize; 7] = std::array::from_fn(|day| local.lag(day + 1) / BINS_AN_HOUR);
        let usual = |shift: usize| self.hours[side].ranked(same_hour.iter().map(|hour| hour + shift - 1)).majority();
        (0..3).map(usual).fold(f64::NAN, f64::max)
    }

    /// By direction, the largest step of the calendar within an hour of now on this day of earlier weeks, or on any day
    /// on which trouble had recurred often enough to be normal.
    fn weekly_jumps(&self, calendar: &Calendar, local: LocalTime) -> [f64; 2] {
        let mut largest = [0.0_f64; 2];
        for days in (1..=7).chain([DAYS]) {
            let lag = local.lag(days);
            let has_recurred = (lag - 2 * SLACK..=lag + SLACK).any(|ago| calendar.has_recurred(ago));
            if days < 7 && !has_recurred {
                continue;
            }
            // The means understate a short job, so last week's own jump counts if the rows then stayed there.
            let hour = lag / BINS_AN_HOUR;
            let jumps = self.hours.iter().filter(|_| days == 7).map(|hours| hours.ranked(hour - 1..=hour + 1));
            let jump = jumps.map(|jumps| jumps.quantile(1.0)).fold(0.0, f64::max);
            for (largest, step) in largest.iter_mut().zip(sharpest_steps(calendar, lag)) {
                let stayed = has_recurred || step > tuning::STAY_PART * jump;
                *largest = largest.max(if stayed { step.max(jump) } else { step });
            }
        }
        largest
    }
}

/// What is lost among a column's frequent bursts, or 0 if it has none.
fn burst_floor(spikes: &Ranked) -> f64 {
    let has_bursts =
        spikes.quantile(tuning::BURST_QUANTILE) > tuning::BURST_RATIO * spikes.quantile(tuning::LOW_QUANTILE);
    if has_bursts { tuning::BURST_PART * spikes.quantile(1.0) } else { 0.0 }
}

/// The largest step up and down within an hour of the hour that began `lag` bins ago.
fn sharpest_steps(calendar: &Calendar, lag: usize) -> [f64; 2] {
    let mut means = [f64::NAN; 3 * SLACK + 7];
    calendar.read_normal(lag - 2 * SLACK - 2, 1.0, &mut means);
    [1.0, -1.0].map(|sign: f64| {
        // A step inside a bin takes two to show in full. What the half hours beside it share of it is a slope.
        let step = |bins: &[f64]| {
            let rise = |later: usize, earlier: usize| sign * (bins[later] - bins[earlier]);
            rise(2, 4).max(rise(2, 3)) - 0.5 * (rise(0, 2).max(0.0) + rise(4, 6).max(0.0))
        };
        means.windows(7).map(step).fold(0.0, f64::max)
    })
}
