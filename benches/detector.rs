//! What the adaptive detector and the alerts cost a row and a key: `cargo bench --bench detector`.

#[path = "support/clock.rs"]
mod clock;
#[allow(dead_code, reason = "only the generated rows are needed")]
#[path = "../tests/quality/series.rs"]
mod series;
#[path = "../tests/support/mod.rs"]
mod support;

use regimed::data::{Stamp, Time};
use regimed::regime::{Detector, Settings, Workspace};
use series::{Dice, names};

const ROWS: usize = 200_000;
const KEYS: usize = 2000;
/// Seconds between rows: for timing, and for filling the calendar of each key that is weighed.
const STEP: i64 = 60;
const COARSE_STEP: i64 = 480;
const ROWS_A_KEY: usize = 3000;

fn main() {
    println!("columns  regimes  ns a row  KiB a key");
    // Kept to the end, so that no case reuses the memory of another.
    let (mut keys, mut inputs) = (Vec::new(), Vec::new());
    for (columns, regimes) in [(1, 1), (1, 2), (1, 3), (1, 5), (8, 3), (64, 3)] {
        let mut dice = Dice::new(1);
        let path = if regimes > 1 { dice.path(regimes, ROWS / columns) } else { vec![0; ROWS] };
        let rows = dice.rows(&path, |dice, regime| (0..columns).map(|_| 5.0 * regime + dice.normal()).collect());
        let mut workspace = Workspace::default();
        let time = |_| {
            let start = clock::cpu_seconds();
            follow(&rows, STEP, &mut workspace);
            clock::cpu_seconds() - start
        };
        let nanoseconds = 1e9 * (0..5).map(time).fold(f64::MAX, f64::min) / rows.len() as f64;

        let (count, before) = (KEYS / columns, resident_kib());
        keys.extend((0..count).map(|_| Box::new(follow(&rows[..ROWS_A_KEY], COARSE_STEP, &mut workspace))));
        println!("{columns:7}  {regimes:7}  {nanoseconds:8.0}  {:9.1}", (resident_kib() - before) / count as f64);
        inputs.push(rows);
    }
}

fn follow(rows: &[Vec<f64>], step: i64, workspace: &mut Workspace) -> Detector {
    let (settings, columns) = (Settings::default(), names(rows));
    let mut detector = Detector::new(&settings, &columns);
    for (index, row) in (0..).zip(rows) {
        let stamp = Stamp::Stated(Time(index * step * Time::SECOND));
        std::hint::black_box(detector.observe(&settings, &columns, stamp, row, workspace));
    }
    detector
}

fn resident_kib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this benchmark needs Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).expect("the status has a resident size");
    line.trim_end_matches("kB").trim().parse().expect("the size is a number")
}
