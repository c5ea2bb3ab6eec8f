//! The options of `top`, and back to the flags of its two steps.

use crate::count::Count;

/// How a line of input becomes counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counting {
    /// The most words in an n-gram. Without it, a line is a key, an item and a count.
    pub ngrams: Option<usize>,
    pub normalizes: bool,
}

impl Counting {
    pub fn arguments(self) -> Vec<String> {
        let ngrams = self.ngrams.map(|words| format!("--ngrams={words}"));
        [Some("--top".into()), ngrams, self.normalizes.then(|| "--normalize".into())].into_iter().flatten().collect()
    }
}

/// Which items are kept, and how they are written.
#[derive(Clone, Copy, Debug)]
pub struct Selection {
    pub most: usize,
    pub min_count: Option<Count>,
    pub is_csv: bool,
}

impl Selection {
    pub fn arguments(self) -> Vec<String> {
        let min_count = self.min_count.map(|count| format!("--min-count={count}"));
        [Some(format!("--limit={}", self.most)), min_count, self.is_csv.then(|| "--csv".into())]
            .into_iter()
            .flatten()
            .collect()
    }
}
