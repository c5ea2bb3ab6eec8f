//! Runs the `sh` blocks of the README and the manual, as a reader in a checkout would.
//! An `output` block has lines that the `sh` block before it must print.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::process::{Finish, Finished, search_path};
use crate::support::workspace::Workspace;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files_in(directory: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(Path::new(ROOT).join(directory)).unwrap().map(|entry| entry.unwrap().path())
}

/// Each block's first line number, its opening fence and its text.
fn blocks(page: &str) -> Vec<(usize, &str, String)> {
    let (mut blocks, mut lines) = (Vec::new(), (1..).zip(page.lines()));
    while let Some((number, fence)) = lines.find(|(_, line)| line.trim_start().starts_with("```")) {
        let indent = fence.strip_suffix(fence.trim_start()).unwrap();
        let inside = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```");
        let text: String = inside.map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line))).collect();
        blocks.push((number, fence.trim(), text));
    }
    blocks
}

fn checkout() -> Workspace {
    let workspace = Workspace::empty();
    workspace.command("cp").arg("-R").arg(Path::new(ROOT).join("examples")).arg(".").finish().succeeds();
    symlink(Path::new(ROOT).join("scripts"), workspace.path("scripts")).unwrap();
    workspace
}

/// A line that ends with `...` is only the start of one.
fn assert_shows(printed: &str, excerpt: &str, label: &str) {
    for line in excerpt.lines() {
        let start = line.strip_suffix("...");
        let found = printed.lines().any(|actual| start.map_or(actual == line, |start| actual.starts_with(start)));
        assert!(found, "{label}\nno line {line:?} in:\n{printed}");
    }
}

#[test]
fn every_command_in_the_docs_succeeds() {
    let manual = files_in("docs").filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let mut count = 0;
    for page in manual.chain([Path::new(ROOT).join("README.md")]) {
        // A page's later blocks may use the files of its earlier ones.
        let workspace = checkout();
        let mut printed = String::new();
        for (line, fence, block) in blocks(&fs::read_to_string(&page).unwrap()) {
            let label = format!("{}:{line}:\n{block}", page.display());
            let block = block.replace("cargo run --release --", "local-runner");
            // Any other call of cargo would build or test the project again.
            if fence == "```sh" && !block.split_whitespace().any(|word| word == "cargo") {
                let mut bash = workspace.command("bash");
                let finished = bash.args(["-e", "-o", "pipefail", "-c", &block]).env("PATH", search_path()).finish();
                let finished = Finished { label, ..finished }.succeeds();
                printed = format!("{}{}", finished.stdout, finished.stderr);
                count += 1;
            } else if fence == "```output" {
                assert_shows(&printed, &block, &label);
            }
        }
    }
    assert!(count > 0, "no block was found");
}
