//! What the property tests of this folder share.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::base::span::Span;
use crate::batch::answer::Answer;
use crate::batch::shape::Shape;
use crate::batch::weights::Origin;

/// A fixed seed makes every run try the same cases.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Names that often repeat, that differ only at their ends, and whose lengths lie around the sizes of a word, a group
/// and the scatter's short name. Their bytes include zero and the neighbours of LF.
pub fn names() -> impl Strategy<Value = Vec<u8>> {
    let prefix_length = prop::sample::select(&[0, 0, 6, 30, 62, 126, 300][..]);
    let ending = vec(prop::sample::select(&[0, 0x0b, b'a', 0xff][..]), 1..4);
    (prefix_length, ending).prop_map(|(length, ending)| [vec![b'x'; length], ending].concat())
}

/// Numbers of every length and around 2^64, some of them with a byte before, within or after that spoils them.
pub fn numerals() -> impl Strategy<Value = Vec<u8>> {
    let of_any_length = (any::<u128>(), 40..128u32).prop_map(|(bits, shift)| bits >> shift);
    let number = prop_oneof![of_any_length, (1u128 << 64) - 3..(1 << 64) + 3, 0..12u128];
    let stray =
        prop::option::weighted(0.4, (prop::sample::select(&b"0+-/:. \0\xb0"[..]), any::<prop::sample::Index>()));
    (number, stray).prop_map(|(number, stray)| {
        let mut name = number.to_string().into_bytes();
        if let Some((byte, place)) = stray {
            name.insert(place.index(name.len() + 1), byte);
        }
        name
    })
}

pub fn shapes() -> impl Strategy<Value = Shape> {
    (1..=2usize, any::<bool>()).prop_map(|(models, layered)| Shape { models, layered, ..Shape::PLAIN })
}

/// A line of a table of weights.
#[derive(Clone, Debug)]
pub struct Weight {
    pub name: Vec<u8>,
    pub weight: f64,
    pub origin: Origin,
}

/// A job's shape, and weights that fit it. There are few values, so that repeats both agree and conflict.
pub fn weights() -> impl Strategy<Value = (Shape, Vec<Weight>)> {
    shapes().prop_flat_map(|shape| {
        let layers = if shape.layered { 3 } else { 1 };
        let value = prop::sample::select(&[0.0, -0.0, 1.5, -1e300][..]);
        let weight = (names(), value, 0..shape.models, 0..layers as u32)
            .prop_map(|(name, weight, model, layer)| Weight { name, weight, origin: Origin { model, layer } });
        (Just(shape), vec(weight, 0..200))
    })
}

/// The plain model of a lookup: each model's answer for `name`, or `None` if its top layer gives different weights.
pub fn expected_answers(weights: &[Weight], name: &[u8], shape: Shape) -> Option<Vec<Answer>> {
    let mut answers = Vec::new();
    for model in 0..shape.models {
        let mut lines: Vec<_> = weights.iter().filter(|line| line.name == name && line.origin.model == model).collect();
        let top_layer = lines.iter().map(|line| line.origin.layer).max();
        lines.retain(|line| Some(line.origin.layer) == top_layer);
        answers.push(match lines.first() {
            None => Answer::MISSING,
            Some(first) if lines.iter().any(|line| line.weight != first.weight) => return None,
            Some(first) if first.weight == 0.0 => Answer::from_bits(0),
            Some(first) => Answer::from_bits(first.weight.to_bits()),
        });
    }
    Some(answers)
}

/// Lays `names` end to end, so that a read past the end of one meets the next.
pub fn as_text<'a>(names: impl IntoIterator<Item = &'a Vec<u8>>) -> (Vec<u8>, Vec<Span>) {
    let mut text = Vec::new();
    let mut spans = Vec::new();
    for name in names {
        spans.push(Span::new(text.len(), text.len() + name.len()));
        text.extend_from_slice(name);
    }
    (text, spans)
}

/// `count` distinct names of `length` bytes.
pub fn numbered_names(count: usize, length: usize) -> Vec<Vec<u8>> {
    (0..count).map(|number| format!("{number:0length$}").into_bytes()).collect()
}
