//! Sounds, from folders of recordings to labels in a feed.

use std::f64::consts::TAU;
use std::ops::Range;

use serde_json::{Value, json};
use waveadapter::SampleFormat::{F32, F64, I16, I24_3, I24_4, I32, MULAW, U8};

use crate::made_up::{Maker, WORDS, pcm, wav};
use crate::support::Scratch;

/// A folder with `words.json` in it.
pub fn trained() -> Scratch {
    let scratch = Scratch::new();
    Maker::new(1).word_folders(&scratch, "train", 12);
    scratch.succeeds("fit classifier train -o words.json");
    scratch
}

/// All the words `times` over between pauses, with hiss throughout, and the frames of each.
pub fn feed(times: usize, rate: u32, hiss: f64) -> (Vec<f64>, Vec<Range<u64>>) {
    let (mut maker, pause) = (Maker::new(2), vec![0.0; rate as usize * 2 / 5]);
    let (mut samples, mut places) = (pause.clone(), Vec::new());
    let frame = |samples: &[f64]| samples.len() as u64 * 100 / u64::from(rate);
    for word in WORDS.repeat(times) {
        let start = frame(&samples);
        samples.extend(maker.word(word, rate));
        places.push(start..frame(&samples));
        samples.extend(&pause);
    }
    (samples.into_iter().map(|sample| sample + maker.noise(hiss)).collect(), places)
}

pub fn labels(records: &[Value]) -> Vec<&str> {
    records.iter().map(|record| record["label"].as_str().unwrap_or("null")).collect()
}

#[test]
fn a_folder_of_recordings_is_classified_with_a_confusion_table() {
    let scratch = trained();
    Maker::new(2).word_folders(&scratch, "test", 5);
    scratch.write("test/README.md", "notes").write("test/ai/._0.wav", "a resource fork");
    let (out, err) = scratch.succeeds("classify words.json test");
    assert!(out.lines().nth(1).unwrap().split_whitespace().take(2).eq(["test/ai/0.wav", "ai"]), "{out}");
    assert!(err.contains("ignoring 1 other file, such as test/README.md"), "{err}");
    assert!(err.lines().any(|line| line.split_whitespace().eq(["ia", ".", "5", ".", ".", "."])), "{err}");
    assert!(err.contains("accuracy 100.00% (20 of 20 sequences)"), "{err}");
}

#[test]
fn training_depends_on_the_seed_and_not_on_the_threads() {
    let scratch = Scratch::new();
    Maker::new(1).word_folders(&scratch, "train", 6);
    let train = |seed: u32, threads: &str| {
        let mut command = scratch.command(&format!("fit classifier train -o m.json --emission mixture --seed {seed}"));
        assert!(command.env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
        scratch.read("m.json")
    };
    assert!(train(1, "1") == train(1, "3"));
    assert!(train(1, "1") != train(2, "1"));
}

#[test]
fn any_depth_rate_and_number_of_channels_is_understood() {
    let (scratch, mut maker) = (trained(), Maker::new(3));
    let kinds = [(U8, 8000, 1), (I16, 44_100, 2), (I24_3, 48_000, 2), (I24_4, 16_000, 1)];
    let more = [(I32, 11_025, 1), (F32, 22_050, 3), (F64, 96_000, 1), (MULAW, 8000, 1)];
    for (number, (format, rate, channels)) in kinds.into_iter().chain(more).enumerate() {
        let loud: Vec<f64> = maker.word(WORDS[number % 4], rate).iter().map(|sample| 3.0 * sample).collect();
        scratch.write(&format!("kinds/{number}.WAV"), wav(&loud, rate, channels, format));
    }
    assert_eq!(labels(&scratch.records("classify words.json kinds --json")), WORDS.repeat(2));

    scratch.write("train/ai/wide.wav", wav(&maker.word("ai", 44_100), 44_100, 2, I16));
    assert!(scratch.succeeds("fit classifier train -o mixed.json").1.contains("49 sequences at 8000 Hz"));
}

#[test]
fn noise_tones_and_silence_get_no_label() {
    let (scratch, mut maker) = (trained(), Maker::new(4));
    let tone = |hz: f64| (0..3000).map(|at| 0.2 * (TAU * hz * f64::from(at) / 8000.0).sin()).collect();
    let sounds = [maker.hiss(3000, 0.1), tone(300.0), tone(750.0), tone(2000.0), vec![0.0; 3000], vec![0.1; 5]];
    for (number, sound) in sounds.iter().enumerate() {
        scratch.write(&format!("odd/other/{number}.wav"), wav(sound, 8000, 1, I16));
    }
    assert_eq!(labels(&scratch.records("classify words.json odd --json")), ["null"; 6]);
    assert!(scratch.succeeds("classify words.json odd").1.contains("6 of 6 sequences of classes that the model lacks"));
}

#[test]
fn steady_tones_can_be_classes() {
    let (scratch, mut maker, mut feed) = (Scratch::new(), Maker::new(4), vec![0.0; 4000]);
    for take in 0..24 {
        let (label, hz) = [("low", 400.0), ("middle", 900.0), ("high", 2000.0)][take % 3];
        let (hz, length) = (hz * (1.0 + maker.noise(0.02)), 3000 + 97 * take as u32);
        let tone = (0..length).map(|at| 0.2 * (TAU * hz * f64::from(at) / 8000.0).sin() + maker.noise(0.002));
        if take < 18 {
            scratch.write(&format!("train/{label}/{take}.wav"), wav(&tone.collect::<Vec<_>>(), 8000, 1, I16));
        } else {
            feed.extend(tone.chain([0.0; 4000]));
        }
    }
    scratch.write("feed.wav", wav(&feed, 8000, 1, I16)).succeeds("fit classifier train -o m.json");
    assert_eq!(
        labels(&scratch.records("detect feed.wav --model m.json --emit all")),
        ["low", "middle", "high"].repeat(2)
    );
}

#[test]
fn each_word_of_a_feed_is_labelled_within_300_ms() {
    let scratch = trained();
    for (rate, hiss) in [(8000, 0.0), (16_000, 0.001), (44_100, 0.0003)] {
        let (samples, places) = feed(3, rate, hiss);
        scratch.write("feed.wav", wav(&samples, rate, 1, I16));
        let records = scratch.records("detect feed.wav --model words.json --emit all");
        assert_eq!(labels(&records), WORDS.repeat(3), "at {rate} Hz");
        for (record, place) in records.iter().zip(places) {
            let [since, until, index] =
                ["since_index", "until_index", "index"].map(|name| record[name].as_u64().unwrap());
            assert!(since.abs_diff(place.start) <= 3 && until.abs_diff(place.end) <= 4, "{record} is not at {place:?}");
            // Resampling holds back up to 30 ms more.
            assert!(index + 4 <= place.end + 30, "{record} is late for {place:?}");
        }
    }
    assert!(scratch.succeeds("detect feed.wav --model words.json").0.contains("12 sequences, of which 0 fit no class"));
}

#[test]
fn silence_clicks_and_a_change_of_background_give_no_record() {
    let (scratch, mut maker) = (trained(), Maker::new(5));
    let parts = [vec![0.0; 8000], maker.hiss(40_000, 0.002), vec![0.5, -0.5], maker.hiss(8000, 0.002), vec![0.0; 8000]];
    scratch.write("quiet.wav", wav(&[parts.concat(), maker.hiss(16_000, 0.0005)].concat(), 8000, 1, I16));
    assert_eq!(scratch.records("detect quiet.wav --model words.json --emit all"), [] as [Value; 0]);
}

#[test]
fn a_recording_scores_the_same_live_and_offline() {
    let scratch = trained();
    // As raw samples, this begins with a byte-order mark.
    let samples = [vec![-2.0 / 32768.0], Maker::new(6).word("oi", 16_000)].concat();
    let bytes = pcm(&samples);
    let rounded: Vec<f64> =
        bytes.as_chunks().0.iter().map(|&two| f64::from(i16::from_le_bytes(two)) / 32768.0).collect();
    scratch.write("one.wav", wav(&rounded, 16_000, 1, F32)).write("one.pcm", bytes);
    let offline = &scratch.records("classify words.json one.wav --json")[0];
    assert_eq!((&offline["sequence"], &offline["label"]), (&json!("one.wav"), &json!("oi")));
    for input in ["one.wav", "one.pcm --format pcm-s16le --rate 16000"] {
        let live = scratch.records(&format!("detect {input} --model words.json --segment message --emit classes"));
        assert_eq!(
            live.iter().map(|record| &record["log_likelihoods"]).collect::<Vec<_>>(),
            [&offline["log_likelihoods"]]
        );
    }
}

#[test]
fn sound_without_a_model_has_a_state_every_10_ms() {
    let scratch = Scratch::new();
    scratch.write("hiss.wav", wav(&Maker::new(7).hiss(44_100, 0.1), 44_100, 2, I16));
    assert_eq!(scratch.records("detect hiss.wav --emit states").len(), 102);
}

#[test]
fn mistakes_are_named() {
    let scratch = trained();
    scratch.write("rows.csv", "x\n1\n2\n").write("cut/ai/0.wav", &wav(&[0.0; 99], 8000, 1, I16)[..30]);
    for (arguments, message) in [
        ("classify words.json rows.csv", "rows.csv: this is not WAV audio"),
        ("fit classifier cut -o m.json", "cannot read cut/ai/0.wav"),
        ("fit classifier train/ai -o m.json", "needs a subfolder of WAV or CSV files for each label"),
        ("score words.json rows.csv", "use `classify`"),
        ("detect rows.csv --model words.json", "this is not WAV audio"),
        ("detect rows.csv --model words.json --format json", "the model is for audio"),
        ("detect rows.csv --model words.json --format pcm-s16le", "needs a `rate`"),
        ("detect rows.csv --model words.json --segment take", "audio has no fields"),
        ("detect rows.csv --segment message", "needs a classifier"),
    ] {
        let error = scratch.fails(arguments);
        assert!(error.contains(message), "`{arguments}` said {error}");
    }
}
