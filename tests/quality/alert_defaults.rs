//! With no settings, alerts page for what is wrong and for nothing else.

use std::ops::Range;

use regimed::data::Stamp;

use crate::alert_series::{DAY, HOUR, MINUTE, Series, WEEK, during, every, local, span, steady, time, traffic};
use crate::series::Dice;

const SEEDS: Range<u64> = 0..4;

/// What a job adds from 02:00 to 02:40.
fn nightly_job(second: i64) -> f64 {
    if span(0, 2, 40).contains(&(second % DAY)) { 900.0 } else { 0.0 }
}

/// Traffic with a job each night and another on Thursday evenings.
fn ordinary(dice: &mut Dice, second: i64) -> f64 {
    let weekly_job = if span(3, 21, 90).contains(&(second % WEEK)) { 1500.0 } else { 0.0 };
    traffic(dice, second) + nightly_job(second) + weekly_job
}

#[test]
fn ordinary_weeks_and_a_change_of_the_clocks_page_nobody() {
    for seed in SEEDS {
        let series = Series::days(seed, "requests", 30, |dice, second| ordinary(dice, local(second)));
        series.alerts("").after(WEEK).assert_no_page();
    }
}

#[test]
fn an_outage_pages_soon_and_ends_soon_each_time_that_it_comes() {
    let outages = [span(15, 14, 60), span(15, 19, 45), span(17, 14, 60), span(19, 5, 180)];
    for seed in SEEDS {
        let share = |second| outages.iter().map(|outage| during(outage, second, 0.05)).product::<f64>();
        let alerts =
            Series::days(seed, "requests", 20, |dice, second| ordinary(dice, second) * share(second)).alerts("");
        for outage in &outages {
            assert_eq!(alerts.assert_pages_for(outage, 15 * MINUTE).alert.since, Some(time(outage.start)), "{alerts}");
            assert_eq!(alerts.within(outage.end..outage.end + HOUR + 1).kinds(), ["recovered"], "{alerts}");
        }
        assert_eq!(alerts.after(WEEK).pages().len(), outages.len(), "{alerts}");
    }
}

#[test]
fn a_weekly_job_of_twenty_minutes_is_known_from_its_first_run() {
    for step in [15, MINUTE, 5 * MINUTE] {
        let job = span(2, 14, 20).start + 7 * MINUTE..span(2, 14, 20).end + 7 * MINUTE;
        let draw = |dice: &mut Dice, second| [steady(dice) + 160.0 * during(&job, second % WEEK, 2.0) - 160.0];
        Series::at(8, ["cpu"], every(step, 0..17 * DAY), draw).alerts("").after(WEEK).assert_no_page();
    }
}

#[test]
fn an_outage_ends_although_the_day_has_moved_on() {
    let outage = span(15, 14, 9 * 60);
    for seed in SEEDS {
        let draw = |dice: &mut Dice, second| traffic(dice, second) * during(&outage, second, 0.05);
        let alerts = Series::days(seed, "requests", 17, draw).alerts("");
        alerts.assert_pages_for(&outage, 15 * MINUTE);
        assert_eq!(alerts.after(outage.end).kinds(), ["recovered"], "{alerts}");
        assert_eq!(alerts.after(outage.end + HOUR).kinds(), [""; 0], "{alerts}");
    }
}

#[test]
fn small_troubles_at_one_time_of_day_do_not_excuse_a_huge_one() {
    let days = [(9, 2.0), (10, 2.0), (11, 40.0), (12, 40.0)].map(|(day, factor)| (span(day, 9, 60), factor));
    let series = Series::days(9, "queue", 13, |dice, second| {
        steady(dice) * days.iter().map(|(at, factor)| during(at, second, *factor)).product::<f64>()
    });
    let alerts = series.alerts("");
    days.iter().for_each(|(at, _)| drop(alerts.assert_pages_for(at, 15 * MINUTE)));
}

#[test]
fn a_blip_of_two_minutes_only_warns() {
    let blip = span(2, 10, 2);
    for step in [10, MINUTE] {
        let draw = |dice: &mut Dice, second| [steady(dice) * during(&blip, second, 8.0)];
        let alerts = Series::at(1, ["latency_ms"], every(step, 0..blip.end + 2 * HOUR), draw).alerts("");
        assert_eq!(alerts.kinds(), ["warning", "recovered"], "{alerts}");
    }
}

#[test]
fn a_missing_job_pages() {
    let night = span(16, 2, 40);
    for seed in SEEDS {
        let draw = |dice: &mut Dice, second| traffic(dice, second) + nightly_job(second) * during(&night, second, 0.0);
        let alerts = Series::days(seed, "requests", 19, draw).alerts("").after(WEEK);
        // It may just be late, as it is when the clocks go back.
        let pages = alerts.pages();
        assert!(pages.len() == 1 && span(16, 2, 150).contains(&pages[0].second), "{alerts}");
    }
}

#[test]
fn a_lasting_step_is_the_new_normal_after_a_day() {
    let step = span(15, 11, 0).start..i64::MAX - HOUR;
    for seed in SEEDS {
        let flat = Series::days(seed, "latency_ms", 25, |dice, second| steady(dice) * during(&step, second, 2.0));
        let daily =
            Series::days(seed, "requests", 25, |dice, second| traffic(dice, second) * during(&step, second, 2.0));
        for alerts in [flat, daily].map(|series| series.alerts("").after(WEEK)) {
            alerts.assert_pages_for(&step, 15 * MINUTE);
            assert_eq!(alerts.within(step.start + HOUR..step.start + DAY).kinds(), [""; 0], "{alerts}");
            assert_eq!(
                alerts.within(step.start + DAY..step.start + DAY + 3 * HOUR).kinds(),
                ["new_normal"],
                "{alerts}"
            );
        }
    }
}

#[test]
fn a_new_nightly_job_stops_paging_after_three_nights() {
    for seed in SEEDS {
        let draw = |dice: &mut Dice, second| traffic(dice, second) + nightly_job(second) * f64::from(second > 15 * DAY);
        let alerts = Series::days(seed, "requests", 28, draw).alerts("").after(WEEK);
        let nights: Vec<_> = alerts.pages().iter().map(|page| page.second / DAY).collect();
        assert_eq!(nights, [15, 16, 17], "{alerts}");
    }
}

#[test]
fn the_first_weekend_only_warns_but_an_outage_in_it_pages() {
    let outage = span(5, 15, 60);
    for seed in SEEDS {
        let alerts = Series::days(seed, "requests", 14, traffic).alerts("");
        alerts.assert_only_warns();
        assert_eq!(alerts.after(WEEK + DAY).kinds(), [""; 0], "{alerts}");
        let draw = |dice: &mut Dice, second| traffic(dice, second) * during(&outage, second, 0.0);
        Series::days(seed, "requests", 6, draw).alerts("").assert_pages_for(&outage, 15 * MINUTE);
    }
}

#[test]
fn a_worker_may_go_on_taking_batches_at_random_times() {
    // About one batch a day, and about four.
    for (seed, chance) in SEEDS.flat_map(|seed| [(seed, 0.004), (seed, 0.016)]) {
        let mut busy_until = 0;
        let series = Series::days(seed, "cpu", 21, |dice, second| {
            if dice.hit(chance) > 0.0 {
                busy_until = second + (30 + 10 * dice.count(3.0) as i64) * MINUTE;
            }
            if second < busy_until { 80.0 + 3.0 * dice.normal() } else { 5.0 + 0.5 * dice.normal() }
        });
        series.alerts("").after(WEEK).assert_no_page();
    }
}

#[test]
fn a_habit_is_forgotten_after_two_weeks_without_it() {
    let batches = [span(1, 3, 60), span(2, 9, 60), span(3, 15, 60), span(4, 21, 60), span(10, 12, 60), span(26, 6, 60)];
    let series = Series::days(3, "cpu", 27, |dice, second| {
        steady(dice) + if batches.iter().any(|batch| batch.contains(&second)) { 50.0 } else { 0.0 }
    });
    let alerts = series.alerts("").after(WEEK);
    assert_eq!(alerts.pages().iter().map(|page| page.second / DAY).collect::<Vec<_>>(), [26], "{alerts}");
}

#[test]
fn incidents_in_the_first_week_do_not_excuse_a_later_outage() {
    let (incidents, outage) = ([1, 2, 3, 4].map(|day| span(day, 5 * day, 120)), span(9, 12, 360));
    for seed in SEEDS {
        let series = Series::at(seed, ["queue", "requests"], every(MINUTE, 0..outage.end), |dice, second| {
            let factor: f64 =
                incidents.iter().zip([3.0, 0.3, 6.0, 12.0]).map(|(at, by)| during(at, second, by)).product();
            [steady(dice) * factor, steady(dice) * during(&outage, second, 0.0)]
        });
        let alerts = series.alerts("");
        assert_eq!(alerts.after(WEEK).kinds(), ["warning", "page"], "{alerts}");
    }
}

#[test]
fn a_summary_names_the_columns_that_moved_much_up_to_three() {
    let (columns, trouble) = (["cpu", "disk", "queue", "sockets", "threads"], span(3, 9, 60));
    for moved in 1..=columns.len() {
        let series = Series::at(2, columns, every(5 * MINUTE, 0..4 * DAY), |dice, second| {
            std::array::from_fn(|at| steady(dice) * during(&trouble, second, if at < moved { 5.0 } else { 1.0 }))
        });
        let alert = series.alerts("").assert_pages_for(&trouble, 15 * MINUTE).alert;
        let named: Vec<_> = columns.iter().filter(|&name| alert.summary.contains(name)).collect();
        assert!(named.len() == moved.min(3) && named.iter().all(|name| columns[..moved].contains(name)), "{alert:?}");
        assert_eq!(alert.columns.len(), moved, "{alert:?}");
        for column in &alert.columns {
            assert!((column.value - 200.0).abs() < 25.0 && (column.expected - 40.0).abs() < 3.0, "{alert:?}");
        }
    }
}

#[test]
fn rows_may_be_ten_seconds_or_an_hour_apart() {
    let outage = span(15, 13, 240);
    for step in [10, HOUR] {
        let draw = |dice: &mut Dice, second| [traffic(dice, second) * during(&outage, second, 0.05)];
        let alerts = Series::at(3, ["requests"], every(step, 0..16 * DAY), draw).alerts("");
        alerts.assert_pages_for(&outage, step.max(15 * MINUTE));
        assert_eq!(alerts.pages().len(), 1, "{alerts}");
        assert_eq!(alerts.within(outage.end..outage.end + HOUR.max(3 * step)).kinds(), ["recovered"], "{alerts}");
    }
}

#[test]
fn noise_pages_nobody_even_with_no_time_to_learn() {
    for seed in 0..100 {
        let series = Series::at(seed, ["queue"], every(MINUTE, 0..6 * HOUR), |dice, _| [steady(dice)]);
        series.alerts("learn_for = '0s'").assert_no_page();
    }
}

#[test]
fn quick_rows_show_a_recovery_sooner() {
    let outage = 2000..2400;
    let series = Series::at(1, ["requests"], 0..3000, |dice, second| [steady(dice) * during(&outage, second, 0.0)]);
    assert_eq!(series.alerts("learn_for = '10m'").kinds(), ["warning", "page", "recovered"]);
}

#[test]
fn a_weekly_job_is_known_although_the_first_row_came_with_it() {
    for start in (0..90).step_by(10).map(|minutes| minutes * MINUTE) {
        let draw = |dice: &mut Dice, second| steady(dice) * during(&(start..start + HOUR), second % WEEK, 5.0);
        Series::days(2, "cpu", 15, draw).alerts("").after(2 * WEEK).assert_no_page();
    }
}

#[test]
fn each_huge_burst_alerts() {
    // Rows without times count as minutes.
    let bursts = [2000, 2700, 3100, 4300, 4800, 5900].map(|row| row * MINUTE..(row + 10) * MINUTE);
    let mut series = Series::at(4, ["queue"], every(MINUTE, 0..6500 * MINUTE), |dice, second| {
        [steady(dice) * bursts.iter().map(|burst| during(burst, second, 4000.0)).product::<f64>()]
    });
    let timed = series.alerts("");
    series.rows.iter_mut().for_each(|row| row.0 = Stamp::Unknown);
    for alerts in [timed, series.alerts("")] {
        for burst in &bursts {
            assert!(alerts.within(burst.clone()).kinds().contains(&"warning"), "{alerts}");
        }
    }
}

#[test]
fn a_backfill_that_begins_coarse_is_silent_and_prepares_for_the_first_live_rows() {
    let live = span(16, 15, 0).start;
    let run = |seed, step, outage: &Range<i64>| {
        let seconds = every(5 * MINUTE, live - 2 * WEEK..live - DAY).chain(every(step, live - DAY..live + 4 * DAY));
        let draw = |dice: &mut Dice, second| [ordinary(dice, second) * during(outage, second, 0.05)];
        let mut series = Series::at(seed, ["requests"], seconds, draw);
        for (stamp, _) in &mut series.rows {
            *stamp = stamp.time().filter(|&at| at < time(live)).map_or(*stamp, Stamp::Backfilled);
        }
        series.alerts("")
    };
    for (seed, step) in [(0, MINUTE), (1, MINUTE), (2, 15)] {
        let outage = live..live + HOUR;
        let alerts = run(seed, step, &outage);
        alerts.assert_pages_for(&outage, 15 * MINUTE);
        assert!((live..=live + step).contains(&alerts.0[0].second) && alerts.pages().len() == 1, "{alerts}");
        run(seed, step, &span(12, 9, 60)).assert_no_page();
    }
}
