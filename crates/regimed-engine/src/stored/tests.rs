use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::*;

const FIRST: &str = r#"{"root": {"TYPENAME": "Old"}, "types": {
  "Mode": {"ENUM": {"0": {"Idle": "UNIT"}, "1": {"Busy": {"STRUCT": [{"load": "F32"}]}}}},
  "Old": {"STRUCT": [
    {"dropped": {"MAP": {"KEY": "U64", "VALUE": {"TYPENAME": "Mode"}}}},
    {"values": {"SEQ": "F64"}},
    {"modes": {"TUPLEARRAY": {"CONTENT": {"TYPENAME": "Mode"}, "SIZE": 2}}},
    {"rows": {"OPTION": "I32"}}]}
}}"#;

#[derive(Serialize, Deserialize)]
struct Old {
    dropped: BTreeMap<u64, Mode>,
    values: Vec<f64>,
    modes: [Mode; 2],
    rows: Option<i32>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Mode {
    Idle,
    Busy { load: f32 },
}

impl Section for Old {
    const TAG: &str = "example";
    const SCHEMAS: &[&str] = &[FIRST];
}

/// It has lost a field, gained one, widened one and changed their order.
#[derive(Debug, Serialize, Deserialize)]
struct New {
    rows: Option<i64>,
    #[serde(default)]
    added: Vec<u8>,
    modes: [Mode; 2],
    values: Vec<f64>,
}

impl Section for New {
    const TAG: &str = "example";
    const SCHEMAS: &[&str] = &[FIRST, FIRST];
}

fn stored(section: &impl Section) -> Vec<u8> {
    let mut bytes = header();
    append(section, &mut bytes);
    bytes
}

fn read<S: Section>(bytes: &[u8]) -> Result<S, SnapshotError> {
    SectionReader::open(bytes)?.require()
}

fn old() -> Old {
    let dropped = [(7, Mode::Busy { load: 2.0 }), (300, Mode::Idle)].into();
    Old { dropped, values: vec![0.1, f64::NAN], modes: [Mode::Busy { load: 0.5 }, Mode::Idle], rows: Some(-70_000) }
}

#[test]
fn an_earlier_version_is_read_by_name() {
    SchemaTest::default().enum_in::<Mode>("Mode").assert_current::<Old>();
    let New { rows, added, modes, values } = read(&stored(&old())).unwrap();
    assert_eq!((rows, added, modes), (Some(-70_000), vec![], old().modes));
    assert!(matches!(values[..], [0.1, missing] if missing.is_nan()));
}

#[test]
fn a_later_version_is_refused() {
    let later = stored(&read::<New>(&stored(&old())).unwrap());
    assert!(matches!(read::<Old>(&later), Err(SnapshotError::UnknownVersion { tag: "example", version: 2 })));
}

#[test]
fn damage_to_an_earlier_version_causes_no_panic() {
    let bytes = stored(&old());
    assert!((0..bytes.len()).all(|length| read::<New>(&bytes[..length]).is_err()));
    let damaged = (0..bytes.len()).map(|place| [&bytes[..place], &[0xff], &bytes[place + 1..]].concat());
    assert!(damaged.filter(|bytes| read::<New>(bytes).is_err()).count() > header().len());
}

#[test]
#[should_panic(expected = "Save this as schemas/example.3.json")]
fn a_change_with_no_new_schema_fails_its_test() {
    SchemaTest::default().enum_in::<Mode>("Mode").assert_current::<New>();
}
