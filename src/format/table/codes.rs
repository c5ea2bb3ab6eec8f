//! Remembers the lasting code of each name that a piece of input has used, so that it is spelled only once.

use super::builder::NO_TERM;
use crate::batch::shared::{Code, FIRST_PASSING};

/// A dictionary's entries come in the order of their first use, so the frequent ones are among the first this many.
const MOST_ENTRIES: usize = 1 << 16;

/// The codes of each slot, by the index of a dictionary's entry. A slot with one name has it at index 0.
pub struct Codes(Vec<SlotCodes>);

#[derive(Clone, Default)]
struct SlotCodes {
    generation: Option<u64>,
    by_entry: Vec<Code>,
}

impl Codes {
    pub fn new(slots: usize) -> Codes {
        Codes(vec![SlotCodes::default(); slots])
    }

    pub fn clear(&mut self) {
        self.0.fill(SlotCodes::default());
    }

    /// Forgets the slot's codes, unless they belong to this generation of its dictionary.
    pub fn use_dictionary(&mut self, slot: u16, generation: u64) {
        let codes = &mut self.0[usize::from(slot)];
        if codes.generation != Some(generation) {
            *codes = SlotCodes { generation: Some(generation), by_entry: Vec::new() };
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: u16, entry: usize) -> Option<Code> {
        self.of_slot(slot).get(entry).copied().filter(|&code| code != NO_TERM)
    }

    /// An entry that has no code yet has [`NO_TERM`], or lies past the end.
    #[inline(always)]
    pub fn of_slot(&self, slot: u16) -> &[Code] {
        &self.0[usize::from(slot)].by_entry
    }

    /// Remembers `code` if it lasts.
    #[inline]
    pub fn set(&mut self, slot: u16, entry: usize, code: Code) {
        if usize::from(code) < FIRST_PASSING && entry < MOST_ENTRIES {
            let by_entry = &mut self.0[usize::from(slot)].by_entry;
            by_entry.resize(by_entry.len().max(entry + 1), NO_TERM);
            by_entry[entry] = code;
        }
    }
}
