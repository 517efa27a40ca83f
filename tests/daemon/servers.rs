//! Other people's programs: kcat as a client and Prometheus as the scraper.

use std::fs::File;
use std::net::TcpStream;
use std::process::{Child, Command};

use serde_json::Value;

use crate::harness::{Broker, Daemon, Rows, eventually, eventually_equals, free_port};
use crate::kafka;
use crate::support::Scratch;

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
