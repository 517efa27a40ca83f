//! The sections in which an engine is stored.

use regimed_data::Key;
use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::series::Series;
use crate::stored::{self, Section};

/// It comes before the keys, and says how many follow.
#[derive(Serialize, Deserialize)]
pub(super) struct EngineSection {
    pub clock: Clock,
    pub keys: u64,
}

impl Section for EngineSection {
    const TAG: &str = "engine";
    const SCHEMAS: &[&str] = &[include_str!("../../schemas/engine.1.json")];
}

#[derive(Serialize, Deserialize)]
pub(super) struct KeySection {
    pub key: Key,
    pub series: Box<Series>,
}

impl Section for KeySection {
    const TAG: &str = "key";
    const SCHEMAS: &[&str] = &[include_str!("../../schemas/key.1.json"), include_str!("../../schemas/key.2.json")];
}

impl KeySection {
    /// Appends one without owning its parts.
    pub fn append(key: &Key, series: &Series, out: &mut Vec<u8>) {
        stored::append_fields::<Self>(&(key, series), out);
    }
}

#[cfg(test)]
mod tests {
    use regimed_data::{Resolution, Severity, Stamp};
    use regimed_models::features::Segmenter;
    use regimed_models::model::Covariance;

    use super::*;
    use crate::keys::processor::Processor;
    use crate::regime::Detector;
    use crate::stored::SchemaTest;

    #[test]
    fn a_stored_engine_has_its_version() {
        SchemaTest::default().assert_current::<EngineSection>();
    }

    #[test]
    fn a_stored_key_has_its_version() {
        SchemaTest::default()
            .enum_in::<Stamp>("Stamp")
            .enum_in::<Severity>("Severity")
            .enum_in::<Resolution>("Resolution")
            .enum_in::<Covariance>("Covariance")
            .enum_in::<Segmenter>("Gate")
            .enum_in::<Detector>("DetectionMethod")
            .enum_in::<Processor>("Processor")
            .assert_current::<KeySection>();
    }
}
