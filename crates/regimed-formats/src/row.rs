//! Collects the parts of one row, whatever its syntax, and applies the [`Layout`] to them.

use hashbrown::HashSet;

use super::{Layout, Message, Refusal, time};
use regimed_data::{DropReason, KeyBuilder, Observation, Sound, Stamp, Strings, Time, symbol};

/// The fields that hold the time when none is named, best first.
pub(super) const TIME_FIELDS: [&str; 4] = ["ts", "timestamp", "@timestamp", "time"];
/// The label that holds a measurement's name, and the one that a tag of that name moves to.
const NAME_LABEL: &str = "name";
const NAME_TAG_LABEL: &str = "name_tag";
/// The label that holds the message key.
const MESSAGE_KEY_LABEL: &str = "key";
const MAX_FIELDS: usize = 1024;
const MAX_KEY_BYTES: usize = 4096;

/// The labels of a metric's key: its name, and then its tags.
pub fn metric_labels<'a>(
    name: &'a str,
    tags: impl Iterator<Item = (&'a str, &'a str)>,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let tags = tags.map(|(tag, value)| (if tag == NAME_LABEL { NAME_TAG_LABEL } else { tag }, value));
    [(NAME_LABEL, name)].into_iter().chain(tags)
}

/// A field's value, not yet parsed.
#[derive(Clone, Copy)]
pub(super) enum FieldValue<'a> {
    Number(&'a [u8]),
    Text(&'a str),
    Flag(bool),
    Null,
}

impl<'a> FieldValue<'a> {
    pub fn text(self) -> &'a str {
        match self {
            Self::Number(digits) => str::from_utf8(digits).unwrap_or_default(),
            Self::Text(text) => text,
            Self::Flag(true) => "true",
            Self::Flag(false) => "false",
            Self::Null => "",
        }
    }

    fn bytes(self) -> &'a [u8] {
        if let Self::Number(digits) = self { digits } else { self.text().as_bytes() }
    }

    pub fn number(self) -> f64 {
        match self {
            Self::Flag(flag) => flag.into(),
            _ => fast_float2::parse(self.bytes()).unwrap_or(f64::NAN),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct RowBuilder {
    pub layout: Layout,
    /// The layout's columns, and the fields that are one of them if their measurement's name is put in front.
    named: HashSet<String>,
    suffixes: HashSet<String>,
    /// The measurement, in the formats that have one.
    pub name: String,
    tag_names: Strings,
    tag_values: Strings,
    tag_order: Vec<usize>,
    columns: Strings,
    values: Vec<f64>,
    /// The best time field so far, with its rank.
    time: Option<(usize, Result<Time, String>)>,
    overfull: bool,
    key: KeyBuilder,
}

impl RowBuilder {
    pub fn new(layout: Layout) -> Self {
        let suffixes = layout.columns.iter().flat_map(|name| name.match_indices('.').map(|(at, _)| &name[at + 1..]));
        let (named, suffixes) = (layout.columns.iter().cloned().collect(), suffixes.map(str::to_owned).collect());
        Self { layout, named, suffixes, ..Self::default() }
    }

    pub fn start(&mut self) {
        self.name.clear();
        self.tag_names.clear();
        self.tag_values.clear();
        self.columns.clear();
        self.values.clear();
        (self.time, self.overfull) = (None, false);
    }

    /// A field of a plain row, which may be its time.
    pub fn plain_field(&mut self, name: &str, value: FieldValue) {
        let rank = match &self.layout.time {
            Some(_) => None,
            None => TIME_FIELDS.iter().position(|&field| field == name),
        };
        match rank {
            Some(rank) if !self.named.contains(name) => self.ranked_time(rank, value),
            _ => self.field(name, value),
        }
    }

    /// A field that is a column, unless the layout has another use for it.
    pub fn field(&mut self, name: &str, value: FieldValue) {
        if self.layout.time.as_deref() == Some(name) {
            return self.ranked_time(0, value);
        }
        if self.layout.key.iter().any(|label| label == name) {
            if !matches!(value, FieldValue::Null) {
                self.tag(name, value.text());
            }
            return;
        }
        if self.is_symbol(name) {
            return self.column(name, if let FieldValue::Null = value { f64::NAN } else { symbol(value.text()) });
        }
        let wanted = if self.named.is_empty() {
            matches!(value, FieldValue::Number(_) | FieldValue::Null)
        } else {
            // The engine ignores a suffix that turns out to be of another measurement.
            self.named.contains(name) || self.suffixes.contains(name)
        };
        if wanted {
            self.column(name, value.number());
        }
    }

    fn column(&mut self, name: &str, value: f64) {
        self.overfull |= self.values.len() == MAX_FIELDS;
        if !self.overfull {
            self.columns.push(name);
            self.values.push(value);
        }
    }

    /// The one value of a sample, whose column is named after its metric.
    pub fn sample(&mut self, value: f64) {
        self.columns.push(&self.name);
        self.values.push(value);
    }

    pub fn tag(&mut self, name: &str, value: &str) {
        if self.is_symbol(name) {
            self.column(name, symbol(value));
        }
        self.overfull |= self.tag_names.len() == MAX_FIELDS;
        if !self.overfull {
            self.tag_names.push(name);
            self.tag_values.push(value);
        }
    }

    /// The time that a metric format gives. A field that the layout names outranks it.
    pub fn timestamp(&mut self, value: FieldValue) {
        self.ranked_time(1, value);
    }

    fn ranked_time(&mut self, rank: usize, value: FieldValue) {
        if !matches!(value, FieldValue::Null) && self.time.as_ref().is_none_or(|&(best, _)| rank <= best) {
            let time = time::parse(value.bytes(), self.layout.time_unit);
            self.time = Some((rank, time.map_err(|fault| format!("the time {:.40?} {fault}", value.text()))));
        }
    }

    fn is_symbol(&self, name: &str) -> bool {
        self.layout.symbols.iter().any(|symbol| symbol == name)
    }

    pub fn finish(&mut self, message: &Message) -> Result<Observation<'_>, Refusal> {
        let is_metric = !self.name.is_empty();
        if is_metric && !self.layout.measurements.is_empty() && !self.layout.measurements.contains(&self.name) {
            return Err(DropReason::Unselected.into());
        }
        if self.overfull {
            return Err(Refusal::new(DropReason::ColumnLimit, format!("the row has over {MAX_FIELDS} fields")));
        }
        if self.values.is_empty() {
            return Err(Refusal::new(DropReason::NoValues, self.lack_of_columns()));
        }
        let stamp = match (self.time.take(), &self.layout.time) {
            (Some((_, time)), _) => Stamp::Stated(time.map_err(|fault| Refusal::new(DropReason::BadTime, fault))?),
            (None, Some(field)) => return Err(Refusal::new(DropReason::BadTime, format!("no time field `{field}`"))),
            (None, None) => message.time.map_or(Stamp::Unknown, Stamp::Received),
        };
        let keyed_by_name = self.layout.key.is_empty() || self.layout.key.iter().any(|label| label == NAME_LABEL);
        let is_sample = matches!(&*self.columns, [only] if *only == self.name);
        if is_metric && !is_sample {
            self.qualify_columns(keyed_by_name);
        }

        let tag = |at: usize| (self.tag_names[at].as_str(), self.tag_values[at].as_str());
        let key = if !self.layout.key.is_empty() {
            let value_of = |label: &str| match self.tag_names.iter().position(|name| name == label) {
                Some(at) => Some(tag(at).1),
                None => (is_metric && label == NAME_LABEL).then_some(self.name.as_str()),
            };
            if let Some(label) = self.layout.key.iter().find(|label| value_of(label).is_none()) {
                return Err(Refusal::new(DropReason::NoKey, format!("no key field `{label}`")));
            }
            self.key.build(self.layout.key.iter().filter_map(|label| Some((label.as_str(), value_of(label)?))))
        } else if is_metric {
            self.tag_order.clear();
            self.tag_order.extend(0..self.tag_names.len());
            self.tag_order.sort_unstable_by_key(|&at| tag(at));
            self.tag_order.dedup_by_key(|&mut at| tag(at).0);
            self.key.build(metric_labels(&self.name, self.tag_order.iter().map(|&at| tag(at))))
        } else {
            message_key(message, &mut self.key)
        };
        check_key(key)?;
        let fragment = is_metric && !(is_sample && keyed_by_name);
        Ok(Observation { key, stamp, fragment, ..Observation::new(&self.columns, &self.values) })
    }

    /// The observation that a message of audio is.
    pub fn sound<'a>(&'a mut self, sound: Sound<'a>, message: &Message) -> Result<Observation<'a>, Refusal> {
        let (key, stamp) = (message_key(message, &mut self.key), message.time.map_or(Stamp::Unknown, Stamp::Received));
        check_key(key)?;
        let (ends_message, sound) = (self.layout.marks_ends, Some(sound));
        Ok(Observation { key, stamp, ends_message, sound, ..Observation::new(&[], &[]) })
    }

    /// Renames fields to `measurement.field` where the layout calls them so, or joins several measurements.
    fn qualify_columns(&mut self, keyed_by_name: bool) {
        let joins = self.named.is_empty() && self.layout.measurements.len() > 1 && !keyed_by_name;
        for column in self.columns.iter_mut().filter(|column| joins || self.suffixes.contains(*column)) {
            column.insert(0, '.');
            column.insert_str(0, &self.name);
            if !joins && !self.named.contains(column) {
                column.drain(..=self.name.len());
            }
        }
    }

    fn lack_of_columns(&self) -> String {
        match self.layout.columns.as_slice() {
            [] => "the row has no numeric field; numbers in quotes count only if `columns` names them".into(),
            columns => format!("the row has none of the fields {}", columns.join(", ")),
        }
    }
}

fn message_key<'a>(message: &Message, key: &'a mut KeyBuilder) -> &'a str {
    // Binary keys are escaped: replacing their bad bytes would make different keys equal.
    let text = message.key.filter(|key| !key.is_empty()).map(|key| match str::from_utf8(key) {
        Ok(text) => std::borrow::Cow::Borrowed(text),
        Err(_) => key.escape_ascii().to_string().into(),
    });
    key.build(text.as_deref().map(|text| (MESSAGE_KEY_LABEL, text)))
}

fn check_key(key: &str) -> Result<(), Refusal> {
    if key.len() > MAX_KEY_BYTES {
        return Err(Refusal::new(DropReason::TooLarge, format!("the key is over {MAX_KEY_BYTES} bytes")));
    }
    Ok(())
}
