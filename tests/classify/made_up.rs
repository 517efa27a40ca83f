//! Synthetic words and gestures.

use std::f64::consts::{PI, TAU};
use std::fmt::Write;
use std::io::Cursor;

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::StandardNormal;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use waveadapter::{SampleFormat, WavSpec, WavWriter};

use crate::support::Scratch;

pub const WORDS: [&str; 4] = ["ai", "ia", "oi", "uau"];
pub const GESTURES: [&str; 4] = ["circle", "left", "right", "shake"];

pub struct Maker(pub Xoshiro256PlusPlus);

impl Maker {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn noise(&mut self, spread: f64) -> f64 {
        spread * self.0.sample::<f64, _>(StandardNormal)
    }

    pub fn hiss(&mut self, samples: usize, spread: f64) -> Vec<f64> {
        (0..samples).map(|_| self.noise(spread)).collect()
    }

    /// A voice that glides through the vowels of `word`. It is the same sound at any `rate`.
    pub fn word(&mut self, word: &str, rate: u32) -> Vec<f64> {
        let formants = |vowel| match vowel {
            b'a' => [750.0, 1200.0],
            b'i' => [280.0, 2300.0],
            b'o' => [480.0, 850.0],
            _ => [300.0, 700.0],
        };
        let vowels: Vec<[f64; 2]> = word.bytes().map(formants).collect();
        let [seconds, pitch, throat, gain] =
            [0.3..0.5, 100.0..180.0, 0.94..1.06, 0.01..0.06].map(|range| self.0.random_range::<f64, _>(range));
        let sample = |at: u32| {
            let time = f64::from(at) / f64::from(rate);
            let place = time / seconds * (vowels.len() - 1) as f64;
            let (from, to) = (vowels[place as usize], vowels[place as usize + 1]);
            let peaks = [0, 1].map(|which| throat * (from[which] + place.fract() * (to[which] - from[which])));
            let harmonic = |number: u32| {
                let hz = pitch * f64::from(number);
                peaks.iter().map(|peak| 1.0 / (1.0 + ((hz - peak) / 90.0).powi(2))).sum::<f64>()
                    * (TAU * hz * time).sin()
            };
            gain * (PI * time / seconds).sin().sqrt() * (1..(3000.0 / pitch) as u32).map(harmonic).sum::<f64>()
        };
        (0..(seconds * f64::from(rate)) as u32).map(sample).collect()
    }

    /// Three axes that start and end at rest. `left` and `right` pass through the same values in opposite orders.
    pub fn gesture(&mut self, name: &str) -> Vec<[f64; 3]> {
        let (rows, size) = (self.0.random_range(35..55), self.0.random_range(2.5..3.5));
        let row = |row: u32| {
            let turn = TAU * f64::from(row) / f64::from(rows);
            let [x, y] = match name {
                "circle" => [turn.sin(), 1.0 - turn.cos()],
                "left" => [-turn.sin(), 0.0],
                "right" => [turn.sin(), 0.0],
                "ramp" => [0.0, turn / TAU / 3.0],
                "hold" => [(4.0 * (turn / 2.0).sin()).min(1.0), 0.0],
                "taps" => [(4.0 * turn.sin().abs() - 3.0).max(0.0), 0.0],
                "shake" => [0.0, (4.0 * turn).sin()],
                _ => [-3.0 * (turn / 2.0).sin(), -2.0 * (turn / 2.0).sin()],
            };
            [size * x + self.noise(0.05), size * y + self.noise(0.05), 9.8 + self.noise(0.05)]
        };
        (0..rows).map(row).collect()
    }

    pub fn rest(&mut self, rows: usize) -> Vec<[f64; 3]> {
        (0..rows).map(|_| [self.noise(0.05), self.noise(0.05), 9.8 + self.noise(0.05)]).collect()
    }

    /// A table with `each` examples of every one of these gestures.
    pub fn gesture_table(&mut self, names: &[&str], each: usize) -> String {
        let mut table = String::from("sequence,label,x,y,z\n");
        for (sequence, label) in names.repeat(each).into_iter().enumerate() {
            for [x, y, z] in self.gesture(label) {
                writeln!(table, "{sequence},{label},{x:.3},{y:.3},{z:.3}").unwrap();
            }
        }
        table
    }

    /// Writes `each` recordings of every word into its own folder under `folder`.
    pub fn word_folders(&mut self, scratch: &Scratch, folder: &str, each: usize) {
        for (take, word) in WORDS.repeat(each).into_iter().enumerate() {
            scratch
                .write(&format!("{folder}/{word}/{take}.wav"), wav(&self.word(word, 8000), 8000, 1, SampleFormat::I16));
        }
    }
}

/// A WAV file with `samples` in its last channel, and silence in any others.
pub fn wav(samples: &[f64], rate: u32, channels: usize, format: SampleFormat) -> Vec<u8> {
    let frames: Vec<f64> =
        samples.iter().flat_map(|&sample| std::iter::repeat_n(0.0, channels - 1).chain([sample])).collect();
    let mut file = Cursor::new(Vec::new());
    let mut writer = WavWriter::new(&mut file, WavSpec::new(channels, rate as usize, format)).unwrap();
    writer.write_float_buffer(&InterleavedSlice::new(&frames[..], channels, samples.len()).unwrap()).unwrap();
    writer.finalize().unwrap();
    file.into_inner()
}

pub fn pcm(samples: &[f64]) -> Vec<u8> {
    samples.iter().flat_map(|sample| ((sample * 32768.0).round() as i16).to_le_bytes()).collect()
}
