//! The names and types of the fields in one version of a section.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_reflection::{Format, Registry, Samples, Tracer, TracerConfig};

use super::section::Section;

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Schema {
    pub root: Format,
    pub types: Registry,
}

impl Schema {
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).expect("schemas are compiled in, and tested")
    }

    /// A line for each type, so that two versions compare well.
    fn to_text(&self) -> serde_json::Result<String> {
        let line = |(name, format)| Ok(format!("  \"{name}\": {}", serde_json::to_string(format)?));
        let lines = self.types.iter().map(line).collect::<serde_json::Result<Vec<_>>>()?;
        Ok(format!("{{\"root\": {}, \"types\": {{\n{}\n}}}}\n", serde_json::to_string(&self.root)?, lines.join(",\n")))
    }
}

/// Traces a section's types in the code, for a test that what is stored has not changed under its version.
#[derive(Debug)]
pub struct SchemaTest(Tracer);

impl Default for SchemaTest {
    fn default() -> Self {
        Self(Tracer::new(TracerConfig::default()))
    }
}

impl SchemaTest {
    /// Traces each variant of the enum with this `name`, which `Holder` is or always has. Inner enums come first.
    pub fn enum_in<Holder: DeserializeOwned>(mut self, name: &str) -> Self {
        loop {
            self.0.trace_type_once::<Holder>(&Samples::new()).expect("stored types have distinct names");
            if self.0.check_incomplete_enum(name).is_none() {
                return self;
            }
        }
    }

    /// Panics, with the text of the schema to add, unless the last of the section's schemas describes it.
    pub fn assert_current<S: Section>(mut self) {
        let (root, _) = self.0.trace_type_once::<S>(&Samples::new()).expect("stored types have distinct names");
        let traced = Schema { root, types: self.0.registry().expect("each enum needs a call of `enum_in`") };
        let (tag, next, text) = (S::TAG, S::SCHEMAS.len() + 1, traced.to_text().expect("a schema is plain data"));
        assert!(
            S::SCHEMAS.last().is_some_and(|stored| Schema::parse(stored) == traced),
            "the section `{tag}` has changed. Save this as schemas/{tag}.{next}.json, and add it to `SCHEMAS`:\n{text}"
        );
    }
}
