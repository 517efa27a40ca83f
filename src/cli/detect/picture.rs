//! `--plot`: which keys are drawn, and the file.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Context;

use super::history::History;
use crate::plot;
use regimed_data::Key;

const MAX_CHARTS: usize = 6;
/// Timelines are kept for the first keys, up to about this many columns in all. Each takes some 100 KB.
const MAX_COLUMNS_KEPT: usize = 1000;
const OTHER_PICTURES: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "pdf"];

/// Refuses a name under which no viewer would open SVG.
pub fn ensure_svg(path: &Path) -> anyhow::Result<()> {
    let is_other =
        path.extension().is_some_and(|own| OTHER_PICTURES.iter().any(|other| own.eq_ignore_ascii_case(other)));
    anyhow::ensure!(!is_other, "--plot writes SVG; try {}", path.with_extension("svg").display());
    Ok(())
}

/// Whether the key with this number in order of appearance may be drawn.
pub fn is_candidate(series: usize, columns: usize) -> bool {
    series < MAX_CHARTS || series * columns < MAX_COLUMNS_KEPT
}

/// Draws the keys with the most pages, warnings and changes. One with no labels is called `name`.
pub fn write(histories: &[History], name: &str, path: &Path) -> anyhow::Result<()> {
    let mut drawn: Vec<_> =
        histories.iter().filter_map(|history| Some((history, history.timeline.as_ref()?))).collect();
    let candidates = drawn.len();
    drawn.sort_by_cached_key(|(history, _)| Reverse(history.rank()));
    drawn.truncate(MAX_CHARTS);
    drawn.sort_by_key(|(history, _)| (Reverse(history.pages()), history.series));

    let note = match histories.len() {
        keys if keys == drawn.len() => String::new(),
        keys if keys == candidates => {
            format!("The {} of {keys} keys with the most pages, warnings and changes.", drawn.len())
        }
        keys => {
            format!(
                "The {} with the most pages, warnings and changes among the first {candidates} of {keys} keys.",
                drawn.len()
            )
        }
    };
    let title = |key: &Key| if key.as_json() == Key::NONE { name.to_owned() } else { key.to_string() };
    let timelines: Vec<_> = drawn.into_iter().map(|(history, timeline)| (title(&history.key), timeline)).collect();
    std::fs::write(path, plot::svg(&timelines, &note)).with_context(|| format!("cannot write {}", path.display()))
}
