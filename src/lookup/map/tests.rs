//! The feature map and its prober, compared with a `HashMap` and with a plain search through the weights.

use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::base::budget::{KIB, MIB};
use crate::lookup::name::Name;
use crate::lookup::testing::{as_text, expected_answers, names, numbered_names, numerals, seeded, shapes, weights};

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn answers_follow_the_top_layer_of_each_model(
        (shape, weights) in weights(),
        others in vec(names(), 0..50),
        batch_size in 1..120usize,
        is_shared: bool,
    ) {
        let map = FeatureMap::new(MIB, weights.len() as u64, shape).unwrap();
        let map = if is_shared { map } else { map.unshared() };
        let mut prober = map.prober();
        for batch in weights.chunks(batch_size) {
            let (text, spans) = as_text(batch.iter().map(|line| &line.name));
            prop_assert!(prober.insert_weights(&text, &spans, batch.iter().map(|line| (line.weight, line.origin))));
        }
        let asked: Vec<_> = others.iter().chain(weights.iter().map(|line| &line.name)).collect();
        let (text, spans) = as_text(asked.iter().copied());
        prober.find(&text, &spans);
        for (name, &entry) in asked.iter().zip(&prober.entries) {
            let mut answers = Vec::new();
            let found = map.answer([ABSENT, entry].into_iter(), &mut answers).ok().map(|_| answers.split_off(shape.models));
            prop_assert_eq!(found, expected_answers(&weights, name, shape));
        }
    }

    /// The smaller maps fill up part of the way through.
    #[test]
    fn a_name_keeps_its_one_entry_even_in_a_full_map(
        batches in vec(vec(names(), 0..120), 1..8),
        bytes in 6 * KIB..80 * KIB,
        shape in shapes(),
    ) {
        let map = FeatureMap::new(bytes, u64::MAX, shape).unwrap();
        let mut known: HashMap<&Vec<u8>, u32> = HashMap::new();
        let mut claim = Claim::default();
        for batch in &batches {
            let (text, spans) = as_text(batch);
            let mut prober = map.prober_with(claim);
            let has_all = prober.insert(&text, &spans);
            prop_assert_eq!(has_all, !prober.entries.contains(&ABSENT));
            let mut new_hashes = Vec::new();
            for (name, &entry) in batch.iter().zip(&prober.entries) {
                if let Some(&earlier) = known.get(name) {
                    prop_assert_eq!(entry, earlier);
                } else if entry != ABSENT {
                    prop_assert_eq!(&map.name(entry), name);
                    known.insert(name, entry);
                    new_hashes.push(map.hasher().hash(Name::whole(name)));
                }
            }
            prop_assert_eq!(prober.inserted_text_hashes().collect::<Vec<_>>(), new_hashes);
            claim = prober.into_claim();
        }
    }

    /// With so small a plan, the signs need several tiers. The smaller maps fill up part of the way through.
    #[test]
    fn signs_and_other_names_each_keep_one_entry_with_their_own_weights(
        mixed in vec(vec(prop_oneof![4 => numerals(), 1 => names()], 0..600), 1..6),
        bytes in 16 * KIB..400 * KIB,
        shape in shapes(),
        frequent_first: bool,
    ) {
        let map = FeatureMap::new(bytes, u64::MAX, shape).unwrap().with_signs(SignPlan { likely_bytes: 0, frequent_first });
        let mut prober = map.prober();
        let mut known: HashMap<&Vec<u8>, (u32, f64)> = HashMap::new();
        let origin = Origin { model: shape.models - 1, layer: 0 };
        for batch in &mixed {
            let (text, spans) = as_text(batch);
            prober.insert(&text, &spans);
            let mut new = Vec::new();
            for (index, (name, &entry)) in batch.iter().zip(&prober.entries).enumerate() {
                if let Some(&(earlier, _)) = known.get(name) {
                    prop_assert_eq!(entry, earlier);
                } else if entry != ABSENT {
                    prop_assert_eq!(map.cell(entry, origin.model), Cell::EMPTY);
                    map.set(entry, known.len() as f64, origin);
                    known.insert(name, (entry, known.len() as f64));
                    new.push(index);
                }
            }
            prober.inserted.sort_unstable();
            prop_assert_eq!(&prober.inserted, &new);
        }
        let (text, spans) = as_text(mixed.iter().flatten());
        prober.find(&text, &spans);
        for (name, &entry) in mixed.iter().flatten().zip(&prober.entries) {
            let weight = Answer::from_bits(map.cell(entry, origin.model).bits).weight();
            prop_assert_eq!(weight.map(|weight| (entry, weight)), known.get(name).copied());
            prop_assert!(entry == ABSENT || map.name(entry) == *name);
        }
    }

    /// A batch is read in as many words as its longest name needs, which must change neither hashes nor entries.
    #[test]
    fn a_name_is_found_whatever_the_longest_name_of_its_batch(lengths in vec((1..70usize, 1..70usize), 1..40)) {
        let map = FeatureMap::new(MIB, 100, Shape::PLAIN).unwrap();
        let mut prober = map.prober();
        let mut entry_of_length = HashMap::new();
        for (length, other) in lengths {
            let batch = [vec![b'x'; length], vec![b'x'; other]];
            let (text, spans) = as_text(&batch);
            let hashes = batch.each_ref().map(|name| map.hasher().hash(Name::whole(name)));
            prober.hash(&text, &spans);
            prop_assert_eq!(&prober.hashes, &hashes);
            prop_assert!(prober.insert(&text, &spans));
            prop_assert_eq!(&prober.hashes, &hashes);
            for (name, &entry) in batch.iter().zip(&prober.entries) {
                prop_assert_eq!(&map.name(entry), name);
                prop_assert_eq!(*entry_of_length.entry(name.len()).or_insert(entry), entry);
            }
        }
    }

    #[test]
    fn a_map_holds_as_many_names_as_its_capacity_says(
        bytes in 256 * KIB..MIB,
        length in 6..600usize,
        shape in shapes(),
    ) {
        let capacity = FeatureMap::capacity(bytes, length as f64, shape) as usize;
        let fits = |count| {
            let (text, spans) = as_text(&numbered_names(count, length));
            FeatureMap::new(bytes, u64::MAX, shape).unwrap().prober().insert(&text, &spans)
        };
        prop_assert!(fits(capacity));
        prop_assert!(!fits(3 * capacity));
    }
}

#[test]
fn names_with_the_same_position_and_tag_stay_apart() {
    // The widest offset leaves only one bit of the hash in the tag.
    let small = FeatureMap::new(MIB, 0, Shape::PLAIN).unwrap();
    let map = FeatureMap { offset_mask: MOST_WORDS as u32 - 1, ..small };
    let names = numbered_names(8000, 9);
    let (text, spans) = as_text(&names);
    let mut prober = map.prober();
    assert!(prober.insert(&text, &spans[..4000]));
    prober.find(&text, &spans);
    for (name, &entry) in names.iter().zip(&prober.entries[..4000]) {
        assert_eq!(&map.name(entry), name);
    }
    assert_eq!(prober.entries[4000..], [ABSENT; 4000]);
}

#[test]
fn threads_that_insert_the_same_names_get_the_same_entries() {
    const THREADS: u32 = 4;
    // Half of these have a leading zero. The rest are signs, and the threads race to add tier after tier for them.
    let (text, spans) = as_text(&numbered_names(20_000, 5));
    let map = FeatureMap::new(4 * MIB, 20_000, Shape { layered: true, ..Shape::PLAIN }).unwrap();
    let map = map.with_signs(SignPlan { likely_bytes: 0, frequent_first: true });
    let insert_in_layer = |layer: u32| {
        let mut prober = map.prober();
        let mut entries = Vec::new();
        let mut inserted = 0;
        for batch in spans.chunks(100) {
            let weights = std::iter::repeat((f64::from(layer), Origin { model: 0, layer }));
            assert!(prober.insert_weights(&text, batch, weights));
            entries.extend_from_slice(&prober.entries);
            inserted += prober.inserted.len();
        }
        (entries, inserted)
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|layer| scope.spawn(move || insert_in_layer(layer))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let entries = &results[0].0;
    assert!(results.iter().all(|(others, _)| others == entries));
    assert_eq!(results.iter().map(|(_, inserted)| inserted).sum::<usize>(), spans.len());
    let mut answers = Vec::new();
    map.answer(entries.iter().copied(), &mut answers).unwrap();
    assert!(answers.iter().all(|answer| answer.weight() == Some(f64::from(THREADS - 1))));
}

#[test]
fn a_reset_forgets_every_name() {
    let (text, spans) = as_text(&numbered_names(1000, 5));
    let mut map = FeatureMap::new(MIB, 1000, Shape::PLAIN).unwrap();
    assert!(map.prober().insert(&text, &spans));
    map.reset(1000, 0);
    let mut prober = map.prober();
    prober.find(&text, &spans);
    assert_eq!(prober.entries, [ABSENT; 1000]);
}
