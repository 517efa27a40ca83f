//! Order, fragments, limits and snapshots.

use jiff::SignedDuration;
use proptest::prelude::*;
use regimed::data::{Body, DropReason, Observation, Record, Stamp, Time};
use regimed::engine::{Engine, Limits, Plan, SnapshotError};
use regimed::format::{Decoder, Message, RecordWriter};

use crate::rows::{layout, seeded, show};

fn engine(options: &str, limits: Limits) -> Engine {
    Engine::new(Plan { layout: layout(options), limits, ..Plan::default() })
}

fn feed(engine: &mut Engine, message: Message, emit: &mut dyn FnMut(&Record)) {
    Decoder::new(engine.plan().decoding()).decode(message, |_, row| {
        engine.observe(row.unwrap(), emit).ok();
    });
}

/// The whole rows that the engine observes on reading `lines`.
fn observed(engine: &mut Engine, lines: &str) -> Vec<String> {
    let mut rows = Vec::new();
    feed(engine, Message { payload: lines.as_bytes(), ..Message::default() }, &mut |record| {
        if let Body::State { .. } = record.body {
            rows.push(show(&record.key.to_string(), None, record.columns, record.values).replace(" - ", ": "));
        }
    });
    rows
}

/// The seconds of the rows that are kept, when each row's value is its time.
fn kept(seconds: impl IntoIterator<Item = i64>) -> Vec<i64> {
    let (mut engine, columns) = (Engine::new(Plan::default()), ["x".to_owned()]);
    let is_kept = |&second: &i64| {
        let (stamp, values) = (Stamp::Stated(Time(second * Time::SECOND)), [second as f64]);
        engine.observe(&Observation { stamp, ..Observation::new(&columns, &values) }, &mut |_| ()).is_ok()
    };
    seconds.into_iter().filter(is_kept).collect()
}

#[test]
fn a_key_keeps_its_learning_when_its_columns_are_named_or_reordered() {
    let mut engine = engine("key = ['k']", Limits::default());
    observed(&mut engine, "{\"k\":\"a\",\"x\":1,\"y\":2}\n{\"k\":\"b\",\"x\":1}");
    let plan = |columns| Plan { layout: layout(&format!("key = ['k']\ncolumns = {columns}")), ..Plan::default() };
    assert!(!engine.replan(plan("['x', 'y']")));
    assert!(engine.replan(plan("['y', 'x']")));
    let row = r#"{"k":"a","y":4,"x":3}"#.as_bytes();
    let mut seen = Vec::new();
    feed(&mut engine, Message { payload: row, ..Message::default() }, &mut |record| {
        seen.push((record.index, record.columns.join(" "), record.values.to_vec()));
    });
    assert_eq!((seen, engine.keys().len()), (vec![(1, "x y".to_owned(), vec![3.0, 4.0])], 1));
}

const FUTURE: i64 = 4_000_000_000;

#[test]
fn late_rows_and_repeats_are_dropped_and_counted() {
    let mut engine = engine("", Limits::default());
    let rows = [10, 30, 20, 30].map(|second| format!(r#"{{"ts":{second},"x":{second}}}"#)).concat();
    assert_eq!(observed(&mut engine, &rows), [": x=10", ": x=30"]);
    let dropped = &engine.totals().dropped;
    assert_eq!((dropped.get(DropReason::Late), dropped.get(DropReason::Repeat)), (1, 1));
}

#[test]
fn a_replay_is_dropped_whole_even_across_an_outage() {
    let rows = || (0..100).chain(90_000..90_100);
    assert_eq!(kept(rows().chain(rows()).chain([500])), rows().collect::<Vec<_>>());
}

#[test]
fn equal_times_do_not_prove_a_repeat() {
    let rows = [1, 2, 3, 4, 2].map(|x| format!(r#"{{"ts":5,"x":{x}}}"#)).concat();
    assert_eq!(observed(&mut engine("", Limits::default()), &rows), [": x=1", ": x=2", ": x=3", ": x=4"]);
}

#[test]
fn the_time_of_a_message_proves_nothing() {
    let mut engine = engine("", Limits::default());
    for time in [5, 5, 4] {
        feed(&mut engine, Message { payload: br#"{"x":1}"#, key: None, time: Some(Time(time)) }, &mut |_| ());
    }
    assert_eq!(engine.totals().observations, 3);
}

#[test]
fn a_row_from_the_future_makes_no_other_late() {
    for rows in
        [[FUTURE, 10, 20, 30, 40], [10, FUTURE, 20, 30, 40], [10, 20, 300, 30, 40], [10, FUTURE, 20, FUTURE, 30]]
    {
        assert_eq!(kept(rows), rows);
    }
    assert_eq!(kept([10, 20, FUTURE, 15, 30, 25]), [10, 20, FUTURE, 30]);
    assert_eq!(kept([10, 20, FUTURE, FUTURE, 30]), [10, 20, FUTURE, 30]);
}

#[test]
fn a_key_recovers_when_its_clock_is_put_right() {
    let kept = kept((0..50).chain(FUTURE..FUTURE + 50).chain(100..200));
    assert!(kept.ends_with(&(115..200).collect::<Vec<_>>()), "{kept:?}");
}

#[test]
fn fragments_merge_and_wait_no_longer_than_they_must() {
    let mut engine = engine("", Limits::default());
    assert_eq!(observed(&mut engine, "m a=1 10\nm b=2 10\nm a=1 10"), [""; 0]);
    assert_eq!(observed(&mut engine, "m b=4 20"), ["name=m: a=1 b=2"]);
    assert_eq!(observed(&mut engine, "m a=3,c=9 20"), ["name=m: a=3 b=4"]);
    assert_eq!(
        observed(&mut engine, "m a=5 30\nm a=6 30\nm a=7,b=8 40"),
        ["name=m: a=5 b=NaN", "name=m: a=6 b=NaN", "name=m: a=7 b=8"]
    );
    assert_eq!((engine.totals().dropped.get(DropReason::Repeat), engine.totals().ignored_values), (1, 1));
}

#[test]
fn named_columns_need_no_second_row_and_fix_the_order() {
    let mut engine = engine(r#"key = ["h"]; columns = ["up", "load"]"#, Limits::default());
    let sample = |name, value| {
        format!(r#"{{"name":"{name}","labels":{{"__name__":"{name}","h":"a"}},"value":"{value}","timestamp":9}}"#)
    };
    assert_eq!(observed(&mut engine, &(sample("load", "1e101") + &sample("up", "1"))), ["h=a: up=1 load=NaN"]);
}

#[test]
fn keys_whose_labels_run_together_stay_apart() {
    let mut engine = engine(r#"key = ["a", "b"]"#, Limits::default());
    observed(&mut engine, r#"{"a":"ab","b":"c","x":1} {"a":"a","b":"bc","x":1}"#);
    assert_eq!(engine.keys().len(), 2);
}

#[test]
fn at_the_limit_only_an_idle_key_makes_room() {
    let mut engine = engine(
        r#"key = ["k"]"#,
        Limits { keys: 2, columns: 1, idle: SignedDuration::from_secs(100), ..Limits::default() },
    );
    let mut send =
        |key: &str, second: i64| observed(&mut engine, &format!(r#"{{"k":"{key}","ts":{second},"x":1}}"#)).len();
    assert_eq!([send("a", 0), send("b", 1), send("c", 2), send("c", FUTURE), send("a", 3)], [1, 1, 0, 0, 1]);
    assert_eq!([send("a", 101), send("c", 102), send("b", 103)], [1, 1, 0]);
    assert!(observed(&mut engine, r#"{"k":"wide","ts":900,"x":1,"y":1}"#).is_empty());
    assert_eq!(engine.keys().map(|(key, _)| key.to_string()).collect::<Vec<_>>(), ["k=a", "k=c"]);
    let totals = engine.totals();
    assert_eq!(
        (totals.evicted, totals.dropped.get(DropReason::KeyLimit), totals.dropped.get(DropReason::ColumnLimit)),
        (1, 3, 1)
    );
}

#[test]
fn many_columns_are_found_in_any_order() {
    let line = |order: &mut dyn Iterator<Item = usize>| {
        format!("{{{}}}", order.map(|at| format!(r#""x{at}":{at}"#)).collect::<Vec<_>>().join(","))
    };
    let mut engine = engine("", Limits::default());
    let first = observed(&mut engine, &line(&mut (0..40)));
    assert_eq!(observed(&mut engine, &line(&mut (0..41).rev())), first);
    assert_eq!(engine.totals().ignored_values, 1);
}

fn snapshot(engine: &Engine) -> Vec<u8> {
    let mut bytes = Vec::new();
    engine.snapshot(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_snapshot_that_is_cut_short_or_from_a_later_release_is_refused() {
    let mut engine = engine("", Limits::default());
    observed(&mut engine, r#"{"x":1}"#);
    let mut bytes = snapshot(&engine);
    assert!((0..bytes.len()).all(|length| Engine::restore(Plan::default(), &bytes[..length]).is_err()));
    bytes[4] = 99;
    assert!(matches!(Engine::restore(Plan::default(), &bytes[..]), Err(SnapshotError::UnknownFormat(99))));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_restored_engine_carries_on_exactly(
        rows in prop::collection::vec((0..5, 0..2, -3..8_i64, 0.0..1.0), 1..800),
        every in 1..200_usize,
    ) {
        let limits = Limits { keys: 4, idle: SignedDuration::from_secs(20), ..Limits::default() };
        let (mut steady, mut restored) = (engine("", limits.clone()), engine("", limits));
        let (mut second, mut writer) = (1000, RecordWriter::default());
        for (at, (key, field, step, noise)) in rows.into_iter().enumerate() {
            second += step.max(0);
            let line = format!("m,k={key} f{field}={} {}", noise + (at / 300) as f64 * 9.0, second + step.min(0));
            if at % every == 0 {
                restored = Engine::restore(steady.plan().clone(), &snapshot(&restored)[..]).unwrap();
            }
            let [expected, found] = [&mut steady, &mut restored].map(|engine| {
                let (message, mut text) = (Message { payload: line.as_bytes(), ..Message::default() }, Vec::new());
                feed(engine, message, &mut |record| writer.write(record, &mut text));
                text
            });
            prop_assert_eq!(expected, found);
        }
        prop_assert_eq!(snapshot(&steady), snapshot(&restored));
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    /// The keys are wide, so that a snapshot has several pieces, and idle soon, so that they are evicted meanwhile.
    #[test]
    fn a_snapshot_in_pieces_is_of_its_first_moment(
        keys in prop::collection::vec(0..60_usize, 400),
        rows_a_piece in 0..60_usize,
        starts_afresh: bool,
    ) {
        let limits = Limits { keys: 40, idle: SignedDuration::from_secs(30), ..Limits::default() };
        let (mut engine, columns) = (engine("", limits), (0..12).map(|at| format!("x{at}")).collect::<Vec<_>>());
        let mut rows = (0..).zip(keys.iter().cycle());
        let mut observe = |engine: &mut Engine, count: usize| {
            for (second, key) in rows.by_ref().take(count) {
                let (key, values) = (&format!(r#"{{"k":"{key}"}}"#), [(second as f64).sin(); 12]);
                let stamp = Stamp::Stated(Time(second * Time::SECOND));
                engine.observe(&Observation { key, stamp, ..Observation::new(&columns, &values) }, &mut |_| ()).ok();
            }
        };
        observe(&mut engine, 400);
        let (expected, mut found, mut piece, mut pieces) = (snapshot(&engine), regimed_engine::stored::header(), Vec::new(), 0);
        engine.begin_snapshot(&mut found);
        while { observe(&mut engine, rows_a_piece); engine.continue_snapshot(&mut piece) } {
            found.extend_from_slice(&piece);
            pieces += 1;
            if starts_afresh && pieces == 2 {
                let keeps_keys = engine.replan(Plan { layout: layout("columns = ['x0']"), ..Plan::default() });
                prop_assert!(!keeps_keys);
            }
        }
        prop_assert!(pieces > 2 && engine.totals().evicted > 0 && found == expected);
        prop_assert_eq!(engine.snapshot_backlog(), 0);
    }
}
