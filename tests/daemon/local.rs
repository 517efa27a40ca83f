//! The journal and the checkpoints on the local disk.

use std::fs;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::harness::{Broker, Daemon, Rows, eventually, eventually_equals};

pub const STREAM: &str = "
[[stream]]
name = 's'
source = { kind = 'http' }
key = ['host']
";
const PUBLISH: &str = "publish = { states = 'out', changes = 'out', alerts = 'out' }\n";

#[test]
fn no_acknowledged_row_is_lost_over_a_hundred_kills() {
    let (broker, rows) = (Broker::with_topics(&[("out", 16)]), Rows { hosts: 2 });
    // A small journal makes checkpoints frequent, so that kills strike those too.
    let mut daemon =
        Daemon::prepare(&[&broker.table(), STREAM, PUBLISH, "limits = { journal_bytes = 30000 }"].concat());
    let (out, mut random, mut acknowledged) = (broker.tap("out"), SmallRng::seed_from_u64(1), 0);
    for _ in 0..100 {
        daemon.launch();
        let (pid, lifetime) = (daemon.pid(), Duration::from_millis(random.random_range(0..160)));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(lifetime);
                rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
            });
            // An unanswered step is sent again. If it was stored after all, its rows are dropped as repeats.
            let post = |step| daemon.request("POST", "/streams/s/observations").body(rows.text(step..step + 1)).send();
            while post(acknowledged).is_ok_and(|reply| reply.status() == 200) {
                acknowledged += 1;
            }
        });
        daemon.await_killed();
    }
    daemon.launch();
    eventually_equals(200, || daemon.post("s", rows.text(acknowledged..acknowledged + 1)).0);
    out.await_exactly(&rows.records("s", 0..acknowledged + 1));
    println!("{} rows were acknowledged", acknowledged * rows.hosts);
}

#[test]
fn requests_at_once_are_all_kept() {
    let (mut daemon, rows) = (Daemon::start(STREAM), Rows { hosts: 16 });
    std::thread::scope(|scope| {
        for host in 0..16 {
            let daemon = &daemon;
            scope.spawn(move || (0..20).for_each(|step| assert_eq!(daemon.post("s", rows.line(host, step)).0, 200)));
        }
    });
    daemon.await_count("regimed_observations_total", "", 320);
    let likelihoods = daemon.metrics("regimed_sequence_log_likelihood", "");
    daemon.kill();
    daemon.launch();
    eventually_equals(likelihoods, || daemon.metrics("regimed_sequence_log_likelihood", ""));
}

#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_takes_no_more_gives_503_until_it_does() {
    use rustix::process::{Resource, Rlimit, prlimit};
    let (broker, rows) = (Broker::with_partitions(4), Rows { hosts: 20 });
    let daemon = Daemon::start(&[&broker.table(), STREAM, PUBLISH].concat());
    daemon.await_ready();
    let limit_files =
        |current| prlimit(Some(daemon.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    let post = |batch: usize| daemon.post("s", rows.text(batch * 20..(batch + 1) * 20)).0;

    limit_files(Some(100_000));
    let (refused, status) = (0..100).map(|batch| (batch, post(batch))).find(|&(_, status)| status != 200).unwrap();
    assert_eq!((status, daemon.get("/healthz").0), (503, 200));
    limit_files(None);
    eventually_equals(200, || post(refused));
    broker.tap("out").await_exactly(&rows.records("s", 0..(refused + 1) * 20));
    daemon.await_ready();
}

#[test]
fn a_full_journal_gives_503_until_its_records_can_be_delivered() {
    let (broker, rows) = (Broker::with_partitions(1), Rows { hosts: 10 });
    broker.mock.broker_down(1).unwrap();
    let daemon = Daemon::start(&[&broker.table(), STREAM, PUBLISH, "limits = { journal_bytes = 10000 }"].concat());
    let post = |step| daemon.post("s", rows.text(step..step + 1));
    let refused = (0..100).find(|&step| post(step).0 != 200).unwrap();
    assert!(matches!(post(refused), (503, reply) if reply["error"].as_str().unwrap().contains("journal is full")));

    broker.mock.broker_up(1).unwrap();
    eventually_equals(200, || post(refused).0);
    broker.tap("out").await_exactly(&rows.records("s", 0..refused + 1));
}

#[test]
fn checkpoints_that_cannot_be_completed_do_not_pile_up() {
    let (broker, rows) = (Broker::with_partitions(1), Rows { hosts: 500 });
    broker.mock.broker_down(1).unwrap();
    let table = broker.table_with("'message.timeout.ms' = 1000");
    let daemon = Daemon::start(&[&table, STREAM, PUBLISH, "limits = { journal_bytes = 10000 }"].concat());
    assert_eq!(daemon.post("s", rows.text(0..5)).0, 200);
    let size_after = |restores: usize| {
        eventually_equals(true, || daemon.log().matches("restored").count() >= restores);
        daemon.folder.path("state/streams/s/checkpoints.redb").metadata().unwrap().len()
    };
    let (early, late) = (size_after(1), size_after(4));
    assert!(late < early + 500_000, "{early} bytes, and then {late}");
}

#[test]
fn a_damaged_or_missing_checkpoint_is_reported_and_never_wiped() {
    let (mut daemon, rows) = (Daemon::start(STREAM), Rows { hosts: 5 });
    daemon.post("s", rows.text(0..50));
    daemon.await_count("regimed_observations_total", "", 250);
    daemon.stop();

    let path = daemon.folder.path("state/streams/s/checkpoints.redb");
    let sound = fs::read(&path).unwrap();
    let mut damaged = sound.clone();
    for at in memchr::memmem::find_iter(&sound, br#"{"host":"h3"}"#) {
        damaged[at] ^= 1;
    }
    fs::write(&path, &damaged).unwrap();
    daemon.launch();
    daemon.await_trouble("checkpoints.redb");
    daemon.stop();
    assert!(fs::read(&path).unwrap() == damaged);

    fs::remove_file(&path).unwrap();
    daemon.launch();
    daemon.await_trouble("a checkpoint that is gone");
    daemon.stop();

    fs::write(&path, sound).unwrap();
    daemon.launch();
    daemon.await_count("regimed_keys", "{", 5);
}

#[test]
fn a_second_daemon_on_one_state_directory_is_refused() {
    let daemon = Daemon::start(STREAM);
    assert!(daemon.folder.fails("run --config regimed.toml").contains("in use by another regimed"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_million_one_off_keys_stay_within_the_memory_that_check_prints() {
    let daemon = Daemon::start(&format!("{STREAM}limits = {{ keys = 20000, exported_keys = 100, idle = '1h' }}"));

    // Ten rows a second fill the table well before its first keys have been idle for an hour.
    for batch in 0..50 {
        let row = |key| format!("{{\"host\":\"{key}\",\"ts\":{},\"x\":1}}\n", 1_700_000_000 + key / 10);
        assert_eq!(daemon.post("s", (batch * 20_000..(batch + 1) * 20_000).map(row).collect::<String>()).0, 200);
    }
    let (observed, refused) = eventually(|| {
        let counts =
            (daemon.count("regimed_observations_total", ""), daemon.count("regimed_dropped_total", "key_limit"));
        (counts.0 + counts.1 == 1_000_000).then_some(counts).ok_or(format!("{counts:?}"))
    });
    assert!(refused > 0 && observed > 20_000);
    assert_eq!(daemon.count("regimed_evicted_keys_total", ""), observed - 20_000);
    assert_eq!((daemon.count("regimed_keys", ""), daemon.metrics("regimed_state", "").len()), (20_000, 100));
    assert!(daemon.memory("VmHWM") < daemon.stated_memory());
}
