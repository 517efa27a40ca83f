//! From samples to spectra.

use std::f64::consts::TAU;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regimed::data::{SampleType, Sound};
use regimed::features::sound::{AudioFrontEnd, AudioWorkspace, Spectrum, describe};
use regimed::format::read_wav;
use waveadapter::SampleFormat;

use crate::made_up::{Maker, pcm, wav};

/// The spectra at 8 kHz of these pieces of one recording. The front_end is stored and restored between them.
fn spectra_of<'a>(pieces: impl IntoIterator<Item = &'a [u8]>, rate: u32) -> Vec<Spectrum> {
    let (mut front_end, mut workspace, mut spectra) = (AudioFrontEnd::new(8000), AudioWorkspace::default(), Vec::new());
    for bytes in pieces {
        front_end.push(Sound { rate, encoding: SampleType::I16, bytes }, &mut workspace, &mut spectra);
        front_end = postcard::from_bytes(&postcard::to_stdvec(&front_end).unwrap()).unwrap();
        // Another feed uses the same workspace in between.
        let other = Sound { rate, encoding: SampleType::I16, bytes: &[7; 4000] };
        AudioFrontEnd::new(8000).push(other, &mut workspace, &mut Vec::new());
    }
    front_end.finish(&mut workspace, &mut spectra);
    spectra
}

fn rows(samples: &[f64], rate: u32) -> Vec<f64> {
    describe(&spectra_of([&pcm(samples)[..]], rate), 8000).1
}

fn mean_gap(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>() / a.len() as f64
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn cuts_and_restarts_change_no_bit(
        rate in prop::sample::select(vec![4000, 8000, 11_025, 16_000, 44_100]),
        samples in 0..6000usize,
        size in 1..3000usize,
    ) {
        let bytes = pcm(&Maker::new(1).hiss(samples, 0.1));
        let whole = spectra_of([&bytes[..]], rate);
        let resampled = samples * 8000 / rate as usize;
        prop_assert_eq!(whole.len(), if resampled < 200 { 0 } else { (resampled + 200) / 80 });
        prop_assert_eq!(spectra_of(bytes.chunks(size.max(bytes.len() / 200)), rate), whole);
    }

    #[test]
    fn a_damaged_wav_file_is_read_or_refused(
        damage in prop::collection::vec((0..60usize, any::<u8>()), 1..4),
        length in 0..900usize,
    ) {
        let mut file = wav(&Maker::new(1).hiss(200, 0.1), 8000, 2, SampleFormat::I16);
        damage.into_iter().for_each(|(at, byte)| file[at] = byte);
        file.truncate(length);
        if let Ok(sound) = read_wav(&file, &mut Vec::new()) {
            prop_assert!(Sound::RATES.contains(&sound.rate) && sound.bytes.len() <= 4 * file.len());
        }
    }
}

#[test]
fn a_tone_has_its_power_in_the_bands_around_it() {
    let tone: Vec<f64> = (0..8000).map(|at| 0.5 * (TAU * 1000.0 * f64::from(at) / 16_000.0).sin()).collect();
    let spectrum = spectra_of([&pcm(&tone)[..]], 16_000)[20];
    assert!((spectrum.iter().sum::<f64>() / 0.125 - 1.0).abs() < 0.01, "{spectrum:?}");
    // Bands 10 and 11 peak at 967 and 1,087 Hz.
    assert!((spectrum[10] + spectrum[11]) / 0.125 > 0.97, "{spectrum:?}");
}

#[test]
fn gain_offset_and_sample_rate_barely_change_the_rows() {
    let word = |rate| Maker::new(3).word("oi", rate);
    let usual = rows(&word(8000), 8000);
    assert!(mean_gap(&usual, &rows(&Maker::new(3).word("ia", 8000), 8000)) > 0.1);
    let louder: Vec<f64> = word(8000).iter().map(|sample| 3.0 * sample + 0.1).collect();
    assert!(mean_gap(&usual, &rows(&louder, 8000)) < 0.002);
    for rate in [16_000, 22_050, 48_000] {
        assert!(mean_gap(&usual, &rows(&word(rate), rate)) < 0.005, "at {rate} Hz");
    }
}
