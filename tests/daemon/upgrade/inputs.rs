//! Generated input for the streams of a sample, cut where a key has the most to remember.

use crate::made_up::{GESTURES, Maker, WORDS, pcm};

/// The messages before the checkpoint, those between it and the kill, and two further parts.
pub type Input = [Vec<Vec<u8>>; 4];

/// Not the rate of the model, so that the sound is resampled.
pub const SOUND_RATE: u32 = 8820;
const ROWS_A_REGIME: usize = 100;
/// The checkpoint and the later stop come just after a change, before the adaptive detector announces it.
const STEP_ENDS: [usize; 4] = [402, 440, 601, 720];

/// One of three regimes, which take turns.
pub fn regime(step: usize) -> usize {
    step / ROWS_A_REGIME % 3
}

/// Two correlated columns.
pub fn reading(maker: &mut Maker, step: usize) -> [f64; 2] {
    let ([x, y], shared) = ([[10.0, 5.0], [30.0, 5.0], [20.0, 25.0]][regime(step)], maker.noise(1.0));
    [x + shared, y + 0.5 * shared + maker.noise(1.0)]
}

fn seconds(step: usize) -> usize {
    1_700_000_000 + 10 * step
}

pub fn json(host: usize, step: usize, fields: &str) -> String {
    format!("{{\"host\":\"h{host}\",\"ts\":{},{fields}}}\n", seconds(step))
}

fn cut<T>(items: &[T], ends: [usize; 4], size: usize, message: impl Fn(&[T]) -> Vec<u8>) -> Input {
    let mut start = 0;
    ends.map(|end| items[std::mem::replace(&mut start, end)..end].chunks(size).map(&message).collect())
}

fn cut_lines(lines: &[String], ends: [usize; 4]) -> Input {
    cut(lines, ends, 25, |lines| lines.concat().into())
}

fn rows(hosts: usize, mut fields: impl FnMut(&mut Maker, usize) -> String) -> Input {
    let mut maker = Maker::new(1);
    let line = |row| json(row % hosts, row / hosts, &fields(&mut maker, row / hosts));
    cut_lines(&Vec::from_iter((0..hosts * STEP_ENDS[3]).map(line)), STEP_ENDS.map(|end| hosts * end))
}

/// Now and then `y` is missing.
pub fn readings(hosts: usize) -> Input {
    rows(hosts, |maker, step| match reading(maker, step) {
        [x, _] if step % 37 == 30 => format!(r#""x":{x:.2},"y":null"#),
        [x, y] => format!(r#""x":{x:.2},"y":{y:.2}"#),
    })
}

/// A wave whose size depends on the regime.
pub fn vibration() -> Input {
    rows(1, |maker, step| {
        format!(r#""x":{:.2}"#, [1.0, 6.0, 30.0][regime(step)] * (step as f64).sin() + maker.noise(0.1))
    })
}

/// A counter by its name, which is reset once, and one that is found out by rising.
pub fn counters() -> Input {
    let mut totals = [0.0; 2];
    rows(1, |maker, step| {
        let [x, y] = reading(maker, step);
        totals = [if step == 520 { 0.0 } else { totals[0] } + 10.0 * x, totals[1] + 10.0 * y.abs()];
        format!(r#""requests_total":{:.0},"bytes":{:.0}"#, totals[0], totals[1])
    })
}

/// Line protocol with a line for each column. Every part but the last ends between the two lines of a row.
pub fn fragments() -> Input {
    let mut maker = Maker::new(2);
    let row = |step| {
        let [x, y] = reading(&mut maker, step);
        [("x", x), ("y", y)].map(|(name, value)| format!("m,host=h0 {name}={value:.2} {}000000000\n", seconds(step)))
    };
    let lines: Vec<_> = (0..STEP_ENDS[3]).flat_map(row).collect();
    let [checkpoint, kill, stop, _] = STEP_ENDS.map(|end| 2 * end - 1);
    cut_lines(&lines, [checkpoint, kill, stop, lines.len()])
}

/// Joins four sequences with pauses. The checkpoint and the kill come within the second, and the stop in the third.
fn between_pauses<T>(sequences: [Vec<T>; 4], mut pause: impl FnMut() -> Vec<T>) -> (Vec<T>, [usize; 4]) {
    let mut feed = pause();
    let places = sequences.map(|sequence| {
        let place = (feed.len(), sequence.len());
        feed.extend(sequence.into_iter().chain(pause()));
        place
    });
    let within = |which: usize, percent: usize| places[which].0 + places[which].1 * percent / 100;
    let ends = [within(1, 45), within(1, 75), within(2, 50), feed.len()];
    (feed, ends)
}

pub fn gestures() -> Input {
    let mut maker = Maker::new(3);
    let (rows, ends) = between_pauses(GESTURES.map(|name| maker.gesture(name)), || maker.rest(40));
    let line = |(step, [x, y, z]): (usize, &[f64; 3])| json(0, step, &format!(r#""x":{x:.3},"y":{y:.3},"z":{z:.3}"#));
    cut_lines(&Vec::from_iter(rows.iter().enumerate().map(line)), ends)
}

/// Raw sound. Every part but the last ends within a sample.
pub fn words() -> Input {
    let mut maker = Maker::new(4);
    let words = WORDS.map(|word| maker.word(word, SOUND_RATE));
    let (samples, ends) = between_pauses(words, || vec![0.0; SOUND_RATE as usize * 7 / 20]);
    let bytes = pcm(&Vec::from_iter(samples.iter().map(|sample| sample + maker.noise(0.0002))));
    cut(&bytes, ends.map(|end| bytes.len().min(2 * end + 1)), 3001, <[u8]>::to_vec)
}
