//! How far a column may jump: a few times its own usual worst, and more where a jump is usual at this time.

use serde::{Deserialize, Serialize};

use super::calendar::{Calendar, DAYS, SLACK};
use super::clock::{BINS_AN_HOUR, LocalTime, Tick};
use super::magnitudes::Maxima;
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
    block_rows: f64,
    /// The key's age when the open block began.
    block_start: f64,
    /// Spikes, by direction.
    hours: [Maxima; 2],
}

/// What a [`JumpHistory`] comes to at one time of day. It is NaN until there is a history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JumpLimits {
    /// The jump that has a score of 1, by length and direction.
    pub sudden: [[f64; 2]; 2],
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
        Self { sudden: [[f64::NAN; 2]; 2], usual_fall: f64::NAN, noise: f64::NAN, burst_floor: 0.0, skew: 1.0 }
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
    }

    /// The limits for the hour that is open. A row of `resolution` is never a jump, and `gains` is what one row weighs
    /// in each length.
    pub fn limits(&self, calendar: Option<(&Calendar, LocalTime)>, resolution: f64, gains: [f64; 2]) -> JumpLimits {
        let ranked = self.blocks.each_ref().map(|sides| sides.each_ref().map(Maxima::all));
        let usual = ranked.each_ref().map(|sides| sides.each_ref().map(|side| side.usual_worst(tuning::JUMP_TAIL)));
        let skew = (usual[SPIKE][UP] / usual[SPIKE][DOWN].max(resolution)).max(1.0).min(tuning::MOST_SKEW);
        let mut limits =
            JumpLimits { skew, noise: usual[PLATEAU][UP].min(usual[PLATEAU][DOWN]), ..JumpLimits::default() };
        for side in [UP, DOWN] {
            let spikes = &ranked[SPIKE][side];
            let has_bursts =
                spikes.quantile(tuning::BURST_QUANTILE) > tuning::BURST_RATIO * spikes.quantile(tuning::LOW_QUANTILE);
            let floor = if has_bursts { tuning::BURST_PART * spikes.quantile(1.0) } else { 0.0 };
            limits.burst_floor = limits.burst_floor.max(floor);

            let daily = calendar.map_or(f64::NAN, |(_, local)| self.daily_jump(side, local));
            let weekly = calendar.map_or(0.0, |(calendar, local)| Self::sustained_jump(side, calendar, local));
            if side == DOWN {
                limits.usual_fall = weekly.max(if daily.is_nan() { usual[SPIKE][DOWN] } else { daily });
            }
            let calm = (daily / usual[SPIKE][side]).powf(tuning::CALM_TIME_POWER);
            let calm = if calm < 1.0 { calm.max(tuning::CALM_TIME_FLOOR) } else { 1.0 };
            let tail = if side == UP { skew.powf(tuning::SKEW_POWER) } else { 1.0 };
            for (length, factor) in [(SPIKE, tuning::SPIKE_FACTOR), (PLATEAU, tuning::PLATEAU_FACTOR)] {
                if !usual[length][side].is_nan() {
                    let limit = factor
                        * tail
                        * (calm * usual[length][side].max(tuning::BOTH * usual[length][1 - side]))
                            .max(gains[length] * resolution)
                        + floor;
                    // The noise in a spike is averaged away in a plateau, but a job's jump is not.
                    let scheduled = daily - usual[SPIKE][side] + usual[length][side];
                    limits.sudden[length][side] =
                        limit.max(tuning::SCHEDULED_FACTOR * scheduled).max(tuning::WEEKLY_FACTOR * weekly);
                }
            }
        }
        limits
    }

    /// The spike that most of the last seven days had in one and the same hour, within an hour of now.
    fn daily_jump(&self, side: usize, local: LocalTime) -> f64 {
        let same_hour: [usize; 7] = std::array::from_fn(|day| local.lag(day + 1) / BINS_AN_HOUR);
        let usual = |shift: usize| self.hours[side].ranked(same_hour.iter().map(|hour| hour + shift - 1)).majority();
        (0..3).map(usual).fold(f64::NAN, f64::max)
    }

    /// The largest step of the calendar within an hour of now on this day of earlier weeks, or on any day on which
    /// trouble had recurred often enough to be normal.
    fn sustained_jump(side: usize, calendar: &Calendar, local: LocalTime) -> f64 {
        let on_day = |days: usize| {
            let lag = local.lag(days);
            let around = lag - 2 * SLACK..=lag + SLACK;
            if days < 7 && !around.clone().any(|ago| calendar.has_recurred(ago)) {
                return 0.0;
            }
            let mut means = [f64::NAN; 3 * SLACK + 7];
            calendar.read_normal(around.start() - 2, if side == UP { 1.0 } else { -1.0 }, &mut means);
            // A step inside a bin takes two to show in full. What the half hours beside it share of it is a slope.
            let step = |bins: &[f64]| {
                (bins[2] - bins[4]).max(bins[2] - bins[3])
                    - 0.5 * ((bins[0] - bins[2]).max(0.0) + (bins[4] - bins[6]).max(0.0))
            };
            means.windows(7).map(step).fold(0.0, f64::max)
        };
        (1..=7).chain([DAYS]).map(on_day).fold(0.0, f64::max)
    }
}
