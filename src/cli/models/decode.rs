//! `decode`.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use super::apply::{ModelArgs, best_paths, report_accuracy};
use super::print::{Belief, SequenceName, output, write_json};
use regimed_formats::Conll;
use regimed_models::model::Workspace;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// For CoNLL text, follow each added label with /PROBABILITY
    #[arg(long)]
    marginals: bool,
}

#[derive(Serialize)]
struct DecodeLine<'a> {
    sequence: SequenceName<'a>,
    index: usize,
    #[serde(flatten)]
    belief: Belief<'a>,
}

pub fn run(args: &Args) -> Result<()> {
    let (model, data) = args.model.read()?;
    let (mut out, workspace) = (output(), &mut Workspace::default());
    let states = best_paths(&model, &data, workspace)?;
    let mut for_each_record = |visit: &mut dyn FnMut(DecodeLine) -> io::Result<()>| {
        for part in &data.parts {
            let mut posteriors = model.posteriors(data.values(part), workspace).expect("the sequence has a path");
            for (index, &state) in states[part.rows.clone()].iter().enumerate() {
                let belief = Belief::new(state, model.names(), posteriors.row(index));
                visit(DecodeLine { sequence: SequenceName(&part.name), index, belief })?;
            }
        }
        io::Result::Ok(())
    };
    if args.model.json {
        for_each_record(&mut |record| write_json(&mut out, &record))?;
    } else if let Some(conll) = &data.conll {
        let mut marginals = Vec::new();
        if args.marginals {
            for_each_record(&mut |record| {
                marginals.push(record.belief.probability);
                Ok(())
            })?;
        }
        write_conll(&mut out, conll, model.names(), &states, &marginals)?;
    } else {
        let (width, name) = (data.name_width(), if model.names().is_empty() { "" } else { "  name" });
        writeln!(out, "{:width$}     index  state  posterior{name}", "sequence")?;
        for_each_record(&mut |record| write_line(&mut out, width, record))?;
    }
    out.flush()?;
    report_accuracy(&model, &data, states);
    Ok(())
}

/// A line of the table. There is one for every row, and `write!` would take most of the command's time.
fn write_line(
    out: &mut impl Write,
    name_width: usize,
    DecodeLine { sequence, index, belief }: DecodeLine,
) -> io::Result<()> {
    let mut digits = itoa::Buffer::new();
    out.write_all(sequence.0.as_bytes())?;
    (sequence.0.chars().count()..name_width).try_for_each(|_| out.write_all(b" "))?;
    for (number, width) in [(index, 8), (belief.state, 5)] {
        let text = digits.format(number);
        (0..2 + width - text.len().min(width)).try_for_each(|_| out.write_all(b" "))?;
        out.write_all(text.as_bytes())?;
    }
    // The leading 1 keeps the zeros after it.
    let text = digits.format(100_000 + (belief.probability * 1e4).round() as u32);
    let name = belief.name.map_or(["", ""], |name| ["  ", name]);
    let pieces = ["     ", &text[1..2], ".", &text[2..], name[0], name[1], "\n"];
    pieces.iter().try_for_each(|piece| out.write_all(piece.as_bytes()))
}

/// The input with one more column, as `crf_test` prints it.
fn write_conll(
    out: &mut impl Write,
    conll: &Conll,
    names: &[String],
    states: &[usize],
    marginals: &[f64],
) -> io::Result<()> {
    for (row, (token, &state)) in conll.tokens().zip(states).enumerate() {
        if token.is_first && row > 0 {
            out.write_all(b"\n")?;
        }
        for field in token.fields() {
            out.write_all(field.as_bytes())?;
            out.write_all(b"\t")?;
        }
        match names.get(state) {
            Some(name) => out.write_all(name.as_bytes())?,
            None => write!(out, "{state}")?,
        }
        marginals.get(row).map_or(Ok(()), |marginal| write!(out, "/{marginal:.6}"))?;
        out.write_all(b"\n")?;
    }
    out.write_all(b"\n")
}
