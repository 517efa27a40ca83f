//! The HTTP source, the metrics page and who may use them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::Daemon;
use crate::local::STREAM;
use crate::support::Scratch;

const ROW: &str = r#"{"host":"a","x":1}"#;
const OBSERVATIONS: &str = "/streams/s/observations";

fn status(daemon: &Daemon, method: &str, path: &str, headers: &[(&str, &str)]) -> u16 {
    let request =
        headers.iter().fold(daemon.request(method, path), |request, &(name, value)| request.header(name, value));
    let request = if method == "POST" { request.body(ROW) } else { request };
    request.send().unwrap().status().as_u16()
}

#[test]
fn the_reply_counts_lines_and_gives_reasons() {
    let daemon = Daemon::start(&format!("{STREAM}limits = {{ message_bytes = 200 }}"));
    let (code, reply) = daemon.post("s", format!("{ROW}\n{{!\n{{\"x\":2}}\n{ROW}\n"));
    assert_eq!((code, &reply["accepted"], &reply["refused"]), (200, &json!(2), &json!(2)));
    assert_eq!(reply["reasons"], json!({ "malformed": 1, "no_key": 1 }));
    assert_eq!(reply["errors"][1], json!({ "line": 3, "reason": "no_key", "detail": "no key field `host`" }));

    assert_eq!(daemon.post("s", "cpu,host=b x=1 1700000000000000000").1["accepted"], 1);
    assert_eq!(daemon.post("s", "{").0, 400);
    assert_eq!(daemon.post("s", ROW.repeat(20)).0, 413);
    assert_eq!(daemon.post("other", ROW).0, 404);
    assert_eq!(daemon.count("regimed_dropped_total", ""), 4);
}

#[test]
fn other_sites_can_neither_write_nor_rebind() {
    let daemon = Daemon::start(STREAM);
    for header in [("origin", "http://other.example"), ("origin", "null"), ("sec-fetch-site", "cross-site")] {
        assert_eq!(status(&daemon, "POST", OBSERVATIONS, &[header]), 403, "{header:?}");
    }
    assert_eq!(status(&daemon, "POST", OBSERVATIONS, &[("origin", &daemon.url)]), 200);
    assert_eq!(status(&daemon, "GET", "/metrics", &[("host", "other.example:9753")]), 403);
    assert_eq!(status(&daemon, "GET", "/metrics", &[("host", "localhost:9753")]), 200);
    daemon.await_count("regimed_observations_total", "", 1);
}

#[test]
fn with_a_token_only_the_health_checks_are_open() {
    let config = format!("token = {{ file = 'token' }}\n{STREAM}");
    let mut daemon = Daemon::prepare(&config);
    daemon.folder.write("token", "s3cret\n");
    daemon.launch();
    daemon.await_ready();
    assert_eq!(daemon.get("/healthz").0, 200);
    for (method, path) in [("GET", "/metrics"), ("GET", "/"), ("GET", "/api/streams/s/keys"), ("POST", OBSERVATIONS)] {
        assert_eq!(status(&daemon, method, path, &[]), 401, "{path}");
        assert_eq!(status(&daemon, method, path, &[("authorization", "Bearer s3cre")]), 401, "{path}");
    }
    assert_eq!(status(&daemon, "POST", OBSERVATIONS, &[("authorization", "Bearer s3cret")]), 200);
    assert_eq!(daemon.request("GET", "/metrics").basic_auth("anyone", Some("s3cret")).send().unwrap().status(), 200);

    daemon.folder.write("token", "rotated");
    daemon.reload(&config);
    assert_eq!(status(&daemon, "GET", "/metrics", &[("authorization", "Bearer s3cret")]), 401);
    assert_eq!(status(&daemon, "GET", "/metrics", &[("authorization", "Bearer rotated")]), 200);
    assert!(!daemon.log().contains("s3cret") && !daemon.log().contains("rotated"));
}

#[test]
fn keys_stay_text_and_stay_apart_in_labels() {
    let daemon = Daemon::start(&STREAM.replace("['host']", "['a.b', 'job']"));
    for (first, second) in [("ab", "c"), ("a", "bc"), ("\"} 1\n", "\\")] {
        daemon.post("s", json!({ "a.b": first, "job": second, "x": 1 }).to_string());
    }
    daemon.await_count("regimed_observations_total", "", 3);
    let page = daemon.get("/metrics").1;
    let states: Vec<_> = page.lines().filter_map(|line| line.strip_prefix(r#"regimed_state{stream="s","#)).collect();
    assert_eq!(
        states,
        [r#"a_b="ab",key_job="c"} 0"#, r#"a_b="a",key_job="bc"} 0"#, r#"a_b="\"} 1\n",key_job="\\"} 0"#]
    );
}

#[test]
fn a_sender_with_a_wrong_clock_takes_no_other_key_off_the_metrics_page() {
    let (daemon, now) = (Daemon::start(STREAM), jiff::Timestamp::now().as_second());
    let rows = [("right", now), ("wrong-1", now + 100_000_000), ("wrong-2", now + 100_000_000)];
    daemon.post("s", rows.map(|(host, ts)| format!(r#"{{"host":"{host}","ts":{ts},"x":1}}"#)).join("\n"));
    daemon.await_count("regimed_observations_total", "", 3);
    assert_eq!(daemon.metrics("regimed_state", "host=").len(), 3);
}

#[test]
fn idle_keys_leave_the_metrics_page() {
    let daemon = Daemon::start(&format!("{STREAM}limits = {{ idle = '1m' }}"));
    for (host, second) in [("old", 0), ("new", 100), ("other", 101)] {
        daemon.post("s", json!({ "host": host, "ts": 1_700_000_000 + second, "x": 1 }).to_string());
    }
    daemon.await_count("regimed_observations_total", "", 3);
    assert_eq!(["old", "new"].map(|host| daemon.metrics("regimed_state", host).len()), [0, 1]);
}

#[test]
fn one_wrong_clock_neither_hides_nor_evicts_other_keys() {
    let daemon = Daemon::start(&format!("{STREAM}limits = {{ keys = 2 }}"));
    let send = |host: &str, second: u64| daemon.post("s", json!({ "host": host, "ts": second, "x": 1 }).to_string());
    send("right", 1_700_000_000);
    for second in 0..3 {
        send("ahead", 2_000_000_000 + second);
    }
    daemon.await_count("regimed_observations_total", "", 4);
    assert_eq!(daemon.metrics("regimed_state", "right").len(), 1);
    send("right", 1_700_000_001);
    for second in 0..3 {
        send("newcomer", 2_000_000_000 + second);
    }
    daemon.await_count("regimed_dropped_total", "key_limit", 3);
    assert_eq!(daemon.metrics("regimed_state", "right").len(), 1);
}

#[test]
fn run_needs_no_configuration_and_can_log_json() {
    let scratch = Scratch::new();
    let mut run = scratch.command("run --listen 127.0.0.1:0 --log-format json");
    run.env_remove("STATE_DIRECTORY").env("XDG_STATE_HOME", scratch.path("home")).stderr(Stdio::piped());
    let mut process = run.spawn().unwrap();
    let mut log = BufReader::new(process.stderr.take().unwrap()).lines();
    let url = log.find_map(|line| {
        let line: serde_json::Value = serde_json::from_str(&line.ok()?).ok()?;
        Some(line["message"].as_str()?.strip_prefix("POST rows to ")?.to_owned())
    });
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let reply = client.post(url.unwrap_or_default()).body(ROW).send();
    kill_process(Pid::from_child(&process), Signal::TERM).unwrap();
    assert!(process.wait().unwrap().success());
    assert_eq!(reply.unwrap().status(), 200);
    assert!(scratch.path("home/regimed/streams/default/journal.redb").exists());
}
