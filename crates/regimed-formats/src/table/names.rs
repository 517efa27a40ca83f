//! The names of columns: matching them loosely, knowing those of times, and listing them.

use hashbrown::HashSet;

use crate::TimeUnit;

const TIME_NAMES: [&str; 9] =
    ["timestamp", "ts", "datetime", "date", "time", "epoch", "unixtime", "unixtimestamp", "timeutc"];
/// A message lists no more names than this.
const MAX_LISTED: usize = 12;

/// A name without case, spaces or punctuation.
pub(super) fn bare(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_time_name(name: &str) -> bool {
    TIME_NAMES.contains(&bare(name).as_str()) || unit_in_name(name).is_some()
}

/// The unit that a name such as `time_ms` or `Time (s)` states.
pub(super) fn unit_in_name(name: &str) -> Option<TimeUnit> {
    let (stem, unit) = name.trim_end_matches([')', ']']).rsplit_once(['_', ' ', '(', '['])?;
    let (_, unit) = TimeUnit::NAMED.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    TIME_NAMES.contains(&bare(stem).as_str()).then_some(unit)
}

/// The place of `name`, or else of one that differs only in case, spaces and punctuation.
pub(crate) fn find(names: &[String], name: &str) -> Option<usize> {
    let loosely = || names.iter().position(|other| !bare(name).is_empty() && bare(other) == bare(name));
    names.iter().position(|other| other == name).or_else(loosely)
}

pub(crate) fn list<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = names.len().saturating_sub(MAX_LISTED);
    let listed = names.take(MAX_LISTED).map(String::as_str).collect::<Vec<_>>().join(", ");
    let listed = listed.replace(char::is_control, " ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

pub(super) fn unique_names(header: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    let name = |(at, name): (usize, &String)| match name.replace(char::is_control, " ") {
        name if name.is_empty() => format!("column{}", at + 1),
        name if seen.insert(name.clone()) => name,
        name => format!("{name}.{}", at + 1),
    };
    header.iter().enumerate().map(name).collect()
}
