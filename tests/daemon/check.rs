//! `regimed check`, and what a configuration may say.

use crate::harness::Broker;
use crate::support::Scratch;
use crate::{kafka, local, merge};

const KAFKA: &str = "[kafka]\nbrokers = '127.0.0.1:1'\n";

fn report(config: &str, flags: &str) -> String {
    Scratch::new().write("regimed.toml", config).succeeds(&format!("check --config regimed.toml {flags}")).0
}

fn refusal(config: &str, flags: &str) -> String {
    let scratch = Scratch::new();
    let output = scratch
        .write("regimed.toml", config)
        .command(&format!("check --config regimed.toml {flags}"))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(78), "{config}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_example_is_valid() {
    assert!(report(include_str!("../../config/regimed.toml"), "").contains("is valid"));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    assert_eq!(report(&format!("\u{feff}{}", local::STREAM.replace('\n', "\r\n")), ""), report(local::STREAM, ""));
}

#[test]
fn a_path_may_start_at_home() {
    let home = std::env::home_dir().unwrap();
    assert!(
        report(&format!("state_dir = '~/x'\n{}", local::STREAM), "")
            .contains(&format!("in {}", home.join("x").display()))
    );
}

#[test]
fn mistakes_are_named_with_their_line() {
    let stream = local::STREAM;
    let cases = [
        (format!("lisen = 1\n{stream}"), "line 1: unknown field `lisen`, expected one of `listen`"),
        (format!("{stream}detector = {{ sensitivty = 'low' }}"), "line 6: unknown field `sensitivty`"),
        (
            "[[stream]]\nname = 's'\n[stream.source]\nkind = 'kafka'\ntopik = 'in'".into(),
            "line 5: unknown field `topik`",
        ),
        (stream.replace("http", "mqtt"), "line 4: unknown variant `mqtt`"),
        (stream.replace("kind = 'http'", ""), "line 4: `source` needs a `kind`"),
        (stream.replace("'s'", "'../s'"), "`name` is \"../s\""),
        (format!("{stream}detector = {{ model = 'absent.json' }}"), "absent.json"),
        (format!("{stream}limits = {{ keys = 0 }}"), "must be above 0"),
        (format!("{stream}columns = ['x', 'x']"), "`columns` names `x` twice"),
        (format!("{stream}columns = ['x']\ndetector = {{ counters = ['y'] }}"), "`counters` names `y`"),
        (format!("{stream}columns = ['x']\ndetector = {{ page_on.y.above = 1 }}"), "`page_on` names `y`"),
        (format!("{stream}detector = {{ timezone = 'Berlin' }}"), "`timezone` is \"Berlin\""),
        (stream.replace("'http'", "'http', format = 'influx'") + "time = 'at'", "`time` does not apply"),
        (format!("{stream}{stream}"), "two streams are named s"),
        (format!("listen = '0.0.0.0:9753'\n{stream}"), "`token` must be set"),
        (format!("token = {{ file = 'absent' }}\n{stream}"), "line 1: cannot read"),
        (kafka::STREAM.into(), "there must be a [kafka] table"),
        (KAFKA.to_owned() + &kafka::STREAM.replace("'out'", "'in'"), "it would publish to the topic it reads"),
        (stream.replace("['host']", "'host'"), "`key`: invalid type: string \"host\", expected a list in [brackets]"),
        (stream.replace("[[stream]]", "[stream]"), "[[stream]], in double brackets"),
        (format!("{stream}limits = {{ message_bytes = '1 MiB' }}"), "`message_bytes`: invalid type"),
        (format!("{KAFKA}client.security.protocol = 'pigeon'\n{stream}"), "setting \"security.protocol\""),
        (format!("{KAFKA}client.sasl.mechanism = 'OAUTHBEARER'\n{stream}"), "the tokens that OAUTHBEARER needs"),
        (String::new(), "there is no [[stream]]"),
    ];
    for (config, expected) in cases {
        let message = refusal(&config, "");
        assert!(message.contains("regimed.toml: ") && message.contains(expected), "{message}");
    }
}

#[test]
fn errors_never_show_a_secret() {
    let misspelt = format!("{KAFKA}client = {{ 'sasl.pasword' = 'hunter2' }}\n{}", kafka::STREAM);
    for (config, expected) in
        [("token = 'hunter2", "line 1"), ("tokn = 'hunter2'", "tokn"), (&misspelt, "sasl.pasword")]
    {
        let message = refusal(config, "");
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn secrets_come_from_the_credentials_directory_and_tls_with_scram_is_built_in() {
    let client = "client = { 'security.protocol' = 'sasl_ssl', 'sasl.mechanism' = 'SCRAM-SHA-512', \
                  'sasl.username' = 'regimed', 'sasl.password' = { file = 'password' } }";
    let scratch = Scratch::new();
    scratch.write("regimed.toml", [KAFKA, client, kafka::STREAM].concat()).write("credentials/password", "hunter2");
    assert!(scratch.fails("check --config regimed.toml").contains("password"));
    let mut check = scratch.command("check --config regimed.toml");
    assert!(check.env("CREDENTIALS_DIRECTORY", scratch.path("credentials")).output().unwrap().status.success());
}

#[test]
fn it_says_which_way_each_stream_runs_and_why() {
    let by_message_key = merge::STREAM.replace("key = ['host']", "");
    let cases = [
        (local::STREAM, "on a local journal"),
        (kafka::STREAM, "split by partition, since `partitioned = true`"),
        (&by_message_key, "split by partition, since the series key is the message key"),
        (merge::STREAM, "merged through a journal topic, since rows with the same `key`"),
        (&by_message_key.replace("'json'", "'influx'"), "merged through a journal topic, since a metric's rows"),
    ];
    for (stream, expected) in cases {
        assert!(report(&format!("{KAFKA}{stream}"), "").contains(expected), "{stream}");
    }
}

#[test]
fn connect_looks_at_the_topics() {
    let broker = Broker::with_topics(&[("in", 1)]);
    let config = broker.table() + merge::STREAM;
    let found = report(&config, "--connect");
    assert!(found.contains("since the topic has one partition"), "{found}");
    assert!(found.contains("topic regimed.s.changelog with cleanup.policy=compact is missing"), "{found}");
    assert!(refusal(&config.replace("'in'", "'typo'"), "--connect").contains("topic typo does not exist"));
    broker.mock.broker_down(1).unwrap();
    assert!(refusal(&config, "--connect").contains("no broker answers"));
}
