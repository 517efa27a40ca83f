//! The layers within each crate, which the compiler does not guard.

mod imports;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use imports::{Graph, Names};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The imports between siblings, where an import anywhere within a module counts for the whole of it.
fn between_siblings(graph: &Graph) -> Graph {
    let mut siblings = Graph::new();
    for (from, to) in edges(graph) {
        if let Some(fork) = from.iter().zip(to).position(|(a, b)| a != b) {
            siblings.entry(from[..=fork].to_vec()).or_default().insert(to[..=fork].to_vec());
        }
    }
    siblings
}

fn edges(graph: &Graph) -> impl Iterator<Item = (&Names, &Names)> {
    graph.iter().flat_map(|(from, targets)| targets.iter().map(move |to| (from, to)))
}

fn reaches(graph: &Graph, from: &Names, goal: &Names) -> bool {
    let (mut seen, mut open) = (BTreeSet::new(), vec![from]);
    while let Some(module) = open.pop() {
        open.extend(graph.get(module).into_iter().flatten().filter(|&next| seen.insert(next)));
    }
    seen.contains(goal)
}

fn describe((from, to): (&Names, &Names)) -> String {
    format!("{} -> {}", from.join("::"), to.join("::"))
}

/// The imports that are part of a circle, of single modules or of siblings.
fn circular_imports(src: &Path) -> Vec<String> {
    let modules = imports::of_crate(src);
    let siblings = between_siblings(&modules);
    let circular = |graph| edges(graph).filter(move |(from, to)| reaches(graph, to, from)).map(describe);
    circular(&modules).chain(circular(&siblings)).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let libraries = fs::read_dir(Path::new(ROOT).join("crates")).unwrap().map(|entry| entry.unwrap().path());
    for folder in libraries.chain([ROOT.into()]) {
        let circular = circular_imports(&folder.join("src"));
        assert!(circular.is_empty(), "in {}: {circular:#?}", folder.display());
    }
}

#[test]
fn the_runtime_imports_none_of_its_implementations() {
    let graph = imports::of_crate(&Path::new(ROOT).join("src"));
    let is_within = |module: &Names, tops: &[&str]| module.first().is_some_and(|top| tops.contains(&top.as_str()));
    let implementations = ["sources", "sinks", "kafka", "metrics", "web"];
    for top in implementations.into_iter().chain(["runtime"]) {
        assert!(graph.contains_key(&vec![top.to_owned()]), "there is no module `{top}`");
    }
    let wrong = edges(&graph).filter(|(from, to)| is_within(from, &["runtime"]) && is_within(to, &implementations));
    assert_eq!(wrong.map(describe).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_circle_is_found_through_reexports_and_between_siblings() {
    let circular = |source: &str| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("lib.rs"), source).unwrap();
        circular_imports(folder.path())
    };
    let one_way = "pub use a::A; mod a { pub struct A; } mod b { use crate::A; }";
    assert_eq!(circular(one_way), [""; 0]);
    let both_ways = "pub use a::A; mod a { pub struct A(super::b::B); } mod b { use crate::{A}; pub struct B; }";
    assert_eq!(circular(both_ways), ["a -> b", "b -> a"]);
    let by_children = "mod a { mod x { use crate::b::B; } pub struct A; } mod b { mod y { use crate::a::A; } }";
    assert_eq!(circular(by_children), ["a -> b", "b -> a"]);
}
