//! The report for people: each key's regimes and changes, and how often the daemon would have paged.

use std::io::{self, Write};

use super::history::{History, ReportedChange, clock};
use crate::cli::table::table;
use regimed_data::{Key, counted, plus_minus, spanned};
use regimed_engine::Settings;

/// The table of regimes shows so many columns: those that explain the most change.
const MAX_COLUMNS: usize = 5;
/// Among more keys than this, those that never changed are only counted.
const MAX_STEADY_KEYS: usize = 20;
const SECONDS_PER_DAY: f64 = 86_400.0;

pub fn write(histories: &[History], settings: &Settings, out: &mut impl Write) -> io::Result<()> {
    if let Some(classifying) = settings.classifier() {
        return super::labels::write(histories, classifying, out);
    }
    let is_shown = |history: &&History| histories.len() <= MAX_STEADY_KEYS || !history.changes.is_empty();
    for history in histories.iter().filter(is_shown) {
        heading(history, out)?;
        regimes(history, settings, out)?;
        if !history.changes.is_empty() {
            changes(history, settings, out)?;
        }
    }
    match histories.len() - histories.iter().filter(is_shown).count() {
        0 => {}
        steady => writeln!(out, "{} never changed.", counted(steady as u64, "key"))?,
    }
    conclusion(histories, out)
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

fn changes(history: &History, settings: &Settings, out: &mut impl Write) -> io::Result<()> {
    let mut rows = vec![["Since", "Row", "Delay", "Change", "Kind", "What happened"].map(String::from).to_vec()];
    for ReportedChange { change, index, learning, pages } in &history.changes {
        let kind = match (pages, change.novel, learning) {
            (true, ..) => "new, pages",
            (_, true, true) => "new, learning",
            _ => "seen before",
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
    let is_timed = history.span.is_some();
    if !is_timed {
        rows.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    table(&rows, if is_timed { 1..3 } else { 0..2 }, out)
}

fn conclusion(histories: &[History], out: &mut impl Write) -> io::Result<()> {
    let changes = || histories.iter().flat_map(|history| &history.changes);
    let pages = changes().filter(|announced| announced.pages).count();
    write!(out, "{}", counted(changes().count() as u64, "change"))?;
    if histories.len() > 1 {
        write!(out, " among {}", counted(histories.len() as u64, "key"))?;
    }
    let spans = histories.iter().filter_map(|history| history.span);
    match spans.reduce(|all, span| (all.0.min(span.0), all.1.max(span.1))).filter(|(first, last)| last > first) {
        Some((first, last)) => {
            let seconds = last.seconds() - first.seconds();
            let per_day = pages as f64 * SECONDS_PER_DAY / seconds;
            writeln!(out, " in {}; {pages} would have paged: {per_day:.2} pages per day.", spanned(seconds))
        }
        None => writeln!(out, "; {pages} would have paged."),
    }
}

/// The regime's name, if the model gives it one, or else its number.
fn name(state: u32, settings: &Settings) -> String {
    settings.state_name(state).map_or_else(|| state.to_string(), str::to_owned)
}
