//! TOML to typed values, with errors that name the line and never quote it: it may hold a secret.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::error::ConfigError;

/// serde's words for types, and TOML's.
const TYPE_NAMES: [(&str, &str); 7] = [
    ("expected a sequence", "expected a list in [brackets]"),
    ("type: sequence", "type: list"),
    ("type: map", "type: table"),
    ("expected usize", "expected a whole number"),
    ("expected u64", "expected a whole number"),
    ("expected u32", "expected a whole number"),
    ("expected f64", "expected a number"),
];

pub fn parse<T: DeserializeOwned>(text: &str, folder: &Path) -> Result<T, ConfigError> {
    let located = |at: Option<usize>, message: &str| ConfigError::Invalid {
        line: at.map(|at| 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count()),
        reason: message.to_owned(),
    };
    let start = |error: &toml::de::Error| error.span().map(|span| span.start);

    let mut root = DeTable::parse(text).map_err(|error| located(start(&error), error.message()))?;
    let secrets = env::var_os("CREDENTIALS_DIRECTORY").map_or(folder.to_owned(), PathBuf::from);
    let mut walk = Walk { folder, secrets: &secrets, names: HashMap::new() };
    walk.prepare(root.get_mut(), "").map_err(|at| located(Some(at), "`source` needs a `kind`"))?;
    T::deserialize(Deserializer::from(root)).map_err(|error| {
        let name = start(&error).and_then(|at| walk.names.get(&at));
        located(start(&error), &explain(error.message(), name.map(String::as_str)))
    })
}

/// Says whose value has the wrong type.
fn explain(message: &str, name: Option<&str>) -> String {
    match name.filter(|_| message.starts_with("invalid ")) {
        Some("stream") => "each stream begins with [[stream]], in double brackets".into(),
        Some(name) => {
            TYPE_NAMES.iter().fold(format!("`{name}`: {message}"), |text, (theirs, ours)| text.replace(theirs, ours))
        }
        None => message.into(),
    }
}

struct Walk<'a> {
    folder: &'a Path,
    secrets: &'a Path,
    /// The key of the value at each offset.
    names: HashMap<usize, String>,
}

impl Walk<'_> {
    /// Anchors the relative paths in and below the table at `path`, and nests each source under its kind. It fails
    /// with the offset of a source that has none.
    fn prepare(&mut self, table: &mut DeTable, path: &str) -> Result<(), usize> {
        if path == "/kafka/client" {
            *table = with_dotted_names(std::mem::take(table));
        }
        for (name, value) in table.iter_mut() {
            let (path, span) = (format!("{path}/{}", name.get_ref()), value.span());
            self.names.insert(span.start, name.get_ref().to_string());
            match value.get_mut() {
                DeValue::String(text) => {
                    let base = match path.as_str() {
                        "/state_dir" | "/stream/detector/model" | "/stream/source/ca_file" => self.folder,
                        _ if path.ends_with("/file") && path != "/stream/source/queries/file" => self.secrets,
                        _ => continue,
                    };
                    let at_home = text.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest)));
                    *text = at_home.unwrap_or_else(|| base.join(&**text)).to_string_lossy().into_owned().into();
                }
                DeValue::Table(inner) => {
                    self.prepare(inner, &path)?;
                    if path == "/stream/source" {
                        nest_under_kind(inner).ok_or(span.start)?;
                    }
                }
                DeValue::Array(items) => {
                    for item in items.iter_mut() {
                        if let DeValue::Table(inner) = item.get_mut() {
                            self.prepare(inner, &path)?;
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// To TOML, `security.protocol = "ssl"` without quotes around the name is a table within a table.
fn with_dotted_names(table: DeTable) -> DeTable {
    let mut flat = DeTable::new();
    for (name, mut value) in table {
        match value.get_mut() {
            DeValue::Table(inner) if !inner.contains_key("file") => {
                for (rest, value) in with_dotted_names(std::mem::take(inner)) {
                    let dotted = format!("{}.{}", name.get_ref(), rest.get_ref());
                    flat.insert(Spanned::new(rest.span(), dotted.into()), value);
                }
            }
            _ => _ = flat.insert(name, value),
        }
    }
    flat
}

/// Turns `{ kind = "a", b = 1 }` into `{ a = { b = 1 } }`. Serde's own tagged enums would lose the line of `b`.
fn nest_under_kind(table: &mut DeTable) -> Option<()> {
    let kind = table.remove("kind")?;
    let name = Spanned::new(kind.span(), kind.get_ref().as_str()?.to_owned().into());
    let rest = Spanned::new(kind.span(), DeValue::Table(std::mem::take(table)));
    table.insert(name, rest);
    Some(())
}
