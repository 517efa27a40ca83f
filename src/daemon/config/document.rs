//! TOML to typed values, with errors that name the line and never quote it: it may hold a secret.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

pub fn parse<T: DeserializeOwned>(text: &str, folder: &Path) -> Result<T> {
    let located = |at: Option<usize>, message: &str| match at {
        Some(at) => anyhow!("line {}: {message}", 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count()),
        None => anyhow!("{message}"),
    };
    let refused = |error: toml::de::Error| located(error.span().map(|span| span.start), error.message());

    let mut root = DeTable::parse(text).map_err(refused)?;
    let secrets = env::var_os("CREDENTIALS_DIRECTORY").map_or(folder.to_owned(), PathBuf::from);
    prepare(root.get_mut(), "", folder, &secrets).map_err(|at| located(Some(at), "`source` needs a `kind`"))?;
    T::deserialize(Deserializer::from(root)).map_err(refused)
}

/// Anchors the relative paths in and below the table at `path`, and nests each source under its kind. It fails with
/// the offset of a source that has none.
fn prepare(table: &mut DeTable, path: &str, folder: &Path, secrets: &Path) -> Result<(), usize> {
    for (name, value) in table.iter_mut() {
        let (path, span) = (format!("{path}/{}", name.get_ref()), value.span());
        match value.get_mut() {
            DeValue::String(text) => {
                let base = match path.as_str() {
                    "/state_dir" | "/stream/detector/model" | "/stream/source/ca_file" => folder,
                    _ if path.ends_with("/file") && path != "/stream/source/queries/file" => secrets,
                    _ => continue,
                };
                *text = base.join(&**text).to_string_lossy().into_owned().into();
            }
            DeValue::Table(inner) => {
                prepare(inner, &path, folder, secrets)?;
                if path == "/stream/source" {
                    nest_under_kind(inner).ok_or(span.start)?;
                }
            }
            DeValue::Array(items) => {
                for item in items.iter_mut() {
                    if let DeValue::Table(inner) = item.get_mut() {
                        prepare(inner, &path, folder, secrets)?;
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Turns `{ kind = "a", b = 1 }` into `{ a = { b = 1 } }`. Serde's own tagged enums would lose the line of `b`.
fn nest_under_kind(table: &mut DeTable) -> Option<()> {
    let kind = table.remove("kind")?;
    let name = Spanned::new(kind.span(), kind.get_ref().as_str()?.to_owned().into());
    let rest = Spanned::new(kind.span(), DeValue::Table(std::mem::take(table)));
    table.insert(name, rest);
    Some(())
}
