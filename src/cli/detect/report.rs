//! The report for people: the alerts, each key's regimes and changes, and how often the daemon would have paged.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::alerts;
use super::history::{History, ReportedChange, clock};
use crate::cli::table::table;
use regimed_data::{Key, counted, plus_minus, spanned};
use regimed_engine::Settings;

/// The table of regimes shows so many columns: those that explain the most change.
const MAX_COLUMNS: usize = 5;
/// Among more keys than this, the regimes of only some are shown, each with its latest changes.
const MANY_KEYS: usize = 20;
const KEYS_AMONG_MANY: usize = 10;
const CHANGES_AMONG_MANY: usize = 5;
const SECONDS_PER_DAY: f64 = 86_400.0;

pub fn write(histories: &[History], settings: &Settings, out: &mut impl Write) -> io::Result<()> {
    if let Some(classifying) = settings.classifier() {
        return super::labels::write(histories, classifying, out);
    }
    alerts::write(histories, out)?;
    if histories.len() > MANY_KEYS {
        some_keys(histories, settings, out)?;
    } else {
        let mut ordered = Vec::from_iter(histories);
        ordered.sort_by_key(|history| Reverse(history.pages()));
        ordered.into_iter().try_for_each(|history| key(history, usize::MAX, settings, out))?;
    }
    conclusion(histories, out)
}

/// The keys with the most pages, warnings and changes, and a count of the rest.
fn some_keys(histories: &[History], settings: &Settings, out: &mut impl Write) -> io::Result<()> {
    let (steady, mut eventful): (Vec<_>, Vec<_>) =
        histories.iter().partition(|history| history.alerts.is_empty() && history.changes.is_empty());
    eventful.sort_by_cached_key(|history| Reverse(history.rank()));
    eventful.iter().take(KEYS_AMONG_MANY).try_for_each(|history| key(history, CHANGES_AMONG_MANY, settings, out))?;
    if eventful.len() > KEYS_AMONG_MANY {
        let rest = counted((eventful.len() - KEYS_AMONG_MANY) as u64, "more key");
        writeln!(out, "{rest} had alerts or changes, which --emit alerts and --emit changes print.")?;
    }
    if !steady.is_empty() {
        writeln!(out, "{} never changed.", counted(steady.len() as u64, "key"))?;
    }
    Ok(())
}

fn key(history: &History, most_changes: usize, settings: &Settings, out: &mut impl Write) -> io::Result<()> {
    heading(history, out)?;
    regimes(history, settings, out)?;
    let (earlier, latest) = history.changes.split_at(history.changes.len().saturating_sub(most_changes));
    if !earlier.is_empty() {
        writeln!(out, "  After {}:", counted(earlier.len() as u64, "earlier change"))?;
    }
    if latest.is_empty() { Ok(()) } else { changes(latest, history.span.is_some(), settings, out) }
}

fn heading(history: &History, out: &mut impl Write) -> io::Result<()> {
    if history.key.as_json() != Key::NONE {
        write!(out, "{}: ", history.key)?;
    }
    write!(out, "{}", counted(history.rows, "row"))?;
    if let Some((first, last)) = history.span {
        write!(out, " from {} to {} UTC", clock(first), clock(last))?;
    }
    writeln!(out, "\n")
}

fn regimes(history: &History, settings: &Settings, out: &mut impl Write) -> io::Result<()> {
    let mut shown: Vec<_> = (0..history.columns.len()).collect();
    let moves = || history.changes.iter().flat_map(|announced| &announced.change.columns);
    let weight =
        |column: usize| moves().filter(move |moved| moved.name == history.columns[column]).map(|moved| moved.share);
    shown.sort_by_cached_key(|&column| -(1e3 * weight(column).sum::<f64>()) as i64);
    shown.truncate(MAX_COLUMNS);
    shown.sort_unstable();

    let shown: Vec<_> = shown.into_iter().map(|column| (column, history.rate_per(column))).collect();
    let names = shown.iter().map(|&(column, per)| match per {
        Some(per) => format!("{} per {per}", history.columns[column]),
        None => history.columns[column].clone(),
    });
    let mut rows = vec![["Regime", "Rows", "Share", "Visits"].map(String::from).into_iter().chain(names).collect()];
    for (&state, regime) in &history.regimes {
        let share = format!("{:.1}%", 100.0 * regime.rows as f64 / history.rows as f64);
        let levels = shown.iter().map(|&(column, per)| {
            match if per.is_some() { &regime.rates[column] } else { &regime.levels[column] } {
                empty if empty.weight() == 0.0 => "-".into(),
                moments => plus_minus(moments.mean()[0], moments.variance(0)),
            }
        });
        let counts = [name(state, settings), regime.rows.to_string(), share, regime.visits.to_string()];
        rows.push(counts.into_iter().chain(levels).collect());
    }
    table(&rows, 1..usize::MAX, out)
}

fn changes(changes: &[ReportedChange], is_timed: bool, settings: &Settings, out: &mut impl Write) -> io::Result<()> {
    let mut rows = vec![["Since", "Row", "Delay", "Change", "Kind", "What happened"].map(String::from).to_vec()];
    for ReportedChange { change, index, learning } in changes {
        let kind = match (change.novel, learning) {
            (true, false) => "new",
            (true, true) => "new, learning",
            (false, _) => "seen before",
        };
        rows.push(vec![
            change.since.map(clock).unwrap_or_default(),
            change.since_index.to_string(),
            index.saturating_sub(change.since_index).to_string(),
            format!("{} → {}", name(change.from, settings), name(change.to, settings)),
            kind.into(),
            change.summary.clone(),
        ]);
    }
    if !is_timed {
        rows.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    table(&rows, if is_timed { 1..3 } else { 0..2 }, out)
}

fn conclusion(histories: &[History], out: &mut impl Write) -> io::Result<()> {
    let changes: usize = histories.iter().map(|history| history.changes.len()).sum();
    let (alerts, pages) = alerts::totals(histories);
    let paged = match alerts {
        0 => "Nothing would have paged".into(),
        _ => format!("Of {}, {pages} would have paged", counted(alerts as u64, "alert")),
    };
    write!(out, "{}", counted(changes as u64, "change"))?;
    if histories.len() > 1 {
        write!(out, " among {}", counted(histories.len() as u64, "key"))?;
    }
    let spans = histories.iter().filter_map(|history| history.span);
    match spans.reduce(|all, span| (all.0.min(span.0), all.1.max(span.1))).filter(|(first, last)| last > first) {
        Some((first, last)) => {
            let seconds = last.seconds() - first.seconds();
            let per_day = pages as f64 * SECONDS_PER_DAY / seconds;
            writeln!(out, " in {}. {paged}: {per_day:.2} pages per day.", spanned(seconds))
        }
        None => writeln!(out, ". {paged}."),
    }
}

/// The regime's name, if the model gives it one, or else its number.
fn name(state: u32, settings: &Settings) -> String {
    settings.state_name(state).map_or_else(|| state.to_string(), str::to_owned)
}
