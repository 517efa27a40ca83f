//! The alerts with which a report begins.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::history::{History, ReportedAlert, clock};
use crate::cli::table::table;
use regimed_data::{Key, Severity, counted, spanned};

/// The alerts of so many keys are listed.
const MAX_KEYS: usize = 20;
/// Those keys share so many lines. Where no key is left out, pages may take more.
const MAX_LINES: usize = 60;

pub fn write(histories: &[History], out: &mut impl Write) -> io::Result<()> {
    let mut alerted: Vec<_> = histories.iter().filter(|history| !history.alerts.is_empty()).collect();
    if alerted.is_empty() {
        let is_learning = histories.iter().all(|history| history.is_learning);
        let cause = if is_learning { ": the input ends while still learning (see --learn-for)" } else { "" };
        return writeln!(out, "No alerts{cause}.\n");
    }
    let (alerts, pages) = totals(histories);
    write!(out, "{}", by_severity(alerts, pages))?;
    if histories.len() > 1 {
        write!(out, " in {} of {}", alerted.len(), counted(histories.len() as u64, "key"))?;
    }
    writeln!(out, ":\n")?;

    let lists_every_page = alerted.len() <= MAX_KEYS;
    alerted.sort_by_cached_key(|history| Reverse(history.rank()));
    alerted.truncate(MAX_KEYS);
    let (mut listed, share) = (Vec::new(), MAX_LINES / alerted.len());
    for history in alerted {
        let lines = if lists_every_page { share.max(history.pages()) } else { share };
        listed.extend(gravest(history, lines).into_iter().map(|alert| (history, alert)));
    }
    list(&listed, out)?;
    if listed.len() < alerts {
        let listed_pages = listed.iter().filter(|(_, alert)| alert.severity == Severity::Page).count();
        let rest = by_severity(alerts - listed.len(), pages - listed_pages);
        writeln!(out, "Not listed: {rest}. --emit alerts prints them all.\n")?;
    }
    Ok(())
}

/// How many alerts there were, and how many of them paged.
pub fn totals(histories: &[History]) -> (usize, usize) {
    (histories.iter().map(|history| history.alerts.len()).sum(), histories.iter().map(History::pages).sum())
}

fn by_severity(alerts: usize, pages: usize) -> String {
    format!("{} and {}", counted(pages as u64, "page"), counted((alerts - pages) as u64, "warning"))
}

/// So many of a key's alerts, in order of time. Pages are kept first, then one that is open, then the longest.
fn gravest(history: &History, count: usize) -> Vec<&ReportedAlert> {
    let mut alerts: Vec<_> = history.alerts.iter().collect();
    let rows = |alert: &ReportedAlert| alert.end.as_ref().map_or(u64::MAX, |end| end.index - alert.since_index);
    alerts.sort_by_key(|alert| Reverse((alert.severity, rows(alert))));
    alerts.truncate(count);
    alerts.sort_by_key(|alert| alert.since_index);
    alerts
}

fn list(alerts: &[(&History, &ReportedAlert)], out: &mut impl Write) -> io::Result<()> {
    let mut rows =
        vec![["Key", "Since (UTC)", "Row", "Open for", "Severity", "Ended", "What happened"].map(String::from)];
    rows.extend(alerts.iter().map(|(history, alert)| {
        [
            if history.key.as_json() == Key::NONE { String::new() } else { history.key.to_string() },
            alert.since.map(clock).unwrap_or_default(),
            alert.since_index.to_string(),
            open_for(history, alert),
            alert.severity.label().into(),
            alert.end.as_ref().map_or("still open".into(), |end| end.resolution.label().replace('_', " ")),
            alert.summary.clone(),
        ]
    }));
    // The input may have no keys or no times.
    let is_filled = |at: &usize| rows[1..].iter().any(|row| !row[*at].is_empty());
    let first_number = (0..2).filter(is_filled).count();
    let kept: Vec<_> = (0..rows[0].len()).filter(is_filled).collect();
    let rows: Vec<_> = rows.iter().map(|row| kept.iter().map(|&at| row[at].clone()).collect()).collect();
    table(&rows, first_number..first_number + 2, out)
}

/// From its first row to the one that ended it, or to the key's last.
fn open_for(history: &History, alert: &ReportedAlert) -> String {
    let last = (history.rows, history.span.map(|span| span.1));
    let (index, time) = alert.end.as_ref().map_or(last, |end| (end.index, end.time));
    match alert.since.zip(time) {
        Some((since, until)) => spanned(until.seconds() - since.seconds()),
        None => counted(index - alert.since_index, "row"),
    }
}
