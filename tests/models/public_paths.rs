//! The documented examples work through the `regimed` crate, whichever crate defines their types.

use regimed::chain::{Chain, Grid, Transitions, Trellis};
use regimed::data::Stamp;
use regimed::format::{Decoder, Layout, Message};
use regimed::model::classifier::{Examples, Study};
use regimed::model::{AnyEmission, Covariance, Gaussians, Hmm, Invalid, Method, Recipe, TaggerTraining, Workspace};

const LEVELS: [f64; 6] = [0.0, 1.0, 0.0, 10.0, 9.0, 10.0];
const STATES: [usize; 6] = [0, 0, 0, 1, 1, 1];

#[test]
fn models() -> Result<(), Invalid> {
    let (columns, workspace) = (vec!["x".to_owned()], &mut Workspace::default());
    let emission = AnyEmission::Gaussian(Gaussians::new(Covariance::Diag, 1, vec![0.0, 10.0], vec![1.0, 1.0]));
    let hmm = Hmm::new(columns.clone(), 1, vec![0.5; 2], vec![0.5; 4], emission)?;
    assert_eq!(hmm.viterbi(&LEVELS, workspace).unwrap(), STATES);

    let (sequences, recipe) = ([&LEVELS[..]], Recipe::Numeric { neighbours: 0, squares: false });
    let training = TaggerTraining::new(Method::Crf, recipe, &sequences, &STATES);
    let (crf, _) = training.fit(columns.clone(), vec!["low".into(), "high".into()], |_| ())?;
    assert_eq!(crf.viterbi(&LEVELS, workspace), STATES);

    let (low, high) = LEVELS.split_at(3);
    let classes = [Examples { label: "low", sequences: vec![low] }, Examples { label: "high", sequences: vec![high] }];
    let classifier = Study::new(&columns, &classes).run(|_| {})?.classifier;
    assert_eq!(classifier.classify(high, workspace).label, Some("high"));
    Ok(())
}

#[test]
fn chain() {
    let (mut transitions, mut trellis) = (Transitions::default(), Trellis::default());
    transitions.set_probabilities(&[0.5; 2], &[0.5; 4]);
    trellis.viterbi(Chain::new(&transitions, &Grid::from_rows(2, &[0.0, -1.0, -1.0, 0.0])));
    assert_eq!(trellis.path(), [0, 1]);
}

#[test]
fn rows_to_records() {
    use regimed::engine::{Engine, Plan};
    use regimed::format::RecordWriter;

    let (mut engine, mut writer, mut out) = (Engine::new(Plan::default()), RecordWriter::default(), Vec::new());
    Decoder::new(Layout::default()).decode(Message { payload: br#"{"x": 1}"#, ..Message::default() }, |_, row| {
        engine.observe(row.unwrap(), &mut |record| writer.write(record, &mut out)).unwrap();
    });
    assert!(out.starts_with(br#"{"type":"state""#));
}

#[test]
fn detector() {
    use regimed::regime::{Detector, Settings, Workspace};

    let (settings, columns, workspace) = (Settings::default(), ["x".to_owned()], &mut Workspace::default());
    let mut detector = Detector::new(&settings, &columns);
    let indices = LEVELS.map(|level| detector.observe(&settings, &columns, Stamp::Unknown, &[level], workspace).index);
    assert_eq!(indices, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn daemon() {
    use regimed::daemon::Daemon;
    use regimed::daemon::config::Config;

    let folder = tempfile::tempdir().unwrap();
    let text = "listen = '127.0.0.1:0'\nstate_dir = 'state'\n\
                [[stream]]\nname = 'push'\nsource = { kind = 'http' }\nkey = ['host']";
    let config = Config::parse(text, folder.path()).unwrap();
    assert_eq!(config.streams[0].plan.layout.key, ["host"]);
    let daemon = Daemon::start(config).unwrap();
    assert_ne!(daemon.address().port(), 0);
    daemon.stop();
}
