//! The folders of `src` depend one way.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up. A folder may use those before it.
const LAYERS: [&str; 11] = [
    "base", "config", "thread", "reflect", "types", "native", "library", "kernel", "backend", "host", "debug",
];

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Without its comments and its unit tests, which may use the whole library.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first name after `crate::`, or each name in `crate::{…}`.
fn names_from_the_root(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => {
            Vec::from_iter(list[..list.find('}').unwrap()].split(',').filter_map(|it| words(it).next()))
        }
        None => Vec::from_iter(words(rest).next()),
    })
}

#[test]
fn no_folder_uses_a_higher_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let level = |folder: &str| LAYERS.iter().position(|layer| *layer == folder);

    let root = code_of(&source.join("lib.rs"));
    let mut levels = BTreeMap::from_iter(LAYERS.into_iter().zip(0..));
    for export in root.split("\npub use ").skip(1) {
        let mut names = words(&export[..export.find(';').unwrap()]);
        if let Some(level) = names.next().and_then(level) {
            names.for_each(|name| _ = levels.entry(name).or_insert(level));
        }
    }
    assert_eq!(levels.get("Device").copied(), level("host"));

    let mut upward = Vec::new();
    for folder in fs::read_dir(&source).unwrap().map(Result::unwrap).filter(|it| it.path().is_dir()) {
        let own =
            level(folder.file_name().to_str().unwrap()).expect("a new folder needs its place in `LAYERS`");
        for file in files_in(&folder.path()).into_iter().filter(|file| !file.ends_with("tests.rs")) {
            let code = code_of(&file);
            let higher =
                names_from_the_root(&code).filter(|name| levels.get(name).is_some_and(|&it| it > own));
            upward.extend(higher.map(|name| format!("{} uses `{name}`", file.display())));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
