//! Topics whose series are spread over partitions.

use crate::harness::{Broker, Daemon, Rows, detect};

pub const STREAM: &str = "
[[stream]]
name = 's'
source = { kind = 'kafka', topic = 'in', format = 'json' }
key = ['host']
publish = { states = 'out', changes = 'out', alerts = 'out' }
";

#[test]
fn scattered_rows_come_out_in_order_from_a_backlog_and_live_and_across_a_restart() {
    let (broker, rows) = (Broker::with_partitions(4), Rows { hosts: 10 });
    broker.send_rows("in", rows, 0..300, |host, step| (host + step * step / 3) % 4);
    let (mut daemon, out) = (Daemon::start(&(broker.quick_table() + STREAM)), broker.tap("out"));
    out.await_exactly(&rows.records("s", 0..300));
    daemon.await_log("runs merged");

    for step in 300..400 {
        broker.send_rows("in", rows, step..step + 1, |host, step| (host + step) % 4);
    }
    daemon.stop();
    daemon.launch();
    out.await_exactly(&rows.records("s", 0..400));
    assert_eq!(daemon.count("regimed_dropped_total", ""), 0);
}

#[test]
fn a_backlog_written_one_series_after_another_loses_nothing() {
    let (broker, rows) = (Broker::with_partitions(3), Rows { hosts: 5 });
    for (host, step) in (0..5).flat_map(|host| (0..400).map(move |step| (host, step))) {
        broker.queue("in", step % 3, None, Some(rows.line(host, step).as_bytes()));
    }
    broker.flush();
    let _daemon = Daemon::start(&(broker.quick_table() + STREAM));
    broker.tap("out").await_exactly(&rows.records("s", 0..400));
}

#[test]
fn a_row_from_the_future_or_a_bad_message_holds_up_no_partition() {
    let (broker, rows) = (Broker::with_partitions(2), Rows { hosts: 3 });
    let future = r#"{"host":"wrong clock","ts":4000000000,"x":1}"#;
    broker.send([future, "{"]);
    broker.send_rows("in", rows, 0..200, |_, step| step % 2);
    let daemon = Daemon::start(&(broker.quick_table() + STREAM));
    broker.tap("out").await_exactly(&detect("--key host --stream s", &(rows.text(0..200) + future)));
    assert_eq!(daemon.count("regimed_dropped_total", ""), 1);
}
