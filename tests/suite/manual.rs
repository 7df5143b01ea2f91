//! The manual's links lead somewhere, and its Rust is compiled.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support;

fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let expand = |path: PathBuf| if path.is_dir() { files_under(&path, extension) } else { vec![path] };
    paths.flat_map(expand).filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

/// The checkout, and each page with its text.
fn pages() -> Option<(&'static Path, Vec<(PathBuf, String)>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    if !root.join("crates").exists() {
        support::skip("manual", "the checkout is not here");
        return None;
    }
    let paths = files_under(&root.join("docs"), "md")
        .into_iter()
        .chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root.join(name)));
    Some((root, paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()))
}

#[test]
fn every_rust_snippet_is_a_doctest_or_says_why_not() {
    let Some((root, pages)) = pages() else { return };
    let sources =
        files_under(&root.join("crates"), "rs").into_iter().map(|it| fs::read_to_string(it).unwrap());
    let sources: String = sources.collect();
    for (path, text) in pages {
        let inclusion = format!("../{}\")]", path.strip_prefix(root).unwrap().display()).replace('\\', "/");
        for (before, line) in text.lines().zip(text.lines().skip(1)).filter(|it| it.1.starts_with("```rust"))
        {
            let is_fine = match line.contains("ignore") {
                true => before.starts_with("<!-- ignore: "),
                false => sources.contains(&inclusion),
            };
            assert!(is_fine, "{} has a snippet that nothing compiles", path.display());
        }
    }
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
}

#[test]
fn every_link_has_its_file_and_heading() {
    let Some((_, pages)) = pages() else { return };
    let mut broken = Vec::new();
    for (path, text) in &pages {
        let prose = text.split('`').step_by(2).collect::<String>();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading =
                |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !target.exists() || !(heading.is_empty() || fs::read_to_string(target).is_ok_and(has_heading))
            {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
