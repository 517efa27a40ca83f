//! Model files: JSON that a person can read and write.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::ser::Formatter;

use super::invalid::require;
use super::{Invalid, Model};

/// The version of the files that this release writes.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct ModelFile<M> {
    format: u32,
    #[serde(flatten)]
    model: M,
}

impl Model {
    /// Reads the text of a model file.
    pub fn from_json(text: &str) -> Result<Self, Invalid> {
        let parsed = serde_json::from_str::<ModelFile<Self>>(text);
        let format = match &parsed {
            Ok(file) => file.format,
            Err(_) => serde_json::from_str::<ModelFile<()>>(text).map_or(FORMAT, |file| file.format),
        };
        require!(format == FORMAT, "its format is {format}, and this release reads format {FORMAT}");
        parsed.map(|file| file.model).map_err(|error| {
            // The fields are checked once all are read, so the place of such a fault would be the end of the file.
            let place = format!(" at line {} column {}", error.line(), error.column());
            Invalid(if error.is_data() { error.to_string().replace(&place, "") } else { error.to_string() })
        })
    }

    /// The bytes of a model file.
    pub fn to_json(&self) -> Vec<u8> {
        let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), RowPerLine::default());
        ModelFile { format: FORMAT, model: self }.serialize(&mut serializer).expect("a model is plain data");
        let mut bytes = serializer.into_inner();
        bytes.push(b'\n');
        bytes
    }
}

/// Starts a line for each field and for each row of a matrix.
#[derive(Default)]
struct RowPerLine {
    depth: usize,
    after_key: bool,
}

impl RowPerLine {
    fn new_line<W: ?Sized + io::Write>(&self, out: &mut W) -> io::Result<()> {
        write!(out, "\n{:1$}", "", 2 * self.depth)
    }
}

impl Formatter for RowPerLine {
    fn begin_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"{")
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.after_key = true;
        out.write_all(if first { b"" } else { b"," })?;
        self.new_line(out)
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        self.new_line(out)?;
        out.write_all(b"}")
    }

    fn begin_array<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        if !std::mem::take(&mut self.after_key) {
            self.new_line(out)?;
        }
        self.depth += 1;
        out.write_all(b"[")
    }

    fn end_array<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"]")
    }
}
