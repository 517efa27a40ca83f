//! One timeline from top to bottom: heading, alerts, changes in words, ribbon of regimes, panels and the axis of time.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Range;

use maud::{Markup, html};

use super::axis::{number_ticks, time_ticks};
use super::captions::captions;
use super::drawing::{LEFT, RIGHT_MARGIN, colour, label, px, text_width};
use super::timeline::{ChangeMarker, Timeline};
use super::track::Span;
use regimed_data::{Time, counted};

/// The most panels on a page, over all its charts.
const MAX_PANELS: usize = 8;
const CAPTION_LANES: usize = 3;
const RIBBON_HEIGHT: f64 = 18.0;
/// With more changes than this, only the novel ones are marked. The ribbon shows the rest.
const MAX_MARKS: usize = 90;
const PIXELS_A_TICK: f64 = 100.0;

pub(super) struct Chart<'a> {
    pub timeline: &'a Timeline,
    /// The columns that get a panel.
    shown: Vec<usize>,
    panel_height: f64,
    /// Where the data ends across the page.
    pub right: f64,
    /// Where each bucket begins across the page, and where the last ends.
    pub edges: Vec<f64>,
    pub ticks: Vec<(f64, String)>,
    /// The buckets of each stay in a regime.
    pub stays: Vec<(Range<usize>, u32)>,
    is_timed: bool,
}

impl<'a> Chart<'a> {
    /// The chart of a timeline with some rows, on a page that has `charts` in all.
    pub fn new(timeline: &'a Timeline, charts: usize, width: f64) -> Self {
        let mut shown: Vec<_> = (0..timeline.tracks.len()).collect();
        let weight = |column: usize| timeline.tracks[column].weight;
        shown.sort_by(|&a, &b| weight(b).partial_cmp(&weight(a)).unwrap_or(Ordering::Equal));
        shown.truncate((MAX_PANELS / charts).max(2));
        shown.sort_unstable();
        let panel_height = (260.0 / (shown.len() * charts) as f64).max(84.0).round();

        let times = timeline.buckets.iter().map(|bucket| bucket.time).chain([timeline.last_time]);
        let mut seconds: Vec<_> = times.map(|time| time.map(Time::seconds)).collect::<Option<_>>().unwrap_or_default();
        // A row dated in the future must not squeeze the rest into a corner.
        for at in (1..seconds.len()).rev() {
            seconds[at - 1] = seconds[at - 1].min(seconds[at]);
        }
        let is_timed = seconds.first().zip(seconds.last()).is_some_and(|(first, last)| last - first >= 2.0);
        let rows =
            timeline.buckets.iter().map(|bucket| bucket.index).chain([timeline.buckets[0].index + timeline.rows]);
        let places = if is_timed { seconds } else { rows.map(|index| index as f64).collect() };
        let (first, last) = (places[0], places[places.len() - 1]);
        let right = width - RIGHT_MARGIN;
        let across = |place: f64| px(LEFT + (right - LEFT) * (place - first) / (last - first));
        let ticks = if is_timed { time_ticks } else { number_ticks }(
            first,
            last,
            ((right - LEFT) / PIXELS_A_TICK).max(4.0) as usize,
        );

        let mut end = 0;
        let stays = timeline.buckets.chunk_by(|a, b| a.state == b.state).map(|stay| {
            end += stay.len();
            (end - stay.len()..end, stay[0].state)
        });
        Self {
            timeline,
            shown,
            panel_height,
            right,
            edges: places.into_iter().map(across).collect(),
            ticks: ticks.into_iter().map(|(place, label)| (across(place), label)).collect(),
            stays: stays.collect(),
            is_timed,
        }
    }

    /// Draws from `y` down, and moves it below the chart. So does each part.
    pub fn draw(&self, y: &mut f64) -> Markup {
        html! {
            @if self.timeline.alerts > 0 { (self.alert_lane(y)) }
            (self.changes(y))
            (self.ribbon(y))
            @for &column in &self.shown { (self.column_panel(column, self.panel_height, y)) }
            @if !self.timeline.buckets[0].surprise.is_nan() { (self.surprise_panel(y)) }
            @for (x, text) in &self.ticks { text.faint x=(x) y=(*y + 17.0) text-anchor="middle" { (text) } }
            @let () = *y += 34.0;
        }
    }

    pub fn heading(&self, title: &str, y: &mut f64) -> Markup {
        let timeline = self.timeline;
        let regimes = timeline.names.len() as u64;
        let mut facts = vec![counted(timeline.rows, "row")];
        if timeline.alerts > 0 {
            facts.extend([counted(timeline.pages, "page"), counted(timeline.alerts - timeline.pages, "warning")]);
        }
        facts.extend([counted(regimes, "regime"), counted(timeline.changes, "change")]);
        if let Some(first) = timeline.buckets[0].time.filter(|_| self.is_timed) {
            facts.push(first.timestamp().strftime("from %Y-%m-%d %H:%M UTC").to_string());
        }
        if self.shown.len() < timeline.tracks.len() {
            facts.push(format!("the {} of {} columns that moved most", self.shown.len(), timeline.tracks.len()));
        }
        *y += 52.0;
        html! {
            text.title x=(LEFT) y=(*y - 27.0) { (label(title, 90)) }
            text.faint x=(LEFT) y=(*y - 9.0) { (facts.join(" · ")) }
        }
    }

    pub fn has_bands(&self) -> bool {
        self.shown.iter().any(|&column| self.timeline.tracks[column].spans().iter().any(Span::has_band))
    }

    fn marks(&self) -> impl DoubleEndedIterator<Item = (f64, &ChangeMarker)> + Clone {
        self.edges.iter().zip(&self.timeline.buckets).filter_map(|(&x, bucket)| Some((x, bucket.mark.as_deref()?)))
    }

    /// A marker for each change, and the novel ones in words unless pages have those.
    fn changes(&self, y: &mut f64) -> Markup {
        let novel = self.marks().rev().filter(|(_, mark)| mark.novel).map(|(x, mark)| (x, &*mark.summary));
        let captions = captions(novel, if self.timeline.pages > 0 { 0 } else { CAPTION_LANES }, self.right, y);
        let marks_all = self.marks().count() <= MAX_MARKS;
        html! {
            (captions)
            @for novel in [false, true] {
                @for (x, mark) in self.marks().filter(|(_, mark)| mark.novel == novel && (novel || marks_all)) {
                    g { title { (label(&mark.summary, 200)) } (triangle(x, *y - 2.0, novel)) }
                }
            }
        }
    }

    fn ribbon(&self, y: &mut f64) -> Markup {
        let top = *y;
        *y += RIBBON_HEIGHT;
        html! {
            text.faint x=(LEFT - 8.0) y=(top + 13.0) text-anchor="end" { "regime" }
            (self.shading(top, RIBBON_HEIGHT))
            @for (stay, state) in &self.stays {
                @let (from, to) = (self.edges[stay.start], self.edges[stay.end]);
                @let names = self.timeline.names.get(state).into_iter().flatten().map(|name| label(name, 24));
                @if let Some(text) = names.chain([state.to_string()]).find(|text| text_width(text) + 2.0 < to - from) {
                    text.regime x=(px((from + to) / 2.0)) y=(top + 13.0) text-anchor="middle" { (text) }
                }
            }
        }
    }

    /// Each regime's colour over its stays.
    pub fn shading(&self, top: f64, height: f64) -> Markup {
        let states: BTreeSet<_> = self.stays.iter().map(|stay| stay.1).collect();
        html! {
            @for state in states {
                path fill=(colour(state)) d={
                    @for (stay, _) in self.stays.iter().filter(|stay| stay.1 == state) {
                        @let from = self.edges[stay.start];
                        "M" (from) " " (top) "v" (height) "H" (self.edges[stay.end]) "V" (top) "z"
                    }
                } {}
            }
        }
    }
}

pub(super) fn triangle(x: f64, tip: f64, novel: bool) -> Markup {
    html! { path class=(if novel { "novel" } else { "known" }) d={ "M" (x) " " (tip) "l-4-7h8z" } {} }
}
