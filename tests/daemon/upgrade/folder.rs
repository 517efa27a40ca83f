//! Copies folders into and out of a sample, where every file is gzipped.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use walkdir::WalkDir;

pub fn pack(from: &Path, sample: &Path) {
    for name in files(from) {
        let file = File::open(from.join(&name)).unwrap();
        save(GzEncoder::new(file, Compression::best()), &sample.join(name.with_added_extension("gz")));
    }
}

pub fn unpack(sample: &Path, to: &Path) {
    for name in files(sample) {
        save(GzDecoder::new(File::open(sample.join(&name)).unwrap()), &to.join(name.with_extension("")));
    }
}

/// The paths of the files at any depth, from `folder`.
fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let files = WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files.map(move |file| file.path().strip_prefix(folder).unwrap().to_owned())
}

fn save(mut contents: impl Read, path: &Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::io::copy(&mut contents, &mut File::create_new(path).unwrap()).unwrap();
}
