//! Which moves of a column may page. All others only warn.

use serde::{Deserialize, Serialize};

/// Words for things of which less is never an emergency.
const TIMES: [&str; 8] = ["latency", "latencies", "duration", "delay", "lag", "elapsed", "rtt", "ttfb"];
const ERRORS: [&str; 12] = [
    "error",
    "errors",
    "err",
    "errs",
    "fail",
    "fails",
    "failed",
    "failure",
    "failures",
    "exceptions",
    "timeouts",
    "5xx",
];
const MEMORY: [&str; 5] = ["memory", "mem", "heap", "rss", "ram"];
/// Words that turn those round, as in `memory_free` and `error_budget_remaining`.
const SPARE: [&str; 7] = ["free", "available", "avail", "idle", "unused", "remaining", "budget"];

/// The moves of one column that may page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PageOn {
    /// The way that it must move. Default: `up` for a latency, a duration, errors or memory in use, and otherwise `both`.
    pub direction: Option<Direction>,
    /// Its value must be above this.
    pub above: Option<f64>,
    /// Its value must be below this. With a higher `above`, either will do.
    pub below: Option<f64>,
}

/// The way that a column must move to page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Above what is expected.
    Up,
    /// Below what is expected.
    Down,
    /// Either way.
    Both,
    /// It never pages.
    None,
}

impl PageOn {
    /// These conditions, with the direction that the column's name suggests if they give none.
    pub(crate) fn for_column(self, name: &str) -> Self {
        Self { direction: self.direction.or_else(|| Some(Direction::by_name(name))), ..self }
    }

    pub(crate) fn allows(self, value: f64, expected: f64) -> bool {
        let moves = match self.direction.unwrap_or(Direction::Both) {
            Direction::Up => value > expected,
            Direction::Down => value < expected,
            Direction::Both => true,
            Direction::None => false,
        };
        moves
            && match (self.above, self.below) {
                (Some(above), Some(below)) if above >= below => value > above || value < below,
                (above, below) => above.is_none_or(|above| value > above) && below.is_none_or(|below| value < below),
            }
    }
}

impl Direction {
    /// `Up` for a column that is named like a latency, a duration, errors or memory in use, and otherwise `Both`.
    pub fn by_name(name: &str) -> Self {
        let words = words(name);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        // A histogram of durations also has a count, which is the traffic.
        let is_time = (has(&TIMES) || (has(&["response"]) && has(&["time"]))) && !has(&["count"]);
        if (is_time || has(&ERRORS) || has(&MEMORY)) && !has(&SPARE) { Self::Up } else { Self::Both }
    }
}

/// The words of a name such as `node_memory_MemFree_bytes`, in lower case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut before) = (String::new(), ' ');
    for character in name.chars() {
        if character.is_uppercase() && (before.is_lowercase() || before.is_numeric()) && character != 'X' {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        before = character;
    }
    spaced.split(|character: char| !character.is_alphanumeric()).map(str::to_owned).collect()
}

#[test]
fn names_say_which_way_is_bad() {
    let up = [
        "latency_ms",
        "p99Latency",
        "http_request_duration_seconds",
        "error_count",
        "HTTP_5XX",
        "mem.used",
        "ResponseTime",
    ];
    let both = [
        "requests",
        "node_memory_MemAvailable_bytes",
        "mem_free",
        "http_request_duration_seconds_count",
        "members",
        "flags",
    ];
    assert_eq!(up.map(Direction::by_name), [Direction::Up; 7]);
    assert_eq!(both.map(Direction::by_name), [Direction::Both; 6]);
}
