//! No sender keeps another out, or takes more memory and disk than is stated.

use std::io::{Read, Write};
use std::net::TcpStream;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::harness::{Broker, Daemon, Rows};
use crate::local::STREAM;

fn connect(daemon: &Daemon) -> TcpStream {
    TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap()
}

/// Sends so many bytes of a chunked body, and no more.
fn stalled_upload(daemon: &Daemon, bytes: usize) -> TcpStream {
    let mut socket = connect(daemon);
    let head = "POST /streams/s/observations HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n";
    write!(socket, "{head}{bytes:x}\r\n{}\r\n", "\n".repeat(bytes)).unwrap();
    socket
}

#[test]
fn stalled_uploads_give_way_to_other_senders() {
    let (daemon, rows) = (Daemon::start(STREAM), Rows { hosts: 100 });
    let mut large: Vec<_> = (0..4).map(|_| stalled_upload(&daemon, 70_000)).collect();
    let _small: Vec<_> = (0..20).map(|_| stalled_upload(&daemon, 10)).collect();
    assert_eq!(daemon.post("s", rows.text(0..1)).0, 200);
    assert_eq!(daemon.post("s", rows.text(1..100)).0, 200);
    // They hold all the room between them, so one at least has to go.
    let reply = |socket: &mut TcpStream| {
        let mut text = String::new();
        socket.set_read_timeout(Some(std::time::Duration::from_secs(3))).unwrap();
        _ = socket.read_to_string(&mut text);
        text
    };
    assert!(large.iter_mut().any(|socket| reply(socket).contains("too slowly while others waited")));
}

#[test]
fn the_oldest_idle_connections_make_room_for_new_ones() {
    let daemon = Daemon::start(STREAM);
    let mut idle: Vec<_> = (0..520).map(|_| connect(&daemon)).collect();
    let mut newest = connect(&daemon);
    newest.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(newest).unwrap().ends_with("ok\n"));
    idle[0].set_nonblocking(true).unwrap();
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn compressed_bodies_stay_within_the_memory_that_check_prints_and_the_limit_of_the_journal() {
    // With no broker the journal cannot be emptied.
    let broker = Broker::with_partitions(1);
    broker.mock.broker_down(1).unwrap();
    let limits = "publish = { states = 'out' }\nlimits = { keys = 10, journal_bytes = 150_000_000 }";
    let daemon = Daemon::start(&[&broker.table(), STREAM, limits].concat());
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all("{\"host\":\"a\",\"x\":1}\n".repeat(750_000).as_bytes()).unwrap();
    let body = gzip.finish().unwrap();

    let statuses: Vec<_> = std::thread::scope(|scope| {
        let posts: Vec<_> = (0..16).map(|_| scope.spawn(|| daemon.post("s", body.clone()).0)).collect();
        posts.into_iter().map(|post| post.join().unwrap()).collect()
    });
    assert!(statuses.contains(&200) && statuses.contains(&503), "{statuses:?}");
    assert!(daemon.folder.path("state/streams/s/journal.redb").metadata().unwrap().len() <= 300_000_000);
    assert!(daemon.memory("VmHWM") < daemon.stated_memory());
}

#[test]
fn a_row_of_too_many_columns_is_refused_in_the_reply() {
    let daemon = Daemon::start(STREAM);
    let row = |width| {
        format!("{{\"host\":\"{width}\"{}}}\n", (0..width).map(|at| format!(",\"c{at}\":1")).collect::<String>())
    };
    let reply = daemon.post("s", row(256) + &row(257)).1;
    assert_eq!((&reply["accepted"], &reply["reasons"]), (&json!(1), &json!({ "column_limit": 1 })));
    assert_eq!(reply["errors"][0]["detail"], "the row has 257 columns, and `limits.columns` is 256");
}
