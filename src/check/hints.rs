//! Guesses at mistakes from what the sample shows. Several of them would not fail the job, but only spoil its scores.

use std::collections::HashSet;

use super::instances::InstanceSide;
use super::weights::WeightSide;
use crate::base::number::parse_finite;
use crate::format::weights::detect::detect;
use crate::input::words::filled_lines;
use crate::spec::dialect::InstanceFormat;
use crate::spec::{Choice, Scoring};

/// A LIBLINEAR model begins with this.
const MODEL_START: &[u8] = b"solver_type";
/// Real data has few slots and many features. It looks reversed with this many slots, and this many for each feature.
const MANY_SLOTS: usize = 20;
const MANY_SLOTS_PER_FEATURE: usize = 4;

pub fn likely_mistakes(scoring: &Scoring, instances: &InstanceSide, weights: &WeightSide) -> Vec<String> {
    let mut hints = unread_lines(scoring, instances, weights);
    if scoring.dialect.table.is_none() {
        hints.extend(misread_terms(scoring, instances, weights).into_iter().map(String::from));
    }
    let lines = &instances.lines;
    if !instances.sample.is_whole && lines.bad > 0 && scoring.dialect.most_bad_lines > 0 {
        let sampled = lines.bad + lines.good;
        hints.push(format!(
            "{} of {sampled} sampled instances are bad; compare that share with --max-bad-records",
            lines.bad
        ));
    }
    if 2 * instances.impossible_clicks > lines.good {
        hints.push("most instances have more clicks than shows; the two may be swapped".into());
    }
    if weights.sample.is_whole && weights.coverage.share() == Some(0.0) {
        hints.push("no sampled feature has a weight; check that the weights belong to these instances".into());
    }
    hints
}

/// Explains why most lines of a side could not be read.
fn unread_lines(scoring: &Scoring, instances: &InstanceSide, weights: &WeightSide) -> Vec<String> {
    let mut hints = Vec::new();
    let instances_are_unread = instances.lines.bad > instances.lines.good;
    let weights_are_unread = weights.lines.bad > weights.lines.good;
    if (instances_are_unread && looks_like_weights(&instances.lines.head))
        || (weights_are_unread && guess_format(&weights.lines.head).is_some())
    {
        hints.push("the sides look swapped; exchange --instances and --weights".into());
    }
    if instances_are_unread
        && let Some(guess) = guess_format(&instances.lines.head)
        && guess != scoring.dialect.format
    {
        hints.push(format!("the instances look like another format; try --instance-format {}", guess.name()));
    }
    if !scoring.dialect.is_positional && weights.lines.head.starts_with(MODEL_START) {
        hints.push("the weights look like a LIBLINEAR model; try --weight-format liblinear".into());
    }
    hints
}

/// Finds signs that terms were read without an error, but not as they were meant.
fn misread_terms(scoring: &Scoring, instances: &InstanceSide, weights: &WeightSide) -> Vec<&'static str> {
    let terms = &instances.terms;
    let features = &instances.lines.names;
    let are_most = |count: u64| 2 * count > terms.count;
    let any_has_weight = |names: &HashSet<u64>| !names.is_disjoint(&weights.lines.names);
    let mut hints = Vec::new();
    if scoring.dialect.format == InstanceFormat::Libsvm {
        if are_most(terms.whole_values) {
            hints.push(
                "most values are whole numbers above 1; if they are slots, use --instance-format paddle or slots",
            );
        }
        if are_most(terms.names_with_colons) && !any_has_weight(features) {
            hints.push("the tokens look like libffm's field:feature:value; remove the fields");
        }
        return hints;
    }
    if terms.fractional_slots > 0 {
        hints.push(
            "some slots look like LIBSVM values, but a slot never multiplies its weight; values need \
             --instance-format libsvm",
        );
    }
    let only_slots_have_weights = any_has_weight(&terms.slots) && !any_has_weight(features);
    if only_slots_have_weights || terms.slots.len() > MANY_SLOTS.max(MANY_SLOTS_PER_FEATURE * features.len()) {
        hints.push(
            "slot and feature look reversed; the slots and paddle formats take feature:slot, and paddle-slot-first \
             takes slot:feature",
        );
    }
    hints
}

pub fn looks_like_weights(head: &[u8]) -> bool {
    if head.starts_with(MODEL_START) {
        return true;
    }
    let Ok(layout) = detect(head, &Default::default()) else { return false };
    filled_lines(head, layout.start_in(head)).next().is_some_and(|(_, line)| layout.read(line).is_ok())
}

/// Guesses the format of instances from the first words of the first line that is not a comment.
pub fn guess_format(head: &[u8]) -> Option<InstanceFormat> {
    let (_, line) = filled_lines(head, 0).find(|(_, line)| !line.starts_with(b"#"))?;
    let words: Vec<&[u8]> = line.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty()).take(4).collect();
    let is_number = |word: &[u8]| parse_finite(word).is_some();
    let is_token = |word: &[u8]| word.contains(&b':');
    match words[..] {
        [_, shows, clicks, token] if is_number(shows) && is_number(clicks) && is_token(token) => {
            Some(InstanceFormat::Slots)
        }
        _ if words.iter().any(|word| word.starts_with(b"click:")) => Some(InstanceFormat::PaddleSlotFirst),
        // With a tab, the number may be the id of a Paddle line, so that format is tried first.
        [label, token, ..] if is_number(label) && is_token(token) && !line.contains(&b'\t') => {
            Some(InstanceFormat::Libsvm)
        }
        [b"0:1" | b"1:1", ..] | [_, b"0:1" | b"1:1", ..] => Some(InstanceFormat::Paddle),
        [label, token, ..] if is_number(label) && is_token(token) => Some(InstanceFormat::Libsvm),
        _ => None,
    }
}
