//! Sequences to classify or to learn from: in a table, in a WAV file, or in a folder of either.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::dataset::{DataArgs, Dataset, Part, Want};
use super::print::note;
use regimed_data::counted;
use regimed_formats::read_wav;
use regimed_models::features::sound::{AudioFrontEnd, AudioWorkspace, describe, description_columns};
use regimed_models::model::Model;

const SOUND_ENDINGS: [&str; 2] = [".wav", ".wave"];
const TABLE_ENDINGS: [&str; 5] = [".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz"];

pub struct Recordings {
    pub columns: Vec<String>,
    /// The sample rate of the analysis, if they are sounds.
    pub rate: Option<u32>,
    pub all: Vec<Recording>,
}

pub struct Recording {
    pub name: String,
    pub label: Option<String>,
    /// The rows end to end. Digital silence has none.
    pub rows: Vec<f64>,
}

/// A file, with the name of the subfolder that it was found in.
struct RecordingFile {
    path: PathBuf,
    label: Option<String>,
}

impl Recordings {
    /// Reads examples. Sound is analysed at `rate`, or else at one that all the files reach.
    pub fn to_learn_from(args: &DataArgs, rate: Option<u32>) -> Result<Self> {
        if !args.data.is_dir() {
            return Self::of_table(args, Want::Numbers);
        }
        let mut files = walk(&args.data)?;
        let is_sound = files.iter().any(|file| file.label.is_some() && file.ends_with(&SOUND_ENDINGS));
        let endings = if is_sound { &SOUND_ENDINGS[..] } else { &TABLE_ENDINGS };
        keep(&mut files, |file| file.label.is_some() && file.ends_with(endings));
        ensure!(!files.is_empty(), "{} needs a subfolder of WAV or CSV files for each label", args.data.display());
        if is_sound { Self::of_sounds(&files, rate) } else { Self::of_tables(&files, args, Want::Numbers) }
    }

    /// Reads what `model` is to classify. `rate` is the model's, if it is for sound.
    pub fn to_classify(args: &DataArgs, model: &Model, rate: Option<u32>) -> Result<Self> {
        let mut files = vec![RecordingFile { path: args.data.clone(), label: None }];
        if args.data.is_dir() {
            let (endings, kind) =
                if rate.is_some() { (&SOUND_ENDINGS[..], "WAV") } else { (&TABLE_ENDINGS[..], "CSV") };
            files = walk(&args.data)?;
            keep(&mut files, |file| file.ends_with(endings));
            ensure!(!files.is_empty(), "the model is for {kind} files, and {} has none", args.data.display());
        }
        match rate {
            Some(_) => Self::of_sounds(&files, rate),
            None if args.data.is_dir() => Self::of_tables(&files, args, Want::Like(model)),
            None if files[0].ends_with(&SOUND_ENDINGS) => bail!("the model is for rows of numbers, not audio"),
            None => Self::of_table(args, Want::Like(model)),
        }
    }

    fn of_table(args: &DataArgs, want: Want) -> Result<Self> {
        let data = Dataset::read(args, want)?;
        let recording = |part @ Part { name, rows }: &Part| {
            let label = data.labels.as_ref().map(|labels| {
                let own = &labels.rows[rows.clone()];
                let (first, other) = (&labels.names[own[0]], own.iter().find(|&&label| label != own[0]));
                let Some(other) = other.map(|&label| &labels.names[label]) else { return Ok(first.clone()) };
                bail!(
                    "in {}, sequence {name} has the labels {first:?} and {other:?}; give each recording its own value \
                     in a `sequence` column, or name that column with --key",
                    args.data.display()
                )
            });
            let name = if data.is_split { name.clone() } else { args.data.display().to_string() };
            Ok(Recording { name, label: label.transpose()?, rows: data.values(part).to_vec() })
        };
        let all = data.parts.iter().map(recording).collect::<Result<_>>()?;
        Ok(Self { columns: data.columns, rate: None, all })
    }

    /// The first file chooses the columns, and is the only one to say so.
    fn of_tables(files: &[RecordingFile], args: &DataArgs, want: Want) -> Result<Self> {
        let read = |file: &RecordingFile, args: DataArgs| {
            let mut table = Self::of_table(&DataArgs { data: file.path.clone(), ..args }, want)?;
            let (path, is_one) = (file.path.display(), table.all.len() == 1);
            for recording in &mut table.all {
                recording.name = if is_one { path.to_string() } else { format!("{path}#{}", recording.name) };
                recording.label = file.label.clone().or(recording.label.take());
            }
            anyhow::Ok(table)
        };
        let mut first = read(&files[0], args.clone())?;
        let args = DataArgs { columns: first.columns.clone(), is_quiet: true, ..args.clone() };
        let others: Vec<_> = files[1..].par_iter().map(|file| read(file, args.clone())).collect();
        for other in others {
            first.all.extend(other?.all);
        }
        Ok(first)
    }

    fn of_sounds(files: &[RecordingFile], wanted: Option<u32>) -> Result<Self> {
        let listen_to_all = |rate: Option<u32>| -> Result<(Vec<u32>, Vec<Recording>)> {
            let extract_features = |workspace: &mut AudioWorkspace, file: &RecordingFile| {
                file.extract_features(rate, workspace).with_context(|| format!("cannot read {}", file.path.display()))
            };
            files
                .par_iter()
                .map_init(AudioWorkspace::default, extract_features)
                .collect::<Vec<_>>()
                .into_iter()
                .collect()
        };
        let (own_rates, mut all) = listen_to_all(wanted)?;
        let lowest = own_rates.iter().copied().min().expect("there is a file");
        let rate = wanted.unwrap_or(AudioFrontEnd::usual_rate(lowest));
        if wanted.is_none() && own_rates.iter().any(|&own| AudioFrontEnd::usual_rate(own) != rate) {
            all = listen_to_all(Some(rate))?.1;
        }
        if lowest < rate {
            note(format!("warning: audio at {lowest} Hz lacks the high notes that a model at {rate} Hz listens for"));
        }
        Ok(Self { columns: description_columns(), rate: Some(rate), all })
    }
}

impl RecordingFile {
    fn ends_with(&self, endings: &[&str]) -> bool {
        let name = self.path.to_string_lossy().to_lowercase();
        endings.iter().any(|ending| name.ends_with(ending))
    }

    /// The file's own rate, and its sound as analysed at `rate` or else at the usual one for its own.
    fn extract_features(&self, rate: Option<u32>, workspace: &mut AudioWorkspace) -> Result<(u32, Recording)> {
        let (mut file, mut buffer, mut spectra) = (Vec::new(), Vec::new(), Vec::new());
        if self.path == *"-" {
            io::stdin().read_to_end(&mut file)?;
        } else {
            file = fs::read(&self.path)?;
        }
        let sound = read_wav(&file, &mut buffer)?;
        let mut front_end = AudioFrontEnd::new(rate.unwrap_or(AudioFrontEnd::usual_rate(sound.rate)));
        front_end.push(sound, workspace, &mut spectra);
        front_end.finish(workspace, &mut spectra);
        let (name, label) = (self.path.display().to_string(), self.label.clone());
        Ok((sound.rate, Recording { name, label, rows: describe(&spectra, front_end.rate()).1 }))
    }
}

/// The files at any depth under `folder`, in the order of their names, without hidden ones.
fn walk(folder: &Path) -> Result<Vec<RecordingFile>> {
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        if entry.file_type().is_file() {
            let subfolder = entry.path().strip_prefix(folder)?.iter().next().filter(|_| entry.depth() > 1);
            files.push(RecordingFile {
                label: subfolder.map(|name| name.to_string_lossy().into()),
                path: entry.into_path(),
            });
        }
    }
    Ok(files)
}

fn keep(files: &mut Vec<RecordingFile>, is_wanted: impl Fn(&RecordingFile) -> bool) {
    let ignored: Vec<RecordingFile> = files.extract_if(.., |file| !is_wanted(file)).collect();
    if let Some(first) = ignored.first().filter(|_| !files.is_empty()) {
        note(format!("ignoring {}, such as {}", counted(ignored.len() as u64, "other file"), first.path.display()));
    }
}
