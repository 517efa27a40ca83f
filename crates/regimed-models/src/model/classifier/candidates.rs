//! The designs that are worth trying on some data.

use super::{Design, Study, Topology};
use crate::model::Covariance;

const STATES: [usize; 5] = [1, 3, 5, 8, 16];
/// A state of a left-to-right model should last this many rows of a typical sequence, at least.
const ROWS_PER_STATE: usize = 3;
/// The phases of a word last about 50 ms.
const FRAMES_PER_PHASE: usize = 5;
/// A state has as many components as it has rows for, in powers of two. A full covariance needs more rows.
const ROWS_PER_COMPONENT: usize = 32;
const MOST_COMPONENTS: usize = 8;
/// Wider data makes full covariances slow, and seldom has the rows for them.
const MOST_CORRELATED_COLUMNS: usize = 64;

impl Study<'_> {
    /// The designs that meet the constraints. For sound, the usual one comes first.
    pub(super) fn candidates(&self) -> Vec<Design> {
        let (columns, constraints) = (self.columns.len(), self.constraints);
        let sequences = self.classes.iter().flat_map(|class| &class.sequences);
        let mut lengths: Vec<usize> = sequences.map(|values| values.len() / columns).collect();
        lengths.sort_unstable();
        let (typical, class_rows) = (lengths[lengths.len() / 2], lengths.iter().sum::<usize>() / self.classes.len());

        let design = |topology, states, covariance, mixture| {
            let (states, covariance) =
                (constraints.states.unwrap_or(states), constraints.covariance.unwrap_or(covariance));
            let rows_per_component = ROWS_PER_COMPONENT + if covariance == Covariance::Full { 4 * columns } else { 0 };
            let affordable = 1 << (class_rows / states / rows_per_component).clamp(1, MOST_COMPONENTS).ilog2();
            let components = match constraints.mixture {
                Some(true) => affordable.max(2),
                None if mixture => affordable,
                _ => 1,
            };
            let topology = constraints.topology.unwrap_or(if states == 1 { Topology::Full } else { topology });
            Design { topology, states, covariance, components: constraints.components.unwrap_or(components) }
        };
        let mut designs = Vec::new();
        if self.rate.is_some() {
            let phases = (typical / FRAMES_PER_PHASE).max(1);
            let nearest = STATES.into_iter().min_by_key(|states| states.abs_diff(phases)).expect("there are sizes");
            designs.push(design(Topology::LeftToRight, nearest, Covariance::Diag, true));
        }
        let correlated =
            if (2..=MOST_CORRELATED_COLUMNS).contains(&columns) { Covariance::Full } else { Covariance::Diag };
        for states in STATES.into_iter().filter(|&states| states == 1 || states * ROWS_PER_STATE <= typical) {
            for topology in [Topology::LeftToRight, Topology::Full] {
                for (covariance, mixture) in [(Covariance::Diag, false), (correlated, false), (Covariance::Diag, true)]
                {
                    let design = design(topology, states, covariance, mixture);
                    if !designs.contains(&design) {
                        designs.push(design);
                    }
                }
            }
        }
        designs
    }
}
