//! Records as JSON. There is one for every observation, so they are written directly and without allocating.

use jiff::fmt::temporal::DateTimePrinter;

use regimed_data::{Alert, Body, Change, Reading, Record, Time, Verdict, quote_json};

/// Writes records. It remembers the last times that it wrote, and its output does not depend on them.
#[derive(Debug, Default)]
pub struct RecordWriter {
    born: TimeText,
    time: TimeText,
}

impl RecordWriter {
    /// Appends `record` as one JSON object, with no line feed.
    pub fn write(&mut self, record: &Record, out: &mut Vec<u8>) {
        let mut json = JsonWriter(out);
        json.raw(match record.body {
            Body::State { .. } => r#"{"type":"state","stream":"#,
            Body::Change { .. } => r#"{"type":"change","stream":"#,
            Body::Alert(_) => r#"{"type":"alert","stream":"#,
            Body::Class { .. } => r#"{"type":"class","stream":"#,
        });
        json.text(record.stream).raw(r#","key":"#).raw(record.key.as_json());
        json.raw(r#","born":"#).raw(self.born.of(record.born));
        json.raw(r#","ts":"#).raw(self.time.of(record.time));
        json.raw(r#","index":"#).integer(record.index);
        match record.body {
            Body::State { reading, name } => json.state(reading).name(name),
            Body::Change { change, learning, name } => json.change(change, learning).name(name),
            Body::Alert(alert) => json.alert(alert),
            Body::Class { verdict, since_index, until_index } => json
                .raw(r#","since_index":"#)
                .integer(since_index)
                .raw(r#","until_index":"#)
                .integer(until_index)
                .verdict(verdict),
        }
        .raw("}");
    }
}

/// A time and its JSON.
#[derive(Debug, Default)]
struct TimeText(Option<Time>, String);

impl TimeText {
    fn of(&mut self, time: Option<Time>) -> &str {
        let Some(instant) = time else { return "null" };
        if self.0 != time {
            self.0 = time;
            self.1.clear();
            self.1.push('"');
            DateTimePrinter::new().print_timestamp(&instant.timestamp(), &mut self.1).expect("a String takes any text");
            self.1.push('"');
        }
        &self.1
    }
}

#[inline]
fn digits(number: f64, buffer: &mut zmij::Buffer) -> &str {
    if number.is_finite() { buffer.format_finite(number) } else { "null" }
}

struct JsonWriter<'a>(&'a mut Vec<u8>);

impl JsonWriter<'_> {
    fn state(&mut self, reading: &Reading) -> &mut Self {
        // Copying digits straight after they are made would wait for them to reach memory, so all are made first.
        let [a, b, c, d] = &mut <[zmij::Buffer; 4]>::default();
        let (probability, surprise) = (digits(reading.probability, a), digits(reading.surprise, b));
        let (own, sequence) = (digits(reading.log_likelihood, c), digits(reading.sequence_log_likelihood, d));
        self.raw(r#","state":"#).integer(reading.state.into());
        self.raw(r#","probability":"#).raw(probability);
        self.raw(r#","posterior":"#).object(&reading.posterior, |json, &(state, belief)| {
            let (is_known, buffer) = (belief.to_bits() == reading.probability.to_bits(), &mut zmij::Buffer::new());
            let belief = if is_known { probability } else { digits(belief, buffer) };
            json.raw("\"").integer(state.into()).raw("\":").raw(belief);
        });
        self.raw(r#","log_likelihood":"#).raw(own);
        self.raw(r#","sequence_log_likelihood":"#).raw(sequence);
        self.raw(r#","surprise":"#).raw(surprise);
        self.raw(r#","model_version":"#).integer(reading.model_version)
    }

    fn change(&mut self, change: &Change, learning: bool) -> &mut Self {
        self.raw(r#","from":"#).integer(change.from.into()).raw(r#","to":"#).integer(change.to.into());
        self.raw(r#","novel":"#).flag(change.novel).raw(r#","learning":"#).flag(learning);
        self.raw(r#","since":"#).raw(TimeText::default().of(change.since));
        self.raw(r#","since_index":"#).integer(change.since_index);
        self.raw(r#","columns":"#).object(&change.columns, |json, column| {
            json.text(&column.name).raw(r#":{"mean":"#).pair(column.mean).raw(r#","spread":"#).pair(column.spread);
            json.raw(r#","share":"#).number(column.share).raw("}");
        });
        self.raw(r#","summary":"#).text(&change.summary)
    }

    fn alert(&mut self, alert: &Alert) -> &mut Self {
        self.raw(r#","serial":"#).integer(alert.serial);
        match alert.resolution {
            None => self.raw(r#","status":"firing""#),
            Some(resolution) => self.raw(r#","status":"resolved","reason":"#).text(resolution.label()),
        };
        self.raw(r#","severity":"#).text(alert.severity.label());
        self.raw(r#","since":"#).raw(TimeText::default().of(alert.since));
        self.raw(r#","since_index":"#).integer(alert.since_index);
        self.raw(r#","columns":"#).object(&alert.columns, |json, column| {
            json.text(&column.name).raw(r#":{"value":"#).number(column.value);
            json.raw(r#","expected":"#).number(column.expected).raw("}");
        });
        self.raw(r#","summary":"#).text(&alert.summary)
    }

    fn verdict(&mut self, verdict: &Verdict) -> &mut Self {
        match verdict.label {
            Some(label) => self.raw(r#","label":"#).text(label),
            None => self.raw(r#","label":null"#),
        };
        self.raw(r#","probability":"#).number(verdict.probability);
        self.raw(r#","log_likelihoods":"#).object(&verdict.log_likelihoods, |json, &(label, log_likelihood)| {
            json.text(label).raw(":").number(log_likelihood);
        })
    }

    fn name(&mut self, name: Option<&str>) -> &mut Self {
        match name {
            Some(name) => self.raw(r#","name":"#).text(name),
            None => self,
        }
    }

    fn object<T>(&mut self, members: &[T], write: impl Fn(&mut Self, &T)) -> &mut Self {
        self.raw("{");
        for (place, member) in members.iter().enumerate() {
            if place > 0 {
                self.raw(",");
            }
            write(self, member);
        }
        self.raw("}")
    }

    fn pair(&mut self, [before, after]: [f64; 2]) -> &mut Self {
        self.raw("[").number(before).raw(",").number(after).raw("]")
    }

    fn number(&mut self, number: f64) -> &mut Self {
        self.raw(digits(number, &mut zmij::Buffer::new()))
    }

    #[inline]
    fn integer(&mut self, integer: u64) -> &mut Self {
        match integer {
            // Most are the numbers of states.
            0..10 => self.0.push(b'0' + integer as u8),
            _ => self.0.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes()),
        }
        self
    }

    fn flag(&mut self, flag: bool) -> &mut Self {
        self.raw(if flag { "true" } else { "false" })
    }

    fn text(&mut self, text: &str) -> &mut Self {
        quote_json(text, |piece| self.0.extend_from_slice(piece.as_bytes()));
        self
    }

    #[inline]
    fn raw(&mut self, json: &str) -> &mut Self {
        self.0.extend_from_slice(json.as_bytes());
        self
    }
}
