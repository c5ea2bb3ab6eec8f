//! Replays the inputs that the fuzzers start from, and those that once broke a `harness`.

mod harness;

use std::fs;
use std::path::Path;

#[test]
fn each_harness_accepts_exactly_its_valid_inputs() {
    let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/source/fuzzing/inputs");
    let mut misjudged = Vec::new();
    for (name, run) in harness::ALL {
        for path in fs::read_dir(inputs.join(name)).unwrap().map(|entry| entry.unwrap().path()) {
            println!("{}", path.display());
            let is_valid = path.file_name().unwrap().to_str().unwrap().starts_with("valid-");
            if run(&fs::read(&path).unwrap()) != is_valid {
                misjudged.push(path);
            }
        }
    }
    assert!(misjudged.is_empty(), "{misjudged:#?}");
}
