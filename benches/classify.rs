//! How many live 16 kHz feeds one core follows with ten classes: `cargo bench --bench classify`.

#[path = "support/clock.rs"]
mod clock;
#[allow(dead_code, reason = "only the words are needed")]
#[path = "../tests/classify/made_up.rs"]
mod made_up;
#[path = "../tests/support/mod.rs"]
mod support;

use made_up::{Maker, pcm, wav};
use regimed::engine::{Engine, Plan};
use regimed::format::{Decoder, Format, Layout, Message, RecordWriter};
use regimed::regime::{Options, Settings};
use support::Scratch;
use waveadapter::SampleFormat;

const WORDS: [&str; 10] = ["ai", "ia", "oi", "io", "au", "ua", "uau", "aia", "oio", "iui"];
const RATE: u32 = 16_000;
const FEEDS: usize = 500;

fn main() {
    let (scratch, mut maker) = (Scratch::new(), Maker::new(1));
    for (take, word) in WORDS.repeat(20).into_iter().enumerate() {
        scratch.write(&format!("train/{word}/{take}.wav"), wav(&maker.word(word, RATE), RATE, 1, SampleFormat::I16));
    }
    // Every feed says a word a second, in light noise.
    let second = |word| maker.word(word, RATE).into_iter().chain(std::iter::repeat(0.0)).take(RATE as usize);
    let clean: Vec<f64> = WORDS.into_iter().flat_map(second).collect();
    let feed = pcm(&clean.iter().map(|sample| sample + maker.noise(3e-4)).collect::<Vec<_>>());

    for model_rate in [16_000, 8000] {
        scratch.succeeds(&format!("fit classifier train -o words.json --states 8 --components 8 --rate {model_rate}"));
        let settings =
            Settings::new(Options::default(), Some(regimed::model::read_model(&scratch.path("words.json")).unwrap()));
        let layout = Layout { format: Some(Format::PcmS16le), rate: Some(RATE), ..Layout::default() };
        let plan = Plan { layout, settings: settings.unwrap(), ..Plan::default() };
        for milliseconds in [20, 100] {
            let seconds = follow(&plan, &feed, milliseconds * RATE as usize / 500);
            let feeds = (FEEDS * WORDS.len()) as f64 / seconds;
            println!("model at {model_rate:5} Hz, messages of {milliseconds:3} ms: {feeds:6.0} feeds a core");
        }
    }
}

/// The CPU seconds from messages to written records, with the feeds taking turns.
fn follow(plan: &Plan, feed: &[u8], message_bytes: usize) -> f64 {
    let (mut decoder, mut engine) = (Decoder::new(plan.decoding()), Engine::new(plan.clone()));
    let (mut writer, mut out, mut records) = (RecordWriter::default(), Vec::new(), 0);
    let keys: Vec<String> = (0..FEEDS).map(|key| key.to_string()).collect();
    let start = clock::cpu_seconds();
    for payload in feed.chunks(message_bytes) {
        for key in &keys {
            decoder.decode(Message { payload, key: Some(key.as_bytes()), time: None }, |_, sound| {
                let outcome = engine.observe(sound.unwrap(), &mut |record| {
                    out.clear();
                    writer.write(record, &mut out);
                    records += 1;
                });
                outcome.unwrap();
            });
        }
    }
    assert_eq!(records, FEEDS * WORDS.len());
    clock::cpu_seconds() - start
}
