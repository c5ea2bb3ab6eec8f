//! What the records of a job must carry, so that encoders can leave out the rest.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The most models that one pass scores.
pub const MOST_MODELS: usize = 2;
/// The numbers of the two.
pub const MODEL: usize = 0;
pub const BASELINE: usize = 1;

/// The parts of a term that the job uses. A parser checks the other parts too, and then drops them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    pub slots: bool,
    pub values: bool,
    /// Whether each instance's last term is the intercept.
    pub intercept: bool,
}

/// Everything that changes the layout of a job's records. A plain sum of weights has the shape [`Shape::PLAIN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub needs: Needs,
    /// There are two models if the job has a baseline, and otherwise one.
    pub models: usize,
    /// Whether the job has deltas.
    pub layered: bool,
    /// The length of each model's vectors, which is 0 if it has only weights.
    pub dimensions: [u16; MOST_MODELS],
}

impl Shape {
    pub const PLAIN: Shape = Shape {
        needs: Needs { slots: false, values: false, intercept: false },
        models: 1,
        layered: false,
        dimensions: [0; MOST_MODELS],
    };

    /// Whether each weight must carry its model and its layer.
    pub fn has_origins(self) -> bool {
        self.models > 1 || self.layered
    }

    #[inline]
    pub fn has_vectors(self) -> bool {
        self.dimensions != [0; MOST_MODELS]
    }

    /// The length of the vectors of all models together.
    #[inline]
    pub fn vector_words(self) -> usize {
        usize::from(self.dimensions[MODEL]) + usize::from(self.dimensions[BASELINE])
    }

    /// How many words answer one name: a weight for each model, and then each model's vector. The words of a vector
    /// mean nothing where its weight is missing.
    #[inline]
    pub fn width(self) -> usize {
        self.models + self.vector_words()
    }

    /// Where a model's vector lies among the [`Self::vector_words`].
    #[inline]
    pub fn vector_of(self, model: usize) -> Range<usize> {
        let start = if model == BASELINE { usize::from(self.dimensions[MODEL]) } else { 0 };
        start..start + usize::from(self.dimensions[model])
    }

    /// How many terms a batch may have, so that their answers take no more than four words would for `usual` terms.
    pub fn most_terms(self, usual: usize) -> usize {
        (usual / (1 + self.vector_words() / 4)).max(2)
    }
}

impl Default for Shape {
    fn default() -> Shape {
        Shape::PLAIN
    }
}
