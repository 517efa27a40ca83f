//! TLS, SCRAM and ACLs.

use crate::cluster::PASSWORD;
use crate::fixture::{Fixture, SPLIT};
use crate::harness::{Daemon, Rows};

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
