//! `src/lib.rs` lists the modules in groups, from the top layer down. A module may use only the groups below its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The first name of each path that follows `crate::`, also within braces.
fn imports(source: &str) -> Vec<&str> {
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list[..list.find(';').unwrap()].split(',').collect(),
        None => vec![rest],
    });
    paths
        .filter_map(|path| path.trim().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next())
        .collect()
}

#[test]
fn imports_are_found_in_every_form() {
    assert_eq!(
        imports("use crate::io::{a, b};\nuse crate::{cli, exec::Job};\ncrate::top_n::f()"),
        ["io", "cli", "exec", "top_n"]
    );
}

#[test]
fn modules_import_only_from_lower_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let list = fs::read_to_string(root.join("lib.rs")).unwrap();
    let mut depths = BTreeMap::new();
    for (depth, group) in list.split("\n\n").enumerate() {
        depths
            .extend(group.lines().filter_map(|line| Some((line.strip_prefix("pub mod ")?.strip_suffix(';')?, depth))));
    }
    let (mut checked, mut wrong) = (0, Vec::new());
    for file in files(root.clone()).iter().filter(|file| !file.ends_with("lib.rs")) {
        let module = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let source = fs::read_to_string(file).unwrap();
        for import in imports(&source).into_iter().filter(|&import| import != module && depths.contains_key(import)) {
            checked += 1;
            wrong.extend((depths[import] <= depths[module]).then(|| format!("{} uses {import}", file.display())));
        }
    }
    assert!(checked > 100, "only {checked} imports were found");
    assert!(wrong.is_empty(), "{wrong:#?}");
}
