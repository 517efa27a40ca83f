//! One column of a timeline: its values and its expected band in each bucket.

use regimed_data::Band;

#[derive(Clone, Debug, Default)]
pub(super) struct Track {
    pub name: String,
    /// Its part in the pages, in the warnings and in the changes.
    pub weight: [f64; 3],
    /// What its rate is per, if that is drawn in place of its level.
    pub rate_per: Option<&'static str>,
    levels: Vec<Span>,
    /// Whether it is a counter is known only at the end. This stays empty until a row is read as a rate.
    rates: Vec<Span>,
}

/// One column in one bucket.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub least: f64,
    pub most: f64,
    sum: f64,
    pub count: u64,
    /// The lowest and the highest that the band reached, so that what is drawn outside it was outside it.
    pub low: f64,
    pub high: f64,
}

impl Track {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn add_level(&mut self, bucket: usize, value: f64) {
        add(&mut self.levels, bucket, Span::of_value(value));
    }

    /// `band` is that of the `rate` if there is one, and otherwise that of the level.
    pub fn add_band(&mut self, bucket: usize, band: &Band, rate: Option<f64>) {
        match rate {
            Some(rate) => add(&mut self.rates, bucket, Span::of_value(rate).merged(Span::of_band(band))),
            None => add(&mut self.levels, bucket, Span::of_band(band)),
        }
    }

    /// What is drawn, from the first bucket on.
    pub fn spans(&self) -> &[Span] {
        if self.rate_per.is_some() { &self.rates } else { &self.levels }
    }

    pub fn halve(&mut self) {
        for spans in [&mut self.levels, &mut self.rates] {
            *spans = spans.chunks(2).map(|pair| pair.iter().copied().fold(Span::EMPTY, Span::merged)).collect();
        }
    }
}

fn add(spans: &mut Vec<Span>, bucket: usize, span: Span) {
    if spans.len() <= bucket {
        spans.resize(bucket + 1, Span::EMPTY);
    }
    spans[bucket] = spans[bucket].merged(span);
}

impl Span {
    const EMPTY: Self = Self {
        least: f64::INFINITY,
        most: f64::NEG_INFINITY,
        sum: 0.0,
        count: 0,
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
    };

    fn of_value(value: f64) -> Self {
        if value.is_nan() {
            Self::EMPTY
        } else {
            Self { least: value, most: value, sum: value, count: 1, ..Self::EMPTY }
        }
    }

    fn of_band(&Band { low, high, .. }: &Band) -> Self {
        if low.is_finite() && high.is_finite() { Self { low, high, ..Self::EMPTY } } else { Self::EMPTY }
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    pub fn has_band(&self) -> bool {
        self.low <= self.high
    }

    fn merged(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            sum: self.sum + other.sum,
            count: self.count + other.count,
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }
}
