//! Keeps a command from writing over what it reads.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Refuses an `output` that is the file `input`, by whatever name or link. `-` is standard input.
pub fn ensure_spares(output: &Path, input: &Path) -> anyhow::Result<()> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    let input = identity(if input == "-" { Path::new("/dev/stdin") } else { input });
    anyhow::ensure!(
        input.is_none() || input != identity(output),
        "writing {} would overwrite the input; choose another name",
        output.display()
    );
    Ok(())
}
