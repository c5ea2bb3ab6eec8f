//! Files that push a small job off the direct engine's easier paths. They are written once, for all tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The smallest budget that the runner accepts. The padding is sized to outgrow it.
pub const SMALLEST_BUDGET: &str = "24M";

const WEIGHT_COUNT: usize = 500_000;
const INSTANCE_COUNT: usize = 4_000;
const FEATURES_PER_INSTANCE: usize = 100;

pub static WEIGHTS: LazyLock<PathBuf> = LazyLock::new(|| {
    publish("padding-weights.txt", (0..WEIGHT_COUNT).map(|feature| format!("padding-{feature}\t1\n")).collect())
});

/// No feature is used twice, and each has a weight in [`WEIGHTS`].
pub static INSTANCES: LazyLock<PathBuf> = LazyLock::new(|| {
    let line = |row| {
        let features = (0..FEATURES_PER_INSTANCE).map(|column| row * FEATURES_PER_INSTANCE + column);
        let tokens: String = features.map(|feature| format!(" padding-{feature}:1")).collect();
        format!("padding-{row} 1 0{tokens}\n")
    };
    publish("padding-instances.txt", (0..INSTANCE_COUNT).map(line).collect())
});

/// The result of [`INSTANCES`].
pub static ROWS: LazyLock<String> =
    LazyLock::new(|| (0..INSTANCE_COUNT).map(|row| format!("padding-{row}\t{FEATURES_PER_INSTANCE}\n")).collect());

/// A static is never dropped, so the file has a fixed name, and each run replaces it. The rename keeps another test
/// process from reading half of it.
fn publish(name: &str, content: String) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (draft, path) = (tempfile::NamedTempFile::new_in(directory).unwrap(), directory.join(name));
    fs::write(&draft, content).unwrap();
    draft.persist(&path).unwrap();
    path
}
