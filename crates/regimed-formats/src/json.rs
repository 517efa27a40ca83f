//! The JSON formats: plain rows, Telegraf's metrics and the Prometheus adapter's samples.

use jiter::{Jiter, JiterError, JiterErrorType, Peek};
use memchr::memmem;

use super::message::Parsed;
use super::row::{FieldValue, RowBuilder};
use super::row_output::RowOutput;
use super::{Format, Refusal};
use regimed_data::DropReason;

const MAX_DEPTH: usize = 32;
const MAX_PATH_BYTES: usize = 1024;

/// Reads every value in `payload`. After a fault it goes on at the line below the start of the faulty row.
pub(super) fn decode(format: Format, payload: &[u8], rows: &mut RowOutput, path: &mut String) {
    let mut offset = 0;
    while offset < payload.len() {
        // Python writes NaN and Infinity, which are missing values here.
        let json = Jiter::new(&payload[offset..]).with_allow_inf_nan();
        let mut parser = JsonParser { json, format, rows, path, offset, row_start: offset };
        let Err(refusal) = parser.values(payload.len()) else { return };
        let row_start = parser.row_start;
        offset = rows.skip_line(row_start, refusal);
    }
}

struct JsonParser<'a, 'r> {
    json: Jiter<'a>,
    format: Format,
    rows: &'a mut RowOutput<'r>,
    /// The dotted name of the field in hand.
    path: &'a mut String,
    /// Where in the payload `json` began, and where the row in hand did.
    offset: usize,
    row_start: usize,
}

impl JsonParser<'_, '_> {
    fn position(&self) -> usize {
        self.offset + self.json.current_index()
    }

    fn values(&mut self, end: usize) -> Parsed {
        while self.position() < end
            && let Ok(peek) = self.json.peek()
        {
            self.row_start = self.position();
            if peek == Peek::Array { self.batch(0)? } else { self.row(peek, 0)? }
        }
        Ok(())
    }

    fn batch(&mut self, depth: usize) -> Parsed {
        let mut next = self.json.next_array()?;
        while let Some(peek) = next {
            self.row(peek, depth + 1)?;
            // This row is done: a fault after it must not have it read again.
            self.row_start = self.position();
            next = self.json.array_step()?;
        }
        Ok(())
    }

    fn row(&mut self, peek: Peek, depth: usize) -> Parsed {
        self.row_start = self.position();
        if peek != Peek::Object {
            return Err(Refusal::new(DropReason::Malformed, "a row must be a JSON object"));
        }
        self.rows.row.start();
        self.path.clear();
        let is_row = match self.format {
            Format::Json => self.object(depth, RowBuilder::plain_field).map(|()| true)?,
            _ => self.metric(depth)?,
        };
        if is_row {
            self.rows.finish(self.row_start, self.position());
        }
        Ok(())
    }

    /// Reads a metric, or a batch of them, and says whether it leaves one in hand.
    fn metric(&mut self, depth: usize) -> Parsed<bool> {
        let (mut sample, mut was_batch) = (None, false);
        let mut next = self.json.known_object()?;
        while let Some(member) = next {
            self.path.clear();
            match member {
                "fields" => self.object(depth + 1, RowBuilder::field)?,
                "tags" | "labels" => self.object(depth + 1, tag)?,
                "name" => self.json.next_str()?.clone_into(&mut self.rows.row.name),
                "timestamp" => self.rows.row.timestamp(scalar(&mut self.json)?),
                "value" => sample = Some(scalar(&mut self.json)?.number()),
                "metrics" if depth <= 1 => was_batch = self.batch(depth + 1).map(|()| true)?,
                _ => self.value(depth + 1, |_, _, _| ())?,
            }
            next = self.json.next_key()?;
        }
        if !was_batch && self.rows.row.name.is_empty() {
            self.rows.refuse(self.row_start, Refusal::new(DropReason::Malformed, "the metric has no `name`"));
            return Ok(false);
        }
        if let Some(value) = sample {
            self.rows.row.sample(value);
        }
        Ok(!was_batch)
    }

    /// Gives `take` every scalar in an object, under its dotted name.
    fn object(&mut self, depth: usize, take: impl Fn(&mut RowBuilder, &str, FieldValue) + Copy) -> Parsed {
        let prefix = self.path.len();
        let mut next = self.json.next_object()?;
        while let Some(name) = next {
            descend(self.path, prefix, name)?;
            self.value(depth + 1, take)?;
            next = self.json.next_key()?;
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, depth: usize, take: impl Fn(&mut RowBuilder, &str, FieldValue) + Copy) -> Parsed {
        match self.json.peek()? {
            Peek::Object | Peek::Array if depth > MAX_DEPTH => {
                Err(Refusal::new(DropReason::TooLarge, format!("the JSON is nested over {MAX_DEPTH} deep")))
            }
            Peek::Object => self.object(depth, take),
            Peek::Array => self.array(depth, take),
            _ => scalar(&mut self.json).map(|value| take(self.rows.row, self.path, value)),
        }
    }

    /// Elements are named by their place: `accel.0`.
    fn array(&mut self, depth: usize, take: impl Fn(&mut RowBuilder, &str, FieldValue) + Copy) -> Parsed {
        let (prefix, mut place) = (self.path.len(), 0_usize);
        let mut next = self.json.known_array()?;
        while next.is_some() {
            descend(self.path, prefix, itoa::Buffer::new().format(place))?;
            self.value(depth + 1, take)?;
            (next, place) = (self.json.array_step()?, place + 1);
        }
        Ok(())
    }
}

fn descend(path: &mut String, prefix: usize, name: &str) -> Parsed {
    if prefix + name.len() > MAX_PATH_BYTES {
        return Err(Refusal::new(DropReason::TooLarge, format!("a field name is over {MAX_PATH_BYTES} bytes")));
    }
    path.truncate(prefix);
    if prefix > 0 {
        path.push('.');
    }
    path.push_str(name);
    Ok(())
}

#[inline]
fn scalar<'a>(json: &'a mut Jiter) -> Parsed<FieldValue<'a>> {
    Ok(match json.peek()? {
        Peek::String => FieldValue::Text(json.known_str()?),
        Peek::Null => json.known_null().map(|()| FieldValue::Null)?,
        peek @ (Peek::True | Peek::False) => FieldValue::Flag(json.known_bool(peek)?),
        peek => FieldValue::Number(json.known_number_bytes(peek)?),
    })
}

fn tag(row: &mut RowBuilder, name: &str, value: FieldValue) {
    if name != "__name__" {
        row.tag(name, value.text());
    }
}

impl From<JiterError> for Refusal {
    #[cold]
    fn from(error: JiterError) -> Self {
        let fault = match error.error_type {
            JiterErrorType::JsonError(fault) => fault.to_string(),
            JiterErrorType::WrongType { expected, actual } => format!("expected {expected}, found {actual}"),
        };
        Self::new(DropReason::Malformed, format!("bad JSON: {fault}"))
    }
}

/// The JSON format that `bytes` begin with, if any of their first lines opens an object or array.
pub(crate) fn guess_format(bytes: &[u8]) -> Option<Format> {
    let start = &bytes[..bytes.len().min(16 << 10)];
    let has = |names: &[&str]| names.iter().all(|name| memmem::find(start, name.as_bytes()).is_some());
    let opens_json = |line: &[u8]| {
        let line = line.trim_ascii();
        let object = line.strip_prefix(b"[").unwrap_or(line).trim_ascii_start();
        line == b"[" || object.starts_with(b"{")
    };
    if !start.split(|&byte| byte == b'\n').take(8).any(opens_json) {
        None
    } else if has(&[r#""fields""#, r#""name""#, r#""tags""#]) {
        Some(Format::TelegrafJson)
    } else if has(&[r#""labels""#, r#""__name__""#, r#""value""#]) {
        Some(Format::PrometheusAdapter)
    } else {
        Some(Format::Json)
    }
}
