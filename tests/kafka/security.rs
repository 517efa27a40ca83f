//! TLS, SCRAM and ACLs.

use crate::cluster::PASSWORD;
use crate::fixture::{Fixture, SPLIT};
use crate::harness::{Daemon, Rows, eventually};

const ROWS: Rows = Rows { hosts: 2 };
const CHECK: &str = "check --config regimed.toml --connect";
const OWN_CA: &str = "'ssl.ca.location' = 'ca.pem'";

/// A daemon that logs in as `user` over TLS, with the password and the CA in its folder.
fn prepare(kafka: &Fixture, user: &str, client: &str) -> Daemon {
    let login = format!(
        "'security.protocol' = 'sasl_ssl', 'sasl.mechanism' = 'SCRAM-SHA-512', 'sasl.username' = '{user}', \
         'sasl.password' = {{ file = 'password' }}, {client}"
    );
    let daemon = Daemon::prepare(&kafka.config(&login, SPLIT).replace(&kafka.address, &kafka.cluster.secure_address));
    daemon.folder.write("password", PASSWORD).write("ca.pem", kafka.cluster.folder.read("ca.pem"));
    daemon
}

#[test]
#[ignore = "needs Apache Kafka"]
fn scram_over_tls_takes_the_right_password_from_a_file_and_refuses_a_wrong_one() {
    let kafka = Fixture::new("scram", 1);
    let mut daemon = prepare(&kafka, "admin", OWN_CA);
    let refusal = daemon.folder.write("password", "hunter3").fails(CHECK);
    assert!(refusal.to_lowercase().contains("auth") && !refusal.contains("hunter3"), "{refusal}");
    daemon.folder.write("password", PASSWORD).succeeds(CHECK);
    daemon.launch();
    kafka.feed(ROWS, 0..50, 1);
    kafka.tap(&kafka.out).await_exactly(&ROWS.records("s", 0..50));
    daemon.stop();
    assert!(!daemon.log().contains(PASSWORD));
}

#[test]
#[ignore = "needs Apache Kafka"]
fn with_no_setting_the_systems_bundle_is_trusted_and_nothing_else() {
    let kafka = Fixture::new("bundle", 1);
    let daemon = prepare(&kafka, "admin", "debug = 'security'");
    let check = |environment: &[(&str, &str)]| {
        let mut check = daemon.folder.command(CHECK);
        check.env_remove("SSL_CERT_FILE").env_remove("SSL_CERT_DIR").env("RUST_LOG", "debug");
        let output = check.envs(environment.iter().copied()).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let (passes, log) = check(&[]);
    assert!(!passes && log.contains("certificate verify failed"), "{log}");
    assert!(log.contains("Loading CA certificate(s) from file /etc/"), "{log}");
    // This is the usual way to put another file in the bundle's place.
    let (passes, log) = check(&[("SSL_CERT_FILE", "ca.pem")]);
    assert!(passes, "{log}");
}

#[test]
#[ignore = "needs Apache Kafka"]
fn each_missing_acl_is_named_and_those_in_the_manual_are_enough() {
    let kafka = Fixture::new("acl", 1);
    kafka.create(&kafka.changelog, 1, &[("cleanup.policy", "compact")]);
    let allow = |what: &str| kafka.cluster.tool("AclCommand", &format!("--add --allow-principal User:limited {what}"));
    let mut daemon = prepare(&kafka, "limited", OWN_CA);
    let await_refusal = |daemon: &Daemon, cause: &str| {
        eventually(|| Some(daemon.folder.fails(CHECK)).filter(|refusal| !refusal.contains(cause)).map_or(Ok(()), Err));
    };
    await_refusal(&daemon, "cannot use topic acl.in: TopicAuthorizationFailed");
    allow("--operation Read --topic acl.in --topic acl.s.changelog");
    await_refusal(&daemon, "no ACL allows Read on group acl");
    allow("--operation Write --topic acl.out");
    daemon.launch();
    daemon.await_trouble("no ACL allows Read on group acl");
    daemon.stop();
    allow("--operation Read --group acl");
    await_refusal(&daemon, "no ACL allows Write on topic acl.s.changelog");
    allow("--operation Write --operation DescribeConfigs --topic acl.s.changelog");

    daemon.launch();
    kafka.feed(ROWS, 0..50, 1);
    kafka.tap(&kafka.out).await_exactly(&ROWS.records("s", 0..50));
    daemon.await_ready();
    daemon.folder.succeeds(CHECK);
}
