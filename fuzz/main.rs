//! Fuzzes the harness that `WEIGHTJOIN_FUZZ` names. One program for all of them is built once.

#![no_main]

#[path = "../tests/source/fuzzing/harness/mod.rs"]
mod harness;

use std::panic;
use std::sync::LazyLock;

use weightjoin::arrow::is_decoder_panic;

static TARGET: LazyLock<harness::Harness> = LazyLock::new(|| {
    // libFuzzer's hook aborts on any panic, but a panic of the Parquet decoder is caught and becomes an error.
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !is_decoder_panic(panic) {
            abort(panic);
        }
    }));
    let wanted = std::env::var("WEIGHTJOIN_FUZZ").unwrap_or_default();
    harness::ALL.into_iter().find(|(name, _)| *name == wanted).expect("WEIGHTJOIN_FUZZ names a harness").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    TARGET(input);
});
