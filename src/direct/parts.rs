//! Chooses the compressed files that are decompressed side by side.
//!
//! One thread reads such a *part* whole, with a decompressor of its own. Any other compressed file is a stream: the
//! threads take turns at its one decompressor, and each works on its chunk while the next thread decompresses. The budget
//! pays for that one, which is the [`largest_decompressor`], and for those of the parts.

use std::io::Read;

use crate::input::compression::{Compression, HEADER_BYTES, MOST_THREADS_FED};
use crate::input::source::Source;

pub struct Parts {
    /// For each source, whether it is a part.
    is_part: Vec<bool>,
    /// The memory of each part's decompressor.
    pub window: usize,
    /// How many threads may read. It is all of them, unless there is room for fewer decompressors.
    pub threads: usize,
    /// The bytes to reserve for the parts' decompressors. With that as its room, [`Self::choose`] chooses the same parts.
    pub memory: usize,
}

impl Parts {
    /// Chooses among `sources` for up to `threads` threads, whose decompressors may take `room` bytes in all.
    pub fn choose(sources: &[Source], threads: usize, room: usize) -> Parts {
        let total_bytes = sources.iter().filter_map(Source::estimated_size).sum();
        let windows: Vec<_> = sources.iter().map(|source| window_as_part(source, total_bytes, threads, room)).collect();
        let window = windows.iter().flatten().copied().max().unwrap_or(0);
        let wanted = windows.iter().flatten().filter(|&&window| window > 0).count().min(threads);
        let fitting = room.checked_div(window).unwrap_or(wanted).min(wanted);
        Parts {
            is_part: windows.iter().map(Option::is_some).collect(),
            window,
            threads: if fitting < wanted { fitting } else { threads },
            memory: room.min(wanted.max(MOST_THREADS_FED.min(threads)) * window),
        }
    }

    pub fn contains(&self, source: usize) -> bool {
        self.is_part[source]
    }
}

/// The memory that `source` needs as a part, or `None` if it is better read as a stream.
fn window_as_part(source: &Source, total_bytes: u64, threads: usize, room: usize) -> Option<usize> {
    let compression = Compression::of(&source.path).filter(|_| threads > 1)?;
    // Parts are slower than a stream unless they keep about as many threads busy. So a part may be at most half as large
    // again as one busy thread's share of the input.
    let busy = compression.threads_fed().min(threads);
    if source.estimated_size()? >= total_bytes / busy as u64 * 3 / 2 {
        return None;
    }
    decompressor_memory(source).filter(|&window| window <= room / busy)
}

/// The most memory that the decompressor of any one of `sources` starts with.
pub fn largest_decompressor(sources: &[Source]) -> usize {
    sources.iter().filter_map(decompressor_memory).max().unwrap_or(0)
}

/// It is `None` for a plain file, and for one that cannot be read, which fails later in its place among the others.
fn decompressor_memory(source: &Source) -> Option<usize> {
    let compression = Compression::of(&source.path)?;
    let mut head = Vec::new();
    // A pipe could not be read again.
    if compression.memory_varies() && source.size.is_some() {
        source.open().ok()?.take(HEADER_BYTES as u64).read_to_end(&mut head).ok()?;
    }
    Some(compression.memory(&head))
}
