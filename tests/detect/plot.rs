//! `detect --plot`.

use crate::rows::latency_table;
use crate::support::Scratch;

#[test]
fn regimes_are_shaded_and_the_users_text_stays_text() {
    let scratch = Scratch::new();
    scratch.write("in.csv", latency_table(8, 600).replace("web", "<b>&\u{1}").replace("latency", "</text><script>"));
    scratch.succeeds("detect in.csv --key host --plot out.svg");
    let picture = scratch.read("out.svg");
    assert!(picture.contains("#56b4e9") && picture.contains("#e69f00") && picture.contains("The 6 of 8 keys"));
    assert!(picture.contains("host=&lt;b&gt;&amp;") && picture.contains("&lt;/text&gt;&lt;script&gt;"));
    assert!(!picture.contains("<script") && !picture.contains("<b>") && !picture.contains('\u{1}'));
}
