//! Runs the `sh` blocks of the README and the manual, as a reader in a checkout would.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::process::{Finish, Finished, search_path};
use crate::support::workspace::Workspace;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files_in(directory: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(Path::new(ROOT).join(directory)).unwrap().map(|entry| entry.unwrap().path())
}

/// Each block's first line number and its text. A block that calls cargo would build or test the project again.
fn runnable_blocks(page: &str) -> Vec<(usize, String)> {
    let (mut blocks, mut lines) = (Vec::new(), (1..).zip(page.lines()));
    while let Some((number, fence)) = lines.find(|(_, line)| line.trim_start().starts_with("```")) {
        let indent = fence.strip_suffix(fence.trim_start()).unwrap();
        let inside = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```");
        let text: String = inside.map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line))).collect();
        if fence.trim() == "```sh" && !text.split_whitespace().any(|word| word == "cargo") {
            blocks.push((number, text));
        }
    }
    blocks
}

fn checkout() -> Workspace {
    let workspace = Workspace::empty();
    workspace.command("cp").arg("-R").arg(Path::new(ROOT).join("examples")).arg(".").finish().succeeds();
    symlink(Path::new(ROOT).join("scripts"), workspace.path("scripts")).unwrap();
    workspace
}

#[test]
fn every_command_in_the_docs_succeeds() {
    let manual = files_in("docs").filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let mut count = 0;
    for page in manual.chain([Path::new(ROOT).join("README.md")]) {
        // A page's later blocks may use the files of its earlier ones.
        let workspace = checkout();
        for (line, block) in runnable_blocks(&fs::read_to_string(&page).unwrap()) {
            let mut bash = workspace.command("bash");
            let finished = bash.args(["-e", "-o", "pipefail", "-c", &block]).env("PATH", search_path()).finish();
            Finished { label: format!("{}:{line}:\n{block}", page.display()), ..finished }.succeeds();
            count += 1;
        }
    }
    assert!(count > 0, "no block was found");
}
