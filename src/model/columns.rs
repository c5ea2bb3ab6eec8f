//! Notices the columns of a table that have features and never find a weight.
//!
//! A scorer's [`ColumnWatch`] marks two facts for each slot in the counters' [`SlotSet`], which tables have no other use
//! for: that a feature had no weight, and that one had a weight. The sets of all threads or tasks add up, and
//! [`unmatched_slots`] reads the result.
//!
//! Under `--null-category`, the empty cell finds its weight however the rest of its column is spelled. The watch sees no
//! names, so a slot then counts as matched only once it has found a zero, or two different weights.

use crate::base::counters::SlotSet;
use crate::batch::answer::Answer;
use crate::spec::Scoring;
use crate::spec::roles::Roles;

fn missed_mark(slot: usize) -> usize {
    2 * slot
}

fn matched_mark(slot: usize) -> usize {
    2 * slot + 1
}

/// The slots that had features and no weight. A slot whose marks the set cannot hold is never among them.
pub fn unmatched_slots(roles: &Roles, marks: &SlotSet) -> Vec<u16> {
    let is_unmatched = |&slot: &usize| !marks.lacks(missed_mark(slot)) && marks.lacks(matched_mark(slot));
    (0..roles.slots.len()).filter(is_unmatched).map(|slot| slot as u16).collect()
}

#[derive(Clone, Copy)]
enum State {
    Waiting,
    /// The slot has found only this weight, which may be that of its empty cells.
    FoundOnly(Answer),
    Matched,
}

pub struct ColumnWatch {
    /// The state of each slot. Lines of text have no such slots.
    states: Vec<State>,
    waiting: usize,
    has_null_category: bool,
}

impl ColumnWatch {
    pub fn new(scoring: &Scoring) -> ColumnWatch {
        let roles = scoring.dialect.table.as_ref();
        let slots = roles.map_or(0, |roles| roles.slots.len());
        let has_null_category = roles.is_some_and(|roles| roles.null_category.is_some());
        ColumnWatch { states: vec![State::Waiting; slots], waiting: slots, has_null_category }
    }

    /// Whether any slot has yet to be matched. After that, there is no need to look.
    #[inline]
    pub fn is_looking(&self) -> bool {
        self.waiting > 0
    }

    /// Takes the first model's answer for a feature of `slot`.
    #[inline]
    pub fn look(&mut self, slot: u16, answer: Answer, marks: &mut SlotSet) {
        let slot = usize::from(slot);
        let Some(state) = self.states.get_mut(slot) else { return };
        match (*state, answer.weight()) {
            (State::Matched, _) => {}
            (_, None) => marks.insert(missed_mark(slot)),
            (State::Waiting, Some(weight)) if self.has_null_category && weight != 0.0 => {
                *state = State::FoundOnly(answer);
            }
            (State::FoundOnly(first), Some(_)) if first == answer => {}
            (_, Some(_)) => {
                marks.insert(matched_mark(slot));
                *state = State::Matched;
                self.waiting -= 1;
            }
        }
    }
}
