//! A whole file of observations, in any format, read piece by piece in constant memory.

use serde_json::Value;

use super::framing::Messages;
use super::row::TIME_FIELDS;
use super::sound::SoundFile;
use super::table::{find, key_hint, list, looks_like_table, tells_apart};
use super::{Decoder, Format, Input, Layout, Message, ReadError, Refusal, Sheet, Table, influx};
use regimed_data::{KeyBuilder, Observation, Stamp};

/// So much of a file's start is decoded to say what it holds.
const GLANCE_BYTES: usize = 64 << 10;

type JsonObject = serde_json::Map<String, Value>;

/// Reads a table, JSON, line protocol or audio, whichever the file turns out to hold.
#[derive(Debug)]
pub struct FileReader {
    kind: FileKind,
    description: String,
}

#[derive(Debug)]
enum FileKind {
    Table { table: Box<Table>, labels: Vec<String>, key: KeyBuilder },
    Messages(Box<Messages>),
    Sound(Box<(SoundFile, Decoder)>),
}

impl FileReader {
    /// Looks at the start of `input` and gets ready to read it as `layout` says.
    pub fn new(mut input: Input, layout: &Layout) -> Result<Self, ReadError> {
        if layout.format.map_or_else(|| SoundFile::is_wav(&mut input), |format| Ok(format.is_sound()))? {
            let file = SoundFile::new(input, layout.format.unwrap_or(Format::Wav))?;
            let decoder = Decoder::new(Layout { marks_ends: false, ..layout.clone() });
            return Ok(Self { kind: FileKind::Sound(Box::new((file, decoder))), description: "audio".into() });
        }
        let start = glance(&mut input)?;
        let format = match guess_format(start) {
            None => layout.format.filter(|_| !looks_like_table(start)),
            guess => layout.format.or(guess),
        };
        if let Some(format) = format {
            let layout = Layout { format: Some(format), ..layout.clone() };
            layout.check().map_err(|error| ReadError::File(error.to_string()))?;
            let description = describe(start, format, &layout);
            return Ok(Self { kind: FileKind::Messages(Box::new(Messages::new(input, layout))), description });
        }
        let sheet = Sheet::new(input)?;
        if !layout.measurements.is_empty() {
            return Err(ReadError::File("`measurements` does not apply to a table, which has none".into()));
        }
        let is_long = sheet.has("sequence") && !layout.symbols.iter().any(|name| name == "sequence");
        let labels = if layout.key.is_empty() && is_long { vec!["sequence".into()] } else { layout.key.clone() };
        let table = Box::new(sheet.timed_table(layout, &labels)?);
        let description = table.description().to_owned();
        Ok(Self { kind: FileKind::Table { table, labels, key: KeyBuilder::default() }, description })
    }

    /// The name of the syntax, if `input` holds JSON or line protocol.
    pub fn message_syntax(input: &mut Input) -> Result<Option<&'static str>, ReadError> {
        let start = glance(input)?;
        Ok(match guess_format(start) {
            Some(Format::Influx) => Some("Influx line protocol"),
            // A brace alone may be a token of a text.
            Some(_) if memchr::memmem::find(start, b"\":").is_some() => Some("JSON"),
            _ => None,
        })
    }

    /// What the rows call the observed column `name`. Only a table knows its columns beforehand, and can fail.
    pub fn observed_name(&self, name: &str) -> Result<String, ReadError> {
        let FileKind::Table { table, .. } = &self.kind else { return Ok(name.into()) };
        let columns = table.columns();
        let fault = || format!("no column `{name}` is observed; the observed ones are {}", list(columns.iter()));
        find(columns, name).map(|at| columns[at].clone()).ok_or_else(|| ReadError::File(fault()))
    }

    /// What was chosen and what is ignored, in words.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// See [`Table::warning`].
    pub fn warning(&self) -> Option<String> {
        if let FileKind::Table { table, .. } = &self.kind { table.warning() } else { None }
    }

    /// Gives `each` the line and outcome of the rows that have arrived, and says whether more may follow.
    ///
    /// It waits for input only before the first of them, so a caller can flush its output between calls.
    pub fn read_some(&mut self, mut each: impl FnMut(u64, Result<&Observation, Refusal>)) -> Result<bool, ReadError> {
        let (table, labels, key) = match &mut self.kind {
            FileKind::Messages(messages) => return messages.read_some(each),
            FileKind::Sound(sound) => {
                let Some(payload) = sound.0.next_message()? else { return Ok(false) };
                sound.1.decode(Message { payload, ..Message::default() }, each);
                return Ok(true);
            }
            FileKind::Table { table, labels, key } => (table, labels, key),
        };
        let goes_on = table.wait()?;
        loop {
            match table.next_arrived() {
                Ok(Some(row)) => {
                    let key = key.build(labels.iter().zip(row.texts).map(|(name, value)| (&**name, &**value)));
                    let stamp = row.time.map_or(Stamp::Unknown, Stamp::Stated);
                    each(row.line, Ok(&Observation { key, stamp, ..Observation::new(row.columns, row.values) }));
                }
                Ok(None) => return Ok(goes_on),
                Err(ReadError::Row { line, refusal }) => each(line, Err(refusal)),
                Err(error) => return Err(error),
            }
        }
    }
}

fn glance(input: &mut Input) -> Result<&[u8], ReadError> {
    let sample = input.sample(|lines| !lines.trim_ascii().is_empty())?;
    Ok(&sample[..sample.len().min(GLANCE_BYTES)])
}

/// The format of a file that is not a table.
fn guess_format(start: &[u8]) -> Option<Format> {
    crate::json::guess_format(start).or_else(|| {
        let text = String::from_utf8_lossy(start);
        let lines: Vec<_> = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).take(8).collect();
        let matches = lines.iter().filter(|line| influx::is_line(line)).count();
        // The first row may have line feeds in a string.
        (influx::is_line(&text) || 2 * matches >= lines.len().max(1)).then_some(Format::Influx)
    })
}

/// Names the format and, for plain JSON, what becomes of the fields of the first row.
fn describe(start: &[u8], format: Format, layout: &Layout) -> String {
    let mut notes = vec![format!("format {}", format.name())];
    let mut columns = Vec::new();
    Decoder::new(layout.clone()).decode(Message { payload: start, ..Message::default() }, |_, row| match row {
        Ok(row) if columns.is_empty() && format == Format::Json => columns = row.columns.to_vec(),
        _ => {}
    });
    if !columns.is_empty() {
        let rows = first_objects(start);
        let first = rows.first().cloned().unwrap_or_default();
        let time = layout.time.as_deref().or(TIME_FIELDS.into_iter().find(|&name| first.contains_key(name)));
        let is_used =
            |name: &String| Some(name.as_str()) == time || layout.key.contains(name) || columns.contains(name);
        let scalars = first.iter().filter(|(_, value)| !value.is_object() && !value.is_array());
        let ignored: Vec<_> = scalars.map(|(name, _)| name).filter(|name| !is_used(name)).collect();
        notes.extend(time.map(|time| format!("time from {time}")));
        notes.push(format!("observing {}", list(columns.iter())));
        notes.extend((!ignored.is_empty()).then(|| format!("ignoring {}", list(ignored.iter().copied()))));
        if let Some(time) = time.filter(|_| layout.key.is_empty()) {
            let cell = |row: &JsonObject, name: &str| row.get(name).map(Value::to_string);
            let key =
                ignored.iter().find(|name| tells_apart(rows.iter().map(|row| (cell(row, time), cell(row, name)))));
            notes.extend(key.map(|name| key_hint(name)));
        }
    }
    notes.join("; ")
}

/// The JSON objects at the start of a file, as far as they follow one another with nothing between them.
fn first_objects(start: &[u8]) -> Vec<JsonObject> {
    let objects = start.iter().position(|&byte| byte == b'{').map_or(start, |at| &start[at..]);
    serde_json::Deserializer::from_slice(objects).into_iter().map_while(Result::ok).collect()
}
