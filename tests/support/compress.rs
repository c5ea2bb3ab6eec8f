//! Compressed files for tests to read.

use std::io::Write;

pub const SUFFIXES: [&str; 3] = ["gz", "zst", "bz2"];

/// One member, in the format that `suffix` names.
pub fn compress(suffix: &str, text: impl AsRef<[u8]>) -> Vec<u8> {
    let (text, mut packed) = (text.as_ref(), Vec::new());
    // Each encoder ends its member when it is dropped.
    match suffix {
        "gz" => flate2::write::GzEncoder::new(&mut packed, flate2::Compression::fast()).write_all(text),
        "bz2" => bzip2::write::BzEncoder::new(&mut packed, bzip2::Compression::fast()).write_all(text),
        "zst" => zstd::stream::copy_encode(text, &mut packed, 1),
        _ => panic!("no compression has the suffix {suffix}"),
    }
    .unwrap();
    packed
}

/// A zstd frame that asks for a window of `1 << window_log` bytes.
pub fn zstd_frame(window_log: u32, text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(window_log).unwrap();
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}
