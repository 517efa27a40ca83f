//! Influx line protocol: `measurement,tag=value field=1.5,count=2i timestamp`.

use super::Refusal;
use super::message::Parsed;
use super::row::{FieldValue, RowBuilder};
use super::row_output::RowOutput;
use regimed_data::DropReason;

const OPEN_STRING: &str = "a string is not closed";

pub(super) fn decode(payload: &[u8], rows: &mut RowOutput, scratch: &mut [String; 2]) {
    // The text up to the first byte that is not UTF-8, and where in the payload it ends.
    let (mut text, mut text_end) = ("", 0);
    let mut offset = 0;
    while offset < payload.len() {
        if offset >= text_end {
            let rest = &payload[offset..];
            text = str::from_utf8(rest).unwrap_or_else(|_| rest.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
            text_end = offset + text.len();
        }
        let mut parser = LineParser(text[text.len() - (text_end - offset)..].trim_ascii_start());
        let start = text_end - parser.0.len();
        if start == payload.len() {
            return;
        }
        if parser.0.starts_with('#') {
            offset = memchr::memchr(b'\n', &payload[start..]).map_or(payload.len(), |at| start + at + 1);
            continue;
        }
        offset = match parser.line(rows.row, scratch) {
            Ok(()) if parser.0.is_empty() && text_end < payload.len() => {
                rows.skip_line(start, DropReason::NotUtf8.into())
            }
            Ok(()) => {
                let end = text_end - parser.0.len();
                rows.finish(start, end);
                end
            }
            Err(refusal) => rows.skip_line(start, refusal),
        };
    }
}

/// Whether `line` is line protocol.
pub(super) fn is_line(line: &str) -> bool {
    check(line).is_ok()
}

/// Whether the first row of `text` ends inside a string field.
pub(super) fn has_open_string(text: &str) -> bool {
    check(text).is_err_and(|refusal| refusal.detail.ends_with(OPEN_STRING))
}

fn check(text: &str) -> Parsed {
    LineParser(text).line(&mut RowBuilder::default(), &mut Default::default())
}

/// The text that is still to be read.
struct LineParser<'a>(&'a str);

impl<'a> LineParser<'a> {
    /// Reads up to the line feed that ends a row. String fields may hold others.
    fn line(&mut self, row: &mut RowBuilder, [name, value]: &mut [String; 2]) -> Parsed {
        row.start();
        row.name.push_str(self.word(false, name));
        ensure(!row.name.is_empty(), "no measurement")?;
        while self.eat(b',') {
            let name = self.word(true, name);
            ensure(!name.is_empty() && self.eat(b'='), "a tag is not name=value")?;
            row.tag(name, self.word(false, value));
        }
        ensure(self.eat_spaces(), "no fields")?;
        loop {
            let name = self.word(true, name);
            ensure(!name.is_empty() && self.eat(b'='), "a field is not name=value")?;
            row.field(name, self.value(value)?);
            if !self.eat(b',') {
                break;
            }
        }
        if self.eat_spaces() && !self.at_line_end() {
            row.timestamp(FieldValue::Number(self.word(false, value).as_bytes()));
            self.eat_spaces();
        }
        ensure(self.at_line_end(), "text after the last field")
    }

    fn value<'s>(&mut self, scratch: &'s mut String) -> Parsed<FieldValue<'s>>
    where
        'a: 's,
    {
        if self.eat(b'"') {
            let text = self.until(|byte| byte == b'"', |byte| matches!(byte, b'"' | b'\\'), scratch);
            return ensure(self.eat(b'"'), OPEN_STRING).map(|()| FieldValue::Text(text));
        }
        let word = self.word(false, scratch);
        let digits = word.strip_suffix(['i', 'u']).unwrap_or(word);
        Ok(match word {
            _ if fast_float2::parse::<f64, _>(digits).is_ok() => FieldValue::Number(digits.as_bytes()),
            "t" | "T" | "true" | "True" | "TRUE" => FieldValue::Flag(true),
            "f" | "F" | "false" | "False" | "FALSE" => FieldValue::Flag(false),
            _ => return Err(malformed(&format!("{word:.40?} is not a number, a boolean or a quoted string"))),
        })
    }

    /// A name or a bare value.
    #[inline]
    fn word<'s>(&mut self, ends_at_equals: bool, scratch: &'s mut String) -> &'s str
    where
        'a: 's,
    {
        let ends = |byte| matches!(byte, b',' | b' ' | b'\n' | b'\r') || (ends_at_equals && byte == b'=');
        self.until(ends, |byte| matches!(byte, b',' | b' ' | b'='), scratch)
    }

    /// The text before the first byte that `ends` it. A backslash is dropped before a byte that is `escaped`.
    #[inline]
    fn until<'s>(&mut self, ends: impl Fn(u8) -> bool, escaped: impl Fn(u8) -> bool, scratch: &'s mut String) -> &'s str
    where
        'a: 's,
    {
        scratch.clear();
        loop {
            let length = self.0.bytes().position(|byte| byte == b'\\' || ends(byte)).unwrap_or(self.0.len());
            let (piece, rest) = self.0.split_at(length);
            self.0 = rest;
            let backslash = self.eat(b'\\');
            if !backslash && scratch.is_empty() {
                return piece;
            }
            scratch.push_str(piece);
            if !backslash {
                return scratch;
            }
            let literal = self.0.bytes().next().filter(|&byte| escaped(byte) && self.eat(byte));
            scratch.push(literal.unwrap_or(b'\\').into());
        }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.0.as_bytes().first() == Some(&byte);
        if found {
            self.0 = &self.0[1..];
        }
        found
    }

    fn eat_spaces(&mut self) -> bool {
        let found = self.eat(b' ');
        while self.eat(b' ') {}
        found
    }

    fn at_line_end(&self) -> bool {
        matches!(self.0.as_bytes(), [] | [b'\n' | b'\r', ..])
    }
}

#[inline]
fn ensure(holds: bool, fault: &str) -> Parsed {
    if holds { Ok(()) } else { Err(malformed(fault)) }
}

#[cold]
fn malformed(fault: &str) -> Refusal {
    Refusal::new(DropReason::Malformed, format!("bad line protocol: {fault}"))
}
