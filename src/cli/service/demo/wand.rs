//! A made-up accelerometer that is waved now and then, and a classifier for it.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use anyhow::Result;
use rand::prelude::*;
use rand::rngs::SmallRng;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use regimed_models::model::classifier::{Constraints, Examples, Study, Topology};
use regimed_models::model::{Covariance, Model};

const GESTURES: [&str; 3] = ["circle", "shake", "swipe"];
/// The classifier is not taught this one, and should say so.
const FUMBLE: &str = "fumble";
const EXAMPLES: usize = 10;
const ROWS_PER_MESSAGE: usize = 5;
const RESTING_ROWS: usize = 250;

pub struct Wand {
    random: SmallRng,
    /// The rows of the rest or the gesture that is under way.
    coming: VecDeque<[f64; 3]>,
    gestures: usize,
}

impl Wand {
    pub fn new() -> Self {
        Self { random: SmallRng::seed_from_u64(1), coming: VecDeque::new(), gestures: 0 }
    }

    /// Trains a classifier on a few of each gesture.
    pub fn train(&mut self) -> Result<Model> {
        let recordings = GESTURES.map(|name| [(); EXAMPLES].map(|()| self.gesture(name).concat()));
        let classes: Vec<_> = (GESTURES.into_iter().zip(&recordings))
            .map(|(label, recordings)| Examples { label, sequences: recordings.iter().map(Vec::as_slice).collect() })
            .collect();
        // With the design given there is no search, and the demo starts at once.
        let (topology, covariance) = (Some(Topology::LeftToRight), Some(Covariance::Diag));
        let constraints = Constraints { topology, states: Some(8), covariance, mixture: Some(false), components: None };
        let columns = ["x", "y", "z"].map(String::from);
        Ok(Model::Classifier(Study { constraints, ..Study::new(&columns, &classes) }.run(|_| {})?.classifier))
    }

    /// The next message.
    pub fn report(&mut self) -> String {
        if self.coming.len() < ROWS_PER_MESSAGE {
            let name = GESTURES.get(self.gestures % (GESTURES.len() + 1)).unwrap_or(&FUMBLE);
            let rest: Vec<_> = (0..RESTING_ROWS).map(|_| self.read([0.0; 3])).collect();
            let gesture = self.gesture(name);
            self.coming.extend(rest.into_iter().chain(gesture));
            self.gestures += 1;
        }
        let rows = self.coming.drain(..ROWS_PER_MESSAGE).map(|[x, y, z]| json!({"x": x, "y": y, "z": z}));
        rows.collect::<Value>().to_string()
    }

    fn gesture(&mut self, name: &str) -> Vec<[f64; 3]> {
        let (rows, force) = (self.random.random_range(40..60), self.random.random_range(3.0..4.0));
        let row = |row: u32| {
            let turn = TAU * f64::from(row) / f64::from(rows);
            let push = match name {
                "circle" => [turn.sin(), 0.0, 1.0 - turn.cos()],
                "shake" => [0.0, (4.0 * turn).sin(), 0.0],
                "swipe" => [1.5 * turn.sin(), 0.0, 0.0],
                _ => [(3.0 * turn).sin(), (5.0 * turn).sin(), -2.0 * (turn / 2.0).sin()],
            };
            self.read(push.map(|push| force * push))
        };
        (0..rows).map(row).collect()
    }

    /// What the sensor makes of an acceleration.
    fn read(&mut self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        [x, y, z + 9.81].map(|value| value + 0.05 * self.random.sample::<f64, _>(StandardNormal))
    }
}
