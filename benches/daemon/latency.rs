//! The time from a row's making to its record's arrival at a consumer, for the keys of one output partition.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rdkafka::Message;

use crate::contender::{Contender, consumer};
use crate::feed::write_row;
use crate::harness::eventually_equals;
use crate::{cpu_seconds, setting};

/// The mock searches all of a partition's batches at each fetch. With more partitions, that is what would be measured.
const PARTITIONS: usize = 4;

pub fn beside_copy_loop() {
    let (rate, keys) = (setting("RATE", 250_000), setting("KEYS", 10_000));
    println!("{rate} messages a second for {keys} keys");
    measure(&Contender::daemon(PARTITIONS, true), rate, keys);
    measure(&Contender::rust_loop(PARTITIONS), rate, keys);
}

fn measure(contender: &Contender, rate: usize, keys: usize) {
    let (consumer, done) = (consumer(&contender.broker.address, "out", 1, 1), AtomicBool::new(false));
    let mut row = Vec::new();
    let mut send = |number: usize, now: Timestamp| {
        row.clear();
        write_row(&mut row, number, keys, now.as_nanosecond() as u64);
        contender.send(number % keys, number % keys, &row);
    };
    // The first row of each key waits for all the clients to connect, and is not timed.
    (0..keys).for_each(|number| send(number, Timestamp::now()));
    contender.broker.flush();
    eventually_equals(keys, || contender.written());
    let untimed = contender.broker.bounds("out", 0).end;
    while consumer.poll(None).unwrap().unwrap().offset() + 1 < untimed {}

    // Long enough for every key to be checkpointed.
    let (total, cpu_at_start) = ((25 * rate).max(250 * keys), cpu_seconds(contender.pid()));
    let mut delays = std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut delays = Vec::new();
            while !done.load(Ordering::Relaxed) {
                let Some(Ok(record)) = consumer.poll(Duration::from_millis(100)) else { continue };
                let made = time_in(record.payload_view::<str>().unwrap().unwrap());
                delays.push(Timestamp::now().duration_since(made).as_secs_f64() * 1e3);
            }
            delays
        });
        let (started, mut sent) = (Instant::now(), keys);
        while sent < total {
            let (due, now) = (keys + (started.elapsed().as_secs_f64() * rate as f64) as usize, Timestamp::now());
            (sent..due).for_each(|number| send(number, now));
            sent = due;
            contender.broker.serve();
            std::thread::sleep(Duration::from_millis(1));
        }
        done.store(true, Ordering::Relaxed);
        reader.join().unwrap()
    });
    delays.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|percent| delays[delays.len() * percent / 100]);
    let cost = (cpu_seconds(contender.pid()) - cpu_at_start) * 1e6 / (total - keys) as f64;
    let (name, remark) = (contender.name, contender.remark());
    println!("  {name}: median {median:.1} ms, p99 {p99:.1} ms, {cost:.2} µs a message{remark}");
}

/// The daemon writes it as RFC 3339, and the copy loop in nanoseconds.
fn time_in(record: &str) -> Timestamp {
    let time = record.split_once(r#""ts":"#).unwrap().1.split_once(',').unwrap().0;
    time.trim_matches('"').parse().unwrap_or_else(|_| Timestamp::from_nanosecond(time.parse().unwrap()).unwrap())
}
