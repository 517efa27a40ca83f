//! CoNLL text: a token on each line, its fields split by spaces or tabs, and a blank line after each sequence.

use super::{Input, ReadError};
use regimed_data::counted;

/// The lines from which a file is judged.
const LINES_TO_JUDGE: usize = 200;

/// A whole CoNLL file, in which every token has the same number of fields.
#[derive(Debug)]
pub struct Conll {
    text: String,
    width: usize,
}

/// One line of a [`Conll`] file.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// Whether it begins a sequence.
    pub is_first: bool,
    /// The line, without space at either end.
    pub line: &'a str,
}

impl<'a> Token<'a> {
    /// The line's fields.
    pub fn fields(self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.line.split_ascii_whitespace()
    }
}

impl Conll {
    /// Whether `input` looks less like a table than like CoNLL text. A table has commas or semicolons throughout, or a
    /// first line with one of the `headings`, or numbers in most rows: under a heading, or unless `numbers_are_tokens`.
    pub fn is_likely(input: &mut Input, headings: &[&str], numbers_are_tokens: bool) -> Result<bool, ReadError> {
        let sample = String::from_utf8_lossy(input.sample(|_| false)?).replace('\r', "\n");
        let lines: Vec<_> = tokens(&sample).take(LINES_TO_JUDGE).map(|(_, token)| token).collect();
        let Some(&first) = lines.first() else { return Ok(false) };
        let mostly = |is: fn(Token) -> bool| 2 * lines.iter().filter(|&&token| is(token)).count() > lines.len();
        let has_number = |token: Token| token.fields().any(|field| field.parse::<f64>().is_ok());
        let is_numeric = mostly(has_number) && !(numbers_are_tokens && has_number(first));
        let has_heading = first.fields().any(|field| headings.contains(&field));
        Ok(!has_heading && !is_numeric && !mostly(|token| token.line.contains([',', ';'])))
    }

    /// Reads all of `input`.
    pub fn read(mut input: Input) -> Result<Self, ReadError> {
        while !input.has_ended() {
            input.refill()?;
        }
        let bytes = &*input.pending();
        let text = str::from_utf8(bytes).map_err(|error| {
            let line = 1 + memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count();
            ReadError::File(format!("line {line} is not UTF-8; save the file as UTF-8"))
        })?;
        let text = if text.trim_end().contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
        let width = tokens(&text).next().ok_or_else(|| ReadError::File("the file is empty".into()))?.1.fields().count();
        if let Some((line, token)) = tokens(&text).find(|(_, token)| token.fields().count() != width) {
            let found = counted(token.fields().count() as u64, "field");
            return Err(ReadError::File(format!("line {line} has {found}, but the first token has {width}")));
        }
        Ok(Self { text, width })
    }

    /// The number of fields in a token.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The name by which models and streams know a field: `token`, `field1`, `field2` and so on.
    pub fn field_name(field: usize) -> String {
        if field == 0 { "token".into() } else { format!("field{field}") }
    }

    /// All tokens, in order.
    pub fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        tokens(&self.text).map(|(_, token)| token)
    }
}

/// Each token with its line number.
fn tokens(text: &str) -> impl Iterator<Item = (usize, Token<'_>)> {
    let mut after_gap = true;
    (1..).zip(text.lines().map(str::trim_ascii)).filter_map(move |(number, line)| {
        let is_first = std::mem::replace(&mut after_gap, line.is_empty());
        (!line.is_empty()).then_some((number, Token { is_first, line }))
    })
}
