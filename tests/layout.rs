//! What the manual says of the source: the reading path is short and whole, and imports go one way.

use std::collections::BTreeSet;
use std::fs::{read_dir, read_to_string};
use std::path::{Path, PathBuf};

/// A module may use those in the layers before its own.
const LAYERS: [&str; 11] = [
    "util",
    "task",
    "probe",
    "budget yield_now",
    "reactor",
    "context",
    "spawn blocking next_tick abort_on_drop",
    "executor",
    "runtime",
    "time net join_set trace",
    "future tds sim",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match read_dir(path) {
        Ok(entries) => entries.flat_map(|e| sources(&e.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|e| e == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

/// The file without its comments, blank lines and tests.
fn code(file: &Path) -> String {
    let text = read_to_string(file).unwrap();
    let is_test = |line: &str| line.starts_with("#[cfg(test") || line.starts_with("#[cfg(all(test");
    let lines = text
        .lines()
        .take_while(|line| !is_test(line))
        .map(str::trim);
    Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with("//"))).join("\n")
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty())
}

fn definitions(file: &Path) -> BTreeSet<String> {
    let code = code(file);
    let pairs = words(&code).zip(words(&code).skip(1));
    let defines = ["fn", "struct", "enum", "trait", "type", "const", "static"];
    let names = pairs.filter(|&(keyword, name)| defines.contains(&keyword) && name != "self");
    names.map(|(_, name)| name.to_owned()).collect()
}

fn reading_path() -> Vec<PathBuf> {
    let course = read_to_string("docs/course.md").unwrap();
    let (_, rest) = course.split_once("### The reading path").unwrap();
    let (section, _) = rest.split_once("\n### ").unwrap();
    let files = section.split('`').filter(|part| part.starts_with("src/"));
    files.map(PathBuf::from).collect()
}

#[test]
fn the_reading_path_is_at_most_1200_lines_of_code() {
    let lines: usize = reading_path().iter().map(|f| code(f).lines().count()).sum();
    assert!((1000..=1200).contains(&lines), "{lines}");
}

#[test]
fn the_reading_path_imports_nothing_that_it_does_not_list() {
    let path = reading_path();
    let listed = BTreeSet::from_iter(path.iter().flat_map(|file| definitions(file)));
    let all = sources(Path::new("src"));
    let others = all.iter().filter(|file| !file.starts_with("src/tds"));
    let unlisted = &BTreeSet::from_iter(others.flat_map(|file| definitions(file))) - &listed;
    for file in path {
        let code = code(&file);
        for import in code.split("use crate::").chain(code.split("use super::")) {
            let names = import.split(';').next().unwrap();
            let stray =
                words(names).find(|name| unlisted.contains(*name) && !is_module(&all, name));
            assert!(
                code.starts_with(import) || stray.is_none(),
                "{file:?}: {stray:?}"
            );
        }
    }
}

fn is_module(sources: &[PathBuf], name: &str) -> bool {
    let has_part = |file: &PathBuf| file.with_extension("").iter().any(|part| part == name);
    sources.iter().any(has_part)
}

#[test]
fn no_module_uses_one_of_a_later_layer() {
    let layer = |name: &str| LAYERS.iter().position(|l| l.split(' ').any(|m| m == name));
    for file in sources(Path::new("src")) {
        let module = file.with_extension("").iter().nth(1).unwrap().to_owned();
        let module = module.to_str().unwrap();
        if module == "lib" || file.iter().any(|part| part == "tests") {
            continue;
        }
        let own = layer(module).unwrap_or_else(|| panic!("`{module}` has no layer"));
        for used in code(&file)
            .split("crate::")
            .skip(1)
            .flat_map(first_segments)
        {
            // The crate's root re-exports from the runtime, and from the layers below it.
            let theirs = layer(used).or(layer("runtime")).unwrap();
            assert!(used == module || theirs < own, "{file:?} uses `{used}`");
        }
    }
}

/// `a` of `a::b`, and `a` and `c` of `{a::b, c::{d, e}}`.
fn first_segments(path: &str) -> Vec<&str> {
    let (mut found, mut depth) = (vec![words(path).next().unwrap()], 0);
    for (at, character) in path.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, ',') if !path[at + 1..].trim_start().starts_with('}') => {
                found.extend(words(&path[at..]).next());
            }
            _ => {}
        }
    }
    found
}
