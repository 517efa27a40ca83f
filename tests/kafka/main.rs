//! The daemon on Apache Kafka. `.ci/suites/kafka` installs it, and names the folder of its jars in `KAFKA_LIBS`.

#[path = "../daemon/harness/mod.rs"]
mod harness;
#[path = "../support/mod.rs"]
mod support;

mod changelog;
mod cluster;
mod faults;
mod fixture;
mod group;
mod replicas;
mod security;
mod source;
