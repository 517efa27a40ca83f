//! `regimed detect`: a backtest on a file.

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    detector: crate::regime::Options,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    crate::regime::Settings::load(args.detector)?;
    anyhow::bail!("no input")
}
