//! Tables as people save them.

use proptest::prelude::*;

use crate::rows::{gzip, layout, read_file, seeded};

const CLEAN: &str = "time,host,load,bytes\n2024-03-01 13:00:00,café,0.5,1200.5\n2024-03-14 09:30:00,web,,98000\n";
const CLEAN_ROWS: [&str; 2] = [
    r#"{"host":"café"} 2024-03-01T13:00:00Z load=0.5 bytes=1200.5"#,
    r#"{"host":"web"} 2024-03-14T09:30:00Z load=NaN bytes=98000"#,
];

#[track_caller]
fn assert_clean(file: impl AsRef<[u8]>) {
    let rows = read_file(&layout(r#"key = ["host"]"#), &file).map_err(|error| error.to_string());
    assert_eq!(rows, Ok(CLEAN_ROWS.map(String::from).to_vec()), "{}", String::from_utf8_lossy(file.as_ref()));
}

fn rows(file: &str) -> Vec<String> {
    read_file(&layout(""), file).unwrap()
}

fn fault(options: &str, file: impl AsRef<[u8]>) -> String {
    read_file(&layout(options), file).unwrap_err().to_string()
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), gzip(CLEAN), gzip(utf16(u16::to_le_bytes))]
        .iter()
        .for_each(assert_clean);
    [format!("\u{feff}{CLEAN}"), CLEAN.trim_end().into()].iter().for_each(assert_clean);
    for line_end in ["\r\n", "\r", "\n\n", "\n  \n", ",\n", "\n,,,\n"] {
        assert_clean(CLEAN.replace('\n', line_end));
    }
}

#[test]
fn separators_and_number_styles_do_not_matter() {
    for separator in [";", "\t", "|", ", "] {
        assert_clean(CLEAN.replace(',', separator));
    }
    let european = CLEAN.replace(',', ";").replace('.', ",");
    assert_clean(&european);
    assert_clean(european.replace("1200", "1.200").replace("98000", "98.000"));
    assert_clean(european.replace("1200", "1\u{a0}200").replace("98000", "98 000"));
    assert_clean(CLEAN.replace("1200.5", "\"1,200.5\"").replace("98000", "\"98,000\""));
    assert_clean(CLEAN.replace("0.5,", "0.5%,").replace("1200.5", "1200.5 B").replace("98000", "9.8e4 B"));
    for missing in ["NA", "null", "NaN", "n/a", "undefined", "Inf", "1e200"] {
        assert_clean(CLEAN.replace(",,", &format!(",{missing},")));
    }
}

#[test]
fn what_stands_around_the_header_is_skipped() {
    for title in
        ["Load report\n\n", "sep=,\n", "Load report,,,\n", "Exported,2024-03-15\nBy,ops\n\n", ",,server,server\n"]
    {
        assert_clean(format!("{title}{CLEAN}"));
    }
    assert_clean(CLEAN.replace("bytes\n", "bytes\nUTC,,%,B\n"));
    assert_clean(CLEAN.replace("time,host", "\"Time\", Host "));
    assert_clean(CLEAN.replace("\n2024", "\n\"1\",2024"));
    assert_clean(format!(",{}", CLEAN.replace("\n2024", "\n0,2024")));
    assert_eq!(rows("Daily load\n\nx\n1\n2\n"), ["{} - x=1", "{} - x=2"]);
}

#[test]
fn dates_may_be_spelled_in_many_ways() {
    for [first, second] in [
        ["01/03/2024 13:00", "14/03/2024 09:30"],
        ["3/1/24 1:00 PM", "3/14/24 9:30 AM"],
        ["01.03.2024 13:00:00", "14.03.2024 09:30:00"],
        ["2024/03/01 14:00:00 +0100", "2024/03/14 09:30:00 UTC"],
        ["1 Mar 2024 13:00", "14 Mar 2024 9:30"],
        ["\"Mar 1, 2024 @ 13:00:00.000\"", "\"Mar 14, 2024 @ 09:30:00.000\""],
        ["2024-03-01T08:00:00-05:00", "2024-03-14 9:30"],
        ["1709298000000", "1710408600000"],
        ["45352.5416666667", "45365.3958333333"],
    ] {
        assert_clean(CLEAN.replace("2024-03-01 13:00:00", first).replace("2024-03-14 09:30:00", second));
    }
    assert_clean(CLEAN.replace("time", "date,time").replace(' ', ","));
    assert_eq!(rows("month,x\n2024-03,1\n"), ["{} 2024-03-01T00:00:00Z x=1"]);
    assert_eq!(rows("year,x\n1990,1\n1991,2\n")[1], "{} 1991-01-01T00:00:00Z x=2");
    assert_eq!(rows("time_ms,x\n250,1\n"), ["{} 1970-01-01T00:00:00.25Z x=1"]);
}

#[test]
fn an_ambiguous_date_needs_its_order() {
    let file = "when,x\n01/02/2024,1\n02/02/2024,2\n";
    assert!(fault("", file).contains("--date-order"));
    assert_eq!(read_file(&layout(r#"date_order = "mdy""#), file).unwrap()[0], "{} 2024-01-02T00:00:00Z x=1");
}

#[test]
fn a_table_needs_no_header() {
    assert_eq!(rows("1,5\n2,7\n"), ["{} - column1=1 column2=5", "{} - column1=2 column2=7"]);
    assert_eq!(rows("1,5;2\n2,5;3\n")[0], "{} - column1=1.5 column2=2");
    assert_eq!(rows("  1.5   2\n 10.5   3\n")[1], "{} - column1=10.5 column2=3");
    assert_eq!(rows("2024-03-01,5\n"), ["{} 2024-03-01T00:00:00Z column2=5"]);
}

#[test]
fn a_lone_column_may_have_gaps_and_decimal_commas() {
    assert_eq!(rows("x0\r\n\"\"\r\n1.5\r\n\r\nNA\r\n"), ["{} - x0=NaN", "{} - x0=1.5", "{} - x0=NaN"]);
    assert_eq!(rows("x\n1,5\n2\n2,25\n"), ["{} - x=1.5", "{} - x=2", "{} - x=2.25"]);
    assert_eq!(rows("a,b\n,\n1,2\n"), ["{} - a=NaN b=NaN", "{} - a=1 b=2"]);
}

#[test]
fn a_column_that_fills_late_is_observed() {
    let late = rows(&format!("a,b\n{}1,2\n", "1,\n".repeat(10_000)));
    assert_eq!((late.len(), late[10_000].as_str()), (10_001, "{} - a=1 b=2"));
    let lone = rows(&format!("x\n{}1\n", "\"\"\n".repeat(500)));
    assert_eq!((lone.len(), lone[500].as_str()), (501, "{} - x=1"));
}

#[test]
fn names_that_only_look_like_times_are_observed() {
    assert_eq!(rows("T,response_time\n21,5\n20,6\n22,7\n")[0], "{} - T=21 response_time=5");
    assert_eq!(rows("uptime,created_at\n5,1700000000\n6,1700000001\n")[0], "{} 2023-11-14T22:13:20Z uptime=5");
}

#[test]
fn bad_rows_and_cells_are_reported_with_their_lines() {
    let rows = rows("ts,x\r\n1,1\r\n\r\n2,about 2\r\n3,3,3\r\n4,4\r\n5,5\r\n6,6\r\n7,7\r\nTotal,28\r\n8");
    assert_eq!(rows[1..3], ["{} 1970-01-01T00:00:02Z x=NaN", "line 5: malformed"]);
    assert_eq!(rows[7..9], ["line 10: bad_time", "line 11: malformed"]);
    assert!(rows[9].ends_with(r#""about 2" in `x` on line 4"#), "{}", rows[9]);
}

#[test]
fn what_cannot_be_read_is_named() {
    assert!(
        fault(r#"columns = ["lode"]"#, CLEAN).contains("no column `lode`; the columns are time, host, load, bytes")
    );
    assert!(fault(r#"columns = ["host"]"#, CLEAN).contains("holds text"));
    assert!(fault(r#"key = ["host"]"#, b"host,x\ncaf\xe9,1\n").contains("line 2 is not UTF-8"));
    assert!(fault("", "ts,x\n1,980 ms\n2,1.02 s\n").contains("mixes the units"));
    assert!(fault("", "x\n1.2 K\n950\n1.1 K\n").contains("mixes the units"));
    assert!(rows("x\n900\n1.2 K\n950\n")[3].contains("\"1.2 K\" in `x`"));
    assert!(fault("", "x,y\n1,2\n3,\"4\n5,6\n").contains("line 3 opens a quote"));
    assert!(fault("", format!("x\n1\n{}", "1".repeat(2 << 20))).contains("over the limit"));
    assert!(fault("", "a,b\nred,green\n").contains("no column holds numbers"));
    assert!(fault("", b"PK\x03\x04").contains("save the table as CSV"));
    assert!(fault("", "\n").contains("empty"));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_numbers_in_any_dialect_round_trip(
        table in (1..4_usize).prop_flat_map(|width| {
            prop::collection::vec(prop::collection::vec(prop::option::weighted(0.8, -1e6..1e6), width), 1..20)
        }),
        separator in prop::sample::select(vec![",", ";", "\t", "|"]),
        decimal_comma: bool,
    ) {
        prop_assume!((0..table[0].len()).all(|at| table.iter().any(|row| row[at].is_some())));
        let cell = |value: &Option<f64>| match value {
            Some(value) if decimal_comma => format!("\"{value}\"").replace('.', ","),
            Some(value) => value.to_string(),
            None => "\"\"".into(),
        };
        let names = &["a", "b", "c"][..table[0].len()];
        let lines = table.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join(separator));
        let file = [names.join(separator)].into_iter().chain(lines).collect::<Vec<_>>().join("\n");
        let shown = |row: &Vec<Option<f64>>| {
            names.iter().zip(row).fold("{} -".to_owned(), |text, (name, value)| {
                format!("{text} {name}={}", value.unwrap_or(f64::NAN))
            })
        };
        prop_assert_eq!(rows(&file), table.iter().map(shown).collect::<Vec<_>>(), "{}", file);
    }
}
