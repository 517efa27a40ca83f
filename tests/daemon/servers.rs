//! Other people's programs in place of the mock: tansu as the broker, kcat as a client and Prometheus as the scraper.

use std::collections::BTreeSet;
use std::fs::File;
use std::net::TcpStream;
use std::process::{Child, Command};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::{ClientConfig, Message};
use serde_json::Value;

use crate::harness::{Broker, Client, Daemon, Rows, eventually, eventually_equals, free_port};
use crate::support::Scratch;
use crate::{kafka, merge};

/// A server on a loopback port, in a folder of its own. It is killed when dropped.
pub struct Server {
    pub folder: Scratch,
    pub address: String,
    process: Option<Child>,
}

impl Server {
    pub fn new() -> Self {
        Self { folder: Scratch::new(), address: format!("127.0.0.1:{}", free_port()), process: None }
    }

    /// Runs a command line in which `ADDRESS` stands for the server's, in place of any that is running.
    pub fn start(&mut self, line: &str) {
        self.kill();
        let log = File::create(self.folder.path("log")).unwrap();
        self.process = Some(self.command(line).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        eventually(|| TcpStream::connect(&self.address).map_err(|_| self.folder.read("log")));
    }

    pub fn command(&self, line: &str) -> Command {
        let line = line.replace("ADDRESS", &self.address);
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder.path(""));
        command
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

const TANSU: &str = "tansu broker --listener-url tcp://ADDRESS --advertised-listener-url tcp://ADDRESS \
                     --storage-engine sqlite://tansu.db?maintenance_interval=2s";

fn tansu_with_topics(topics: &[(&str, i32, &str)]) -> (Server, Client) {
    let mut tansu = Server::new();
    tansu.start(TANSU);
    let admin: AdminClient<_> = ClientConfig::new().set("bootstrap.servers", &tansu.address).create().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for &(name, partitions, policy) in topics {
        let topic = NewTopic::new(name, partitions, TopicReplication::Fixed(1)).set("cleanup.policy", policy);
        runtime.block_on(admin.create_topics([&topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
    }
    let client = Client::new(&tansu.address);
    (tansu, client)
}

#[test]
#[ignore = "needs tansu"]
fn topics_are_created_and_state_outlives_compaction_and_a_broker_restart() {
    const CHANGELOG: &str = "regimed.s.changelog";
    let ((mut tansu, client), rows) = (tansu_with_topics(&[("in", 2, "delete")]), Rows { hosts: 4 });
    let send = |steps: std::ops::Range<usize>| {
        client.send_rows("in", rows, steps.clone(), |host, _| (host + steps.start / 60) % 2);
    };
    let mut daemon = Daemon::start(&(client.table_with("") + merge::STREAM));
    let out = client.tap("out");
    assert_eq!([CHANGELOG, "regimed.s.journal"].map(|topic| client.partitions(topic)), [2, 2]);
    for end in [60, 120] {
        send(end - 60..end);
        out.await_exactly(&rows.records("s", 0..end));
        daemon.stop();
        daemon.launch();
    }
    daemon.stop();

    // Compaction has run once each key is at one offset.
    eventually(|| {
        let (tap, last) = (client.tap(CHANGELOG), client.bounds(CHANGELOG, 0).end - 1);
        let first_partition = || tap.messages().into_iter().filter(|message| message.partition() == 0);
        eventually_equals(Some(last), || first_partition().map(|message| message.offset()).max());
        let keys: BTreeSet<_> = first_partition().map(|message| message.key().map(<[u8]>::to_vec)).collect();
        let offsets: BTreeSet<_> = first_partition().map(|message| message.offset()).collect();
        (keys.len() == offsets.len()).then_some(()).ok_or("not compacted".into())
    });
    daemon.launch();
    send(120..180);
    out.await_exactly(&rows.records("s", 0..180));

    tansu.kill();
    daemon.await_trouble("no broker answers");
    tansu.start(TANSU);
    send(180..240);
    out.await_exactly(&rows.records("s", 0..240));
    daemon.await_ready();
    assert!(daemon.folder.succeeds("check --config regimed.toml --connect").0.contains("compact exists"));
}

#[test]
#[ignore = "needs tansu"]
fn a_changelog_that_is_not_compacted_is_pointed_out() {
    let (_tansu, client) = tansu_with_topics(&[("in", 1, "delete"), ("regimed.s.changelog", 1, "delete")]);
    let daemon = Daemon::start(&(client.table_with("") + kafka::STREAM));
    daemon.await_log("cleanup.policy=delete");
    assert!(daemon.folder.fails("check --config regimed.toml --connect").contains("cleanup.policy=delete"));
}

#[test]
#[ignore = "needs tansu"]
fn scram_takes_the_right_password_from_a_file_and_refuses_a_wrong_one() {
    let ((mut tansu, client), rows) = (tansu_with_topics(&[("in", 1, "delete")]), Rows { hosts: 2 });
    client.send_rows("in", rows, 0..50, |_, _| 0);
    assert!(
        tansu.command("tansu user create --broker tcp://ADDRESS regimed hunter2").output().unwrap().status.success()
    );
    tansu.start(&format!("{TANSU} --authentication"));

    let login = "'security.protocol' = 'sasl_plaintext', 'sasl.mechanism' = 'SCRAM-SHA-512', \
                 'sasl.username' = 'regimed', 'sasl.password' = { file = 'password' }";
    let mut daemon = Daemon::prepare(&(client.table_with(login) + kafka::STREAM));
    let refusal = daemon.folder.write("password", "hunter3").fails("check --config regimed.toml --connect");
    assert!(refusal.to_lowercase().contains("auth") && !refusal.contains("hunter3"), "{refusal}");
    daemon.folder.write("password", "hunter2").succeeds("check --config regimed.toml --connect");
    daemon.launch();
    daemon.await_count("regimed_observations_total", "", 100);
    daemon.stop();
    assert!(!daemon.log().contains("hunter2"));

    tansu.start(TANSU);
    client.tap("out").await_exactly(&rows.records("s", 0..50));
}

#[test]
#[ignore = "needs kcat and Prometheus"]
fn rows_from_kcat_come_out_as_detect_gives_them_and_prometheus_scrapes_them() {
    let (broker, rows) = (Broker::with_partitions(4), Rows { hosts: 17 });
    let daemon = Daemon::start(&(broker.quick_table() + kafka::STREAM));
    let keyed: String = rows.each(0..250).map(|(host, _, line)| format!("h{host}|{line}\n")).collect();
    let file = daemon.folder.write("keyed", keyed).path("keyed");
    let kcat = Command::new("kcat").args(["-P", "-b", &broker.address, "-t", "in", "-K|", "-l"]).arg(file).status();
    assert!(kcat.unwrap().success());
    let out = broker.tap("out");
    out.await_exactly(&rows.records("s", 0..250));

    let mut prometheus = Server::new();
    let target = daemon.url.trim_start_matches("http://");
    let scrape = format!(
        "scrape_configs: [{{job_name: regimed, scrape_interval: 1s, static_configs: [{{targets: ['{target}']}}]}}]"
    );
    prometheus.folder.write("prometheus.yml", scrape);
    prometheus.start("prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=ADDRESS");
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let query = |query: String| {
        let request = client.get(format!("http://{}/api/v1/query", prometheus.address)).query(&[("query", query)]);
        request.send().ok()?.json::<Value>().ok()?["data"]["result"][0]["value"][1].as_str()?.parse::<f64>().ok()
    };
    for last in out.await_states(17 * 250).iter().filter(|state| state["index"] == 249) {
        for field in ["state", "sequence_log_likelihood"] {
            eventually_equals(last[field].as_f64(), || {
                query(format!("regimed_{field}{{host={}}}", last["key"]["host"]))
            });
        }
    }
    assert_eq!(query("count(regimed_log_likelihood)".into()), Some(17.0));
}
