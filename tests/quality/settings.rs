//! Each detector setting does what its help says.

use serde_json::json;

use crate::series::{Dice, changes, detect, each, stays};
use crate::support::Scratch;

fn levels(dice: &mut Dice, regime: f64) -> Vec<f64> {
    vec![100.0 + 8.0 * regime + dice.normal()]
}

#[test]
fn sensitivity_trades_quiet_for_speed() {
    let blip = |row: usize| f64::from((400..406).contains(&row) || (800..812).contains(&row) || row >= 1400);
    let rows = stays(&[0], 1500, |dice, _| levels(dice, blip(dice.row)));
    let first = |flags| changes("x", &rows, flags)[0]["since_index"].clone();
    assert_eq!(["--sensitivity high", "", "--sensitivity low"].map(first), [400, 800, 1400]);
}

#[test]
fn min_stay_makes_one_regime_of_a_slow_alternation() {
    let rows = stays(&[0, 1].repeat(20), 50, levels);
    assert_eq!(changes("x", &rows, "").len(), 39);
    let changes = changes("x", &rows, "--min-stay 128");
    assert!(changes.iter().all(|change| change["index"].as_u64().unwrap() < 700), "{changes:?}");
}

#[test]
fn min_change_hides_small_moves() {
    let rows = stays(&[0, 1, 0, 5, 0], 200, levels);
    assert_eq!(each(&changes("x", &rows, ""), "since_index"), json!([200, 400, 600, 800]));
    assert_eq!(each(&changes("x", &rows, "--min-change 0.2"), "since_index"), json!([600, 800]));
}

#[test]
fn a_window_follows_kinds_of_motion_and_still_speaks_at_every_row() {
    let rows = stays(&[0, 1, 0, 1], 1500, |dice, regime| {
        vec![(1.0 + 2.0 * regime) * dice.accumulate(0.3).sin() + 0.1 * dice.normal()]
    });
    assert_eq!(detect("arm", &rows, "--window 60 --emit states").len(), rows.len());
    let changes = changes("arm", &rows, "--window 60");
    assert_eq!(each(&changes, "to"), json!([1, 0, 1]));
    for (change, truth) in changes.iter().zip([1500, 3000, 4500]) {
        assert!(change["since_index"].as_u64().unwrap().abs_diff(truth) <= 40, "{change}");
        assert!(change["summary"].as_str().unwrap().starts_with("the spread of arm"), "{change}");
    }
}

#[test]
fn counters_are_found_or_named() {
    let rows = stays(&[0, 0, 1], 300, |dice, regime| {
        vec![{
            let sent = dice.count(50.0 + 100.0 * regime);
            dice.accumulate(sent) % 20_000.0
        }]
    });
    for flags in ["", "--counters sent"] {
        let changes = changes("sent", &rows, flags);
        assert_eq!(each(&changes, "since_index"), json!([600]));
        assert!(changes[0]["summary"].as_str().unwrap().starts_with("the rate of sent rose"));
    }
    assert!(!each(&changes("sent", &rows, "--counters"), "summary").to_string().contains("rate"));
}

#[test]
fn a_gauge_that_only_rose_at_first_is_read_as_a_gauge() {
    let rows =
        stays(&[0, 0, 1], 300, |dice, regime| vec![dice.row.min(40) as f64 * 10.0 + 9.0 * regime + dice.normal()]);
    let change = changes("heap", &rows, "").pop().unwrap();
    assert_eq!(change["since_index"], 600);
    assert!((change["columns"]["heap"]["mean"][0].as_f64().unwrap() - 400.0).abs() < 1.0, "{change}");
}

#[test]
fn a_key_learns_for_a_day_unless_told_otherwise() {
    let rows =
        stays(&[0, 1, 2], 200, |dice, regime| [vec![1.7e9 + 300.0 * dice.row as f64], levels(dice, regime)].concat());
    let learning = |flags| each(&changes("timestamp,x", &rows, flags), "learning");
    assert_eq!(learning(""), json!([true, false]));
    assert_eq!(learning("--learn-for 1h"), json!([false, false]));
    assert_eq!(learning("--learn-for 7d"), json!([true, true]));
}

#[test]
fn hindsight_puts_each_change_where_it_began() {
    // Longer than a block of the smoother, with a change on the seam.
    let rows = stays(&[0, 2, 1, 2].repeat(9), 512, levels);
    let changes = changes("x", &rows, "--hindsight");
    assert_eq!(each(&changes, "index"), json!((1..36).map(|stay| 512 * stay).collect::<Vec<_>>()));
    assert_eq!(each(&changes, "since_index"), each(&changes, "index"));
    assert_eq!(each(&changes, "to"), json!([0, 1, 2, 1].repeat(9)[1..]));
}

#[test]
fn senseless_settings_are_refused_by_name() {
    let scratch = Scratch::new();
    scratch.write("data.csv", "x\n1\n2\n");
    for (flags, name) in
        [("--window 2", "`window`"), ("--min-stay 0", "`min_stay`"), ("--min-change nan", "`min_change`")]
    {
        assert!(scratch.fails(&format!("detect data.csv {flags}")).contains(name));
    }
}
