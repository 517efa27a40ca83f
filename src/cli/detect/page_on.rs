//! The value of `--page-on`, such as `errors=up,above=5`.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use regimed_engine::{Direction, PageOn};

const DIRECTIONS: [(&str, Direction); 4] =
    [("up", Direction::Up), ("down", Direction::Down), ("both", Direction::Both), ("none", Direction::None)];

/// The moves of one column that may page.
#[derive(Clone)]
pub struct PageOnFlag {
    pub column: String,
    pub conditions: PageOn,
}

impl FromStr for PageOnFlag {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (column, terms) = text
            .split_once('=')
            .filter(|(column, terms)| !column.is_empty() && !terms.is_empty())
            .context("name a column and its conditions, such as latency_ms=up or errors=up,above=5")?;
        let mut conditions = PageOn::default();
        for term in terms.split(',').map(str::trim) {
            let direction = DIRECTIONS.into_iter().find(|(name, _)| *name == term);
            match (direction, term.split_once('=')) {
                (Some((_, direction)), _) => set(&mut conditions.direction, direction, "the direction")?,
                (_, Some(("above", bound))) => set(&mut conditions.above, number(bound)?, "`above`")?,
                (_, Some(("below", bound))) => set(&mut conditions.below, number(bound)?, "`below`")?,
                _ => bail!("`{term}` is none of up, down, both, none, above=NUMBER and below=NUMBER"),
            }
        }
        Ok(Self { column: column.into(), conditions })
    }
}

fn set<T>(condition: &mut Option<T>, value: T, name: &str) -> Result<()> {
    ensure!(condition.replace(value).is_none(), "{name} is given twice");
    Ok(())
}

fn number(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number: &f64| !number.is_nan()).with_context(|| format!("`{text}` is not a number"))
}
