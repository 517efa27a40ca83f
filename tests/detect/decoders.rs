//! The message formats.

use std::collections::BTreeMap;

use proptest::prelude::*;
use regimed::data::{Key, KeyBuilder, Observation, ObservationBuffer, Stamp, Time, symbol};
use regimed::format::{Decoder, Layout, Message};
use serde_json::json;

use crate::rows::{decode, gzip, layout, read_file, seeded, show};

#[test]
fn json_is_flattened_and_text_is_ignored() {
    let row = r#"{"note":"x","ts":"2024-03-01T01:00:00+01:00","cpu":{"user":1.5,"idle":null},"up":true,"g":[1,2]}"#;
    assert_eq!(decode(&layout(""), row), ["{} 2024-03-01T00:00:00Z cpu.user=1.5 cpu.idle=NaN g.0=1 g.1=2"]);
}

#[test]
fn named_fields_may_be_nested_strings_or_flags() {
    let layout = layout(r#"key = ["m.id"]; time = "m.at"; columns = ["up", "load"]"#);
    let rows = r#"{"m":{"id":7,"at":60},"up":true,"load":"0.5","other":1}
                  {"m":{"at":60},"up":true}
                  {"m":{"id":7},"up":true}
                  {"m":{"id":7,"at":60},"other":1}"#;
    let expected = [
        r#"{"m.id":"7"} 1970-01-01T00:01:00Z up=1 load=0.5"#,
        "line 2: no_key",
        "line 3: bad_time",
        "line 4: no_values",
    ];
    assert_eq!(decode(&layout, rows), expected);
}

#[test]
fn a_message_may_hold_rows_in_any_arrangement() {
    let arrangements = [
        "{\"x\":1}\r\n\r\n{\"x\":2}\n",
        "[{\"x\":1},{\"x\":2}]",
        "\u{feff}{\"x\":1}{\"x\":2}",
        "[\n {\n  \"x\": 1\n },\n {\"x\": 2}\n]",
    ];
    for text in arrangements {
        for bytes in [text.as_bytes().to_vec(), gzip(text)] {
            assert_eq!(decode(&layout(""), &bytes), ["{} - x=1", "{} - x=2"], "{text}");
            assert_eq!(read_file(&layout(""), &bytes).unwrap(), ["{} - x=1", "{} - x=2"], "{text}");
        }
    }
}

#[test]
fn a_bad_row_costs_only_its_line() {
    let json = b"{\"x\":1}\n\xff\n{\"x\":\n{\"x\":2}\n5\n{\"x\":NaN}\n{\"x\":\"cut";
    let expected = [
        "{} - x=1",
        "line 2: not_utf8",
        "line 3: malformed",
        "{} - x=2",
        "line 5: malformed",
        "{} - x=NaN",
        "line 7: malformed",
    ];
    assert_eq!(decode(&layout(""), json), expected);
    let influx = b"m x=1\nm x=2\xff\nm\n# note\nm x=oops\nm s=\"open\nm x=3";
    let [one, three] = [1, 3].map(|x| format!(r#"{{"name":"m"}} - x={x}"#));
    let expected = [&one, "line 2: not_utf8", "line 3: malformed", "line 5: malformed", "line 6: malformed", &three];
    assert_eq!(decode(&layout(""), influx), expected);
    assert_eq!(decode(&layout(""), " \n"), ["line 1: empty"]);
}

#[test]
fn times_are_exact_in_every_unit() {
    let time = |layout: &Layout, text: &str| decode(layout, format!(r#"{{"ts":{text},"x":0}}"#)).remove(0);
    for text in ["1700000000", "1700000000000", "1700000000000000", "1700000000000000000", "1.7e9", "\"1700000000\""] {
        assert_eq!(time(&layout(""), text), "{} 2023-11-14T22:13:20Z x=0");
    }
    for text in ["1700000000123456789", "1700000000.123456789", "\"2023-11-14 22:13:20.123456789\""] {
        assert_eq!(time(&layout(""), text), "{} 2023-11-14T22:13:20.123456789Z x=0");
    }
    assert_eq!(time(&layout(r#"time_unit = "ms""#), "1500"), "{} 1970-01-01T00:00:01.5Z x=0");
    for (unit, implausible) in [("ms", "1700000000"), ("s", "1700000000000"), ("s", "\"soon\"")] {
        assert_eq!(time(&layout(&format!("time_unit = {unit:?}")), implausible), "line 1: bad_time");
    }
}

#[test]
fn the_message_lends_its_key_and_time() {
    let mut seen = Vec::new();
    for key in [&b"pump \"1\""[..], b"\xfe", b"\xff"] {
        let message = Message { payload: br#"{"x":1}"#, key: Some(key), time: Some(Time(5)) };
        Decoder::new(layout("")).decode(message, |_, row| {
            assert_eq!(row.as_ref().unwrap().stamp, Stamp::Received(Time(5)));
            seen.push(Key::from_json(row.unwrap().key).to_string());
        });
    }
    assert_eq!(seen, ["key=pump \"1\"", "key=\\xfe", "key=\\xff"]);
}

#[test]
fn line_protocol_has_types_escapes_and_line_feeds_in_strings() {
    let line = "disk\\ io,path=C:\\a\\,b,name=sda reads=3i,free=4u,ok=true,note=\"a\n\\\"b\\\"\",\
                busy\\=x=-1.5e1 1700000000000000001\r\n";
    let key = r#"{"name":"disk io","name_tag":"sda","path":"C:\\a,b"}"#;
    assert_eq!(decode(&layout(""), line), [format!("{key} 2023-11-14T22:13:20.000000001Z reads=3 free=4 busy=x=-15")]);
}

#[test]
fn measurements_select_and_qualify() {
    let lines = "mem,host=a used=1\nswap,host=a used=2\ncpu,host=a idle=3";
    let joined = layout(r#"key = ["host"]; measurements = ["mem", "swap"]"#);
    let expected = [r#"{"host":"a"} - mem.used=1"#, r#"{"host":"a"} - swap.used=2"#, "line 3: unselected"];
    assert_eq!(decode(&joined, lines), expected);
    let named = layout(r#"key = ["host"]; columns = ["swap.used", "idle"]"#);
    assert_eq!(decode(&named, lines)[1..], [r#"{"host":"a"} - swap.used=2"#, r#"{"host":"a"} - idle=3"#]);
}

#[test]
fn symbols_are_read_in_every_format() {
    let layout = Layout { symbols: vec!["event".into()], ..layout(r#"key = ["k"]; columns = ["event"]"#) };
    for file in [r#"{"k":"a","event":"login"}"#, r#"m,k=a event="login""#, "m,k=a,event=login n=1", "k,event\na,login"]
    {
        assert_eq!(read_file(&layout, file).unwrap(), [format!(r#"{{"k":"a"}} - event={}"#, symbol("login"))]);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let fields: BTreeMap<_, _> = (0..2000).map(|field| (field.to_string(), field)).collect();
    for (payload, reason) in [
        (r#"{"a":"#.repeat(100_000).into_bytes(), "too_large"),
        (format!(r#"{{"a":{}"#, "[".repeat(100_000)).into_bytes(), "too_large"),
        (json!({"x": 1, "note": "a".repeat(2 << 20)}).to_string().into_bytes(), "too_large"),
        (format!("m,tag={} x=1", "a".repeat(5000)).into_bytes(), "too_large"),
        (gzip(vec![b' '; 1 << 20]).repeat(1000), "too_large"),
        (json!(fields).to_string().into_bytes(), "column_limit"),
    ] {
        assert_eq!(decode(&layout(""), payload), [format!("line 1: {reason}")]);
    }
    let endless = format!(r#"{{"x":"{}"#, "a".repeat(20 << 20));
    assert!(read_file(&layout(""), endless).unwrap_err().to_string().contains("over the limit"));
}

#[test]
fn a_long_file_reads_as_its_rows_do_in_one_message() {
    let each = |row: fn(usize) -> String, separator| (0..30_000).map(row).collect::<Vec<_>>().join(separator);
    let object = |at| format!(r#"{{"x":{at},"note":"}}\"],"}}"#);
    for file in
        [each(object, "\n"), format!("[{}]", each(object, ",")), each(|at| format!("m s=\"a\nb\",x={at}"), "\n")]
    {
        let rows = read_file(&layout(""), &file).unwrap();
        assert!(rows.len() == 30_000 && rows == decode(&layout(""), &file), "{}", &file[..30]);
    }
}

/// One metric, to be written in each format and read back.
#[derive(Clone, Debug)]
struct Metric {
    name: String,
    tags: BTreeMap<String, String>,
    fields: BTreeMap<String, f64>,
    time: i64,
}

impl Metric {
    fn shown(&self, named: bool) -> String {
        let name = named.then_some(("name", self.name.as_str()));
        let tags = self.tags.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let (columns, values): (Vec<_>, Vec<_>) = self.fields.clone().into_iter().unzip();
        show(KeyBuilder::default().build(name.into_iter().chain(tags)), Some(Time(self.time)), &columns, &values)
    }
}

fn metric() -> impl Strategy<Value = Metric> {
    let text = |first: &str| prop::string::string_regex(&format!("{first}[a-c ,=\"é日{{]{{0,6}}")).unwrap();
    let tags = prop::collection::btree_map(text("T"), text("v"), 0..4);
    let fields = prop::collection::btree_map(text("F"), prop::num::f64::NORMAL | prop::num::f64::ZERO, 1..5);
    (text("m"), tags, fields, 10_i64.pow(18)..i64::MAX).prop_map(|(name, tags, fields, time)| Metric {
        name,
        tags,
        fields,
        time,
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn plain_json_round_trips(metric in metric()) {
        let mut row = json!(metric.fields);
        row["time"] = json!(metric.time);
        metric.tags.iter().for_each(|(name, value)| row[name] = json!(value));
        let layout = Layout { key: metric.tags.keys().cloned().collect(), ..Layout::default() };
        prop_assert_eq!(decode(&layout, row.to_string()), [metric.shown(false)]);
    }

    #[test]
    fn line_protocol_round_trips(metric in metric()) {
        let escape = |text: &str| text.replace(',', "\\,").replace(' ', "\\ ").replace('=', "\\=");
        let tag = |(name, value): (&String, &String)| format!(",{}={}", escape(name), escape(value));
        let tags: String = metric.tags.iter().rev().map(tag).collect();
        let fields: Vec<_> = metric.fields.iter().map(|(name, value)| format!("{}={value:e}", escape(name))).collect();
        let line = format!("{}{tags} {} {}", escape(&metric.name), fields.join(","), metric.time);
        prop_assert_eq!(decode(&layout(r#"format = "influx""#), line), [metric.shown(true)]);
    }

    #[test]
    fn telegraf_json_round_trips_single_and_batched(metrics in prop::collection::vec(metric(), 1..4)) {
        let objects: Vec<_> = metrics.iter()
            .map(|m| json!({"name": m.name, "tags": m.tags, "fields": m.fields, "timestamp": m.time}))
            .collect();
        let expected: Vec<_> = metrics.iter().map(|metric| metric.shown(true)).collect();
        prop_assert_eq!(&decode(&layout(""), objects[0].to_string())[..], &expected[..1]);
        prop_assert_eq!(decode(&layout(""), json!({"metrics": objects}).to_string()), expected);
    }

    #[test]
    fn adapter_json_round_trips(mut metric in metric(), value in any::<f64>()) {
        let mut labels = json!(metric.tags);
        labels["__name__"] = json!(metric.name);
        let timestamp = Time(metric.time).to_string();
        let sample = json!({"name": metric.name, "labels": labels, "value": value.to_string(), "timestamp": timestamp});
        metric.fields = [(metric.name.clone(), value)].into();
        prop_assert_eq!(decode(&layout(""), sample.to_string()), [metric.shown(true)]);
    }

    #[test]
    fn keys_and_stored_rows_round_trip(labels in prop::collection::vec(("(?s).{0,5}", "(?s).{0,5}"), 0..4), time: i64) {
        let key = Key::from_json(KeyBuilder::default().build(labels.iter().map(|(name, value)| (&**name, &**value))));
        prop_assert_eq!(&key.labels(), &labels);
        let columns = ["x".to_owned()];
        let stamp = Stamp::Stated(Time(time));
        let row = Observation { key: key.as_json(), stamp, ..Observation::new(&columns, &[0.5]) };
        let (mut bytes, mut buffer) = (Vec::new(), ObservationBuffer::default());
        row.write(&mut bytes);
        prop_assert_eq!(buffer.read(&mut &bytes[..]).unwrap(), row);
        prop_assert_eq!(Time(time).to_string().parse::<Time>().unwrap(), Time(time));
    }
}
