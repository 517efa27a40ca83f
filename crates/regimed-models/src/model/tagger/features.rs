//! From rows to the features that are active at each.

use std::ops::Range;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::Template;
use super::dictionary;
use super::template::MOST_REACH;
use crate::model::Invalid;
use crate::model::invalid::require;
use crate::model::linear::{Activations, WeightLayout};
use crate::model::moments::column_moments;

/// A feature seen this often has a weight for every label. A rarer one has weights only for the labels that it was
/// seen with, which costs next to no accuracy and saves most of the time and memory.
const COMMON: u32 = 10;

/// What a tagger looks at. Feature 0 is always active, and so is the bias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Features {
    /// Combinations of symbols. The dictionaries number the hashes of those seen in training, from 1.
    Templates {
        templates: Vec<Template>,
        #[serde(with = "dictionary")]
        unigrams: HashMap<u64, u32>,
        #[serde(with = "dictionary")]
        bigrams: HashMap<u64, u32>,
    },
    /// For each column: that it is present, its standardised value, perhaps its square, and its neighbours' values.
    Numeric { neighbours: usize, squares: bool, means: Vec<f64>, spreads: Vec<f64> },
}

impl Features {
    pub fn numeric(
        neighbours: usize,
        squares: bool,
        columns: usize,
        sequences: &[&[f64]],
        labels: usize,
    ) -> (Self, WeightLayout) {
        let overall = column_moments(columns, sequences);
        let means = overall.iter().map(|column| column.mean()[0]).collect();
        let spreads =
            overall.iter().map(|column| column.variance(0).sqrt()).map(|s| if s > 0.0 { s } else { 1.0 }).collect();
        let layout = WeightLayout {
            labels,
            dense: count_numeric(columns, neighbours, squares),
            edges: 1,
            ..WeightLayout::default()
        };
        (Self::Numeric { neighbours, squares, means, spreads }, layout)
    }

    /// The features that `templates` give at least `least` times in labelled `sequences`, commonest first.
    pub fn from_templates(
        templates: Vec<Template>,
        least: u32,
        columns: usize,
        sequences: &[&[f64]],
        labels: &[usize],
        states: usize,
    ) -> (Self, WeightLayout) {
        /// How often a feature occurred, and its first few labels.
        type Occurrences = (u32, [u16; COMMON as usize]);
        let (mut unigrams, mut bigrams) = (HashMap::<u64, Occurrences>::new(), HashMap::<u64, Occurrences>::new());
        let mut labels = labels.iter();
        for rows in sequences {
            let length = rows.len() / columns;
            for (row, &label) in (0..length).zip(&mut labels) {
                for template in templates.iter().filter(|template| !template.is_transitions()) {
                    let dictionary = if template.is_bigram() { &mut bigrams } else { &mut unigrams };
                    let (count, first_labels) =
                        dictionary.entry(template.expand(rows, columns, length, row)).or_default();
                    first_labels[(*count).min(COMMON - 1) as usize] = label as u16;
                    *count += 1;
                }
            }
        }
        let [unigrams, bigrams] = [unigrams, bigrams].map(|dictionary| {
            let mut kept: Vec<_> = dictionary.into_iter().filter(|(_, (count, _))| *count >= least).collect();
            kept.sort_unstable_by_key(|&(key, (count, _))| (std::cmp::Reverse(count), key));
            kept
        });
        let common = unigrams.partition_point(|(_, (count, _))| *count >= COMMON);
        let mut layout =
            WeightLayout { labels: states, dense: 1 + common, edges: 1 + bigrams.len(), ..WeightLayout::default() };
        for &(_, (count, mut labels)) in &unigrams[common..] {
            let labels = &mut labels[..count as usize];
            labels.sort_unstable();
            layout.sparse_labels.extend(labels.chunk_by(u16::eq).map(|same| same[0]));
            layout.sparse_ends.push(layout.sparse_labels.len() as u32);
        }
        let [unigrams, bigrams] = [unigrams, bigrams].map(|kept| kept.iter().map(|(key, _)| *key).zip(1..).collect());
        (Self::Templates { templates, unigrams, bigrams }, layout)
    }

    /// Whether these features can be read from so many columns, and have the weights that `layout` lists.
    pub fn check(&self, columns: usize, layout: &WeightLayout) -> Result<(), Invalid> {
        let (features, edges) = match self {
            Self::Templates { templates, unigrams, bigrams } => {
                check_columns(templates, columns)?;
                (1 + unigrams.len(), 1 + bigrams.len())
            }
            Self::Numeric { neighbours, squares, means, spreads } => {
                require!(*neighbours <= MOST_REACH, "at most {MOST_REACH} neighbours on each side are allowed");
                let fit =
                    means.len() == columns && spreads.len() == columns && spreads.iter().all(|&spread| spread > 0.0);
                require!(fit && layout.sparse_ends.is_empty(), "each column needs a mean and a positive spread");
                (count_numeric(columns, *neighbours, *squares), 1)
            }
        };
        require!(
            (features, edges) == (layout.dense + layout.sparse_ends.len(), layout.edges),
            "the features do not match the weights"
        );
        Ok(())
    }

    /// How many rows before a row, and how many after it, its features depend on.
    pub fn reach(&self) -> (usize, usize) {
        match self {
            Self::Templates { templates, .. } => {
                let rows = templates.iter().flat_map(Template::cells).map(|&(row, _)| row);
                (rows.clone().fold(0, isize::min).unsigned_abs(), rows.fold(0, isize::max).unsigned_abs())
            }
            Self::Numeric { neighbours, .. } => (*neighbours, *neighbours),
        }
    }

    /// Whether one label may depend on the last whatever the rows are.
    pub fn has_transitions(&self) -> bool {
        match self {
            Self::Templates { templates, .. } => templates.iter().any(Template::is_transitions),
            Self::Numeric { .. } => true,
        }
    }

    /// The most features that are active at one row.
    pub fn most_active(&self, layout: &WeightLayout) -> usize {
        if let Self::Templates { templates, .. } = self { 1 + templates.len() } else { layout.dense }
    }

    /// Sets `active` to the features of the `wanted` rows of a sequence.
    pub fn activate(
        &self,
        layout: &WeightLayout,
        rows: &[f64],
        columns: usize,
        wanted: Range<usize>,
        active: &mut Activations,
    ) {
        let length = rows.len() / columns;
        active.clear();
        for row in wanted {
            match self {
                Self::Templates { templates, unigrams, bigrams } => {
                    // The look-ups miss the cache, and overlap best with nothing between them.
                    let mut found: SmallVec<[u32; 32]> = smallvec![0];
                    for template in templates.iter().filter(|template| !template.is_transitions()) {
                        let key = template.expand(rows, columns, length, row);
                        if template.is_bigram() {
                            active.edges.extend(bigrams.get(&key));
                        } else if let Some(&feature) = unigrams.get(&key) {
                            found.push(feature);
                        }
                    }
                    found.iter().for_each(|&feature| active.add(layout, feature));
                }
                Self::Numeric { neighbours, squares, means, spreads } => {
                    let mut push = |value: f64| {
                        active.values.push(if value.is_nan() { 0.0 } else { value.clamp(-1e100, 1e100) });
                    };
                    push(1.0);
                    for (column, (mean, spread)) in means.iter().zip(spreads).enumerate() {
                        let standard = |row: usize| (rows[row * columns + column] - mean) / spread;
                        let own = standard(row);
                        push(f64::from(!own.is_nan()));
                        push(own);
                        if *squares {
                            push(own * own);
                        }
                        for distance in 1..=*neighbours {
                            push(standard(row.saturating_sub(distance)));
                            push(standard((row + distance).min(length - 1)));
                        }
                    }
                }
            }
            active.end_row();
        }
    }
}

fn count_numeric(columns: usize, neighbours: usize, squares: bool) -> usize {
    1 + columns * (2 + usize::from(squares) + 2 * neighbours)
}

pub fn check_columns(templates: &[Template], columns: usize) -> Result<(), Invalid> {
    for template in templates {
        let beyond = template.cells().iter().map(|&(_, column)| column).max().filter(|&column| column >= columns);
        if let Some(column) = beyond {
            let (line, last) = (template.line(), columns - 1);
            return Err(Invalid(format!(
                "the template {line:?} reads column {column}, but the last before the label is {last}"
            )));
        }
    }
    Ok(())
}
