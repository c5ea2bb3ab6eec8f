//! Files that push a small job off the direct engine's easier paths. Each is written once, for all tests.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

/// The smallest budget that the runner accepts. The padding is sized to outgrow it.
pub const SMALLEST_BUDGET: &str = "24M";

pub const WEIGHT_COUNT: usize = 500_000;
pub const INSTANCE_COUNT: usize = 4_000;
pub const FEATURES_PER_INSTANCE: usize = 100;
pub const SLOT: &str = "9";

/// Features are numbers, which every format takes.
const FIRST_FEATURE: usize = 70_000_000_000_000;

/// A table with the weight in `column`.
pub fn weights(column: usize) -> PathBuf {
    let gap = "\t0".repeat(column - 2);
    publish(&format!("padding-weights-{column}.txt"), || {
        (FIRST_FEATURE..).take(WEIGHT_COUNT).map(|feature| format!("{feature}{gap}\t1\n")).collect()
    })
}

/// No feature is used twice, and each has a weight in [`weights`].
pub fn instances(format: &str) -> PathBuf {
    let opening = |row| match format {
        "libsvm" => "0".into(),
        "paddle" => "0:1".into(),
        "paddle-slot-first" => "click:0".into(),
        _ => format!("padding-{row} 1 0"),
    };
    let token = |feature| match format {
        "libsvm" => format!(" {feature}:1"),
        "paddle-slot-first" => format!(" {SLOT}:{feature}"),
        _ => format!(" {feature}:{SLOT}"),
    };
    let line = |row| {
        let features = (FIRST_FEATURE + row * FEATURES_PER_INSTANCE..).take(FEATURES_PER_INSTANCE);
        format!("{}{}\n", opening(row), features.map(token).collect::<String>())
    };
    publish(&format!("padding-instances-{format}.txt"), || (0..INSTANCE_COUNT).map(line).collect())
}

/// The result of [`instances`] in the slots format.
pub static ROWS: LazyLock<String> =
    LazyLock::new(|| (0..INSTANCE_COUNT).map(|row| format!("padding-{row}\t{FEATURES_PER_INSTANCE}\n")).collect());

/// Nothing removes the file, so it has a fixed name. Another test process may be reading it, and its job would fail if the
/// file were replaced. So that is done only if the content is out of date.
fn publish(name: &str, content: impl FnOnce() -> String) -> PathBuf {
    static WRITTEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut written = WRITTEN.lock().unwrap();
    let path = directory.join(name);
    if written.insert(name.into()) {
        let lock = fs::File::open(directory).unwrap();
        lock.lock().unwrap();
        let content = content();
        if !fs::read(&path).is_ok_and(|found| found == content.as_bytes()) {
            fs::write(&path, content).unwrap();
        }
    }
    path
}
