//! A key that was stored without a calendar gains one from the rows that follow.

use serde_json::Value;

use super::inputs::{json, reading};
use crate::harness::Daemon;
use crate::made_up::Maker;

/// Steps are 10 s apart.
const HOUR: usize = 360;
const DAY: usize = 24 * HOUR;
const DAYS: usize = 10;
const STRAY_JOB: usize = DAYS * DAY - 6 * HOUR;

/// Sends the key `h0` of the stream `adaptive` a job each day, and on the last day another at the wrong time.
pub fn verify(daemon: &mut Daemon) {
    daemon.launch();
    daemon.await_ready();
    let ask = |part: &str| -> Value {
        let path = format!("/api/streams/adaptive/{part}?key=%7B%22host%22:%22h0%22%7D");
        serde_json::from_str(&daemon.get(&path).1).unwrap()
    };
    let before = ask("key");
    let first = before["observations"].as_u64().unwrap() as usize;
    let (mut maker, steps) = (Maker::new(5), (first..DAYS * DAY).step_by(6));
    let row = |step| {
        let runs = step % DAY / HOUR == 8 || (STRAY_JOB..STRAY_JOB + HOUR).contains(&step);
        let [x, y] = reading(&mut maker, 0);
        json(0, step, &format!(r#""x":{:.2},"y":{y:.2}"#, if runs { x + 90.0 } else { x }))
    };
    let observed = daemon.count("regimed_observations_total", r#""adaptive""#);
    assert_eq!(daemon.post("adaptive", String::from_iter(steps.clone().map(row))).1["refused"], 0);
    daemon.await_count("regimed_observations_total", r#""adaptive""#, observed + steps.len());

    let (after, alerts) = (ask("key"), ask("alerts"));
    assert_eq!((&after["born"], &after["observations"]), (&before["born"], &(first + steps.len()).into()));
    let is_page = |alert: &&Value| alert["status"] == "firing" && alert["severity"] == "page";
    let pages = alerts["alerts"].as_array().unwrap().iter().filter(is_page);
    let stray_row = first + (STRAY_JOB - first) / 6;
    assert_eq!(Vec::from_iter(pages.map(|page| &page["since_index"])), [stray_row], "{alerts}");
}
