//! The map step of the per-feature join. It writes a line for each weight, each term and each instance.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use xxhash_rust::xxh3::xxh3_64;

use crate::bad_data;
use crate::base::error::{Error, Result, quoted};
use crate::batch::escape::{has_line_end, unescape};
use crate::batch::instances::Batch;
use crate::batch::shape::Shape;
use crate::batch::weights::{Origin, WeightBatch};
use crate::output::writer::LineWriter;
use crate::spec::{DEFAULT_SALTS, Strategy};
use crate::streaming::steps::flags::Flags;
use crate::streaming::steps::{Emitter, Step};
use crate::streaming::wire::per_feature::{self as wire, FeatureKey, Salt};
use crate::streaming::wire::stamp::Stamp;

pub struct FeatureEmitter<'a> {
    shape: Shape,
    /// Only the cells of a table can hold what these lines cannot carry.
    is_table: bool,
    salts: Option<usize>,
    stamp: Vec<u8>,
    out: &'a mut LineWriter,
    /// The terms so far of the current instance, which may have begun in an earlier batch.
    terms: u64,
    /// Picks salts. It is seeded by each instance's id, because a task that is run again must repeat its output.
    random: Xoshiro256PlusPlus,
}

impl<'a> FeatureEmitter<'a> {
    pub fn new(step: &Step, out: &'a mut LineWriter) -> Self {
        let salts = (step.join.strategy() == Strategy::Salted).then(|| step.join.salts.unwrap_or(DEFAULT_SALTS));
        FeatureEmitter {
            shape: step.scoring.shape,
            is_table: step.scoring.dialect.table.is_some(),
            salts,
            stamp: Flags::of(step).stamp(),
            out,
            terms: 0,
            random: Xoshiro256PlusPlus::seed_from_u64(0),
        }
    }
}

impl Emitter for FeatureEmitter<'_> {
    fn out(&mut self) -> &mut LineWriter {
        self.out
    }

    fn instances(&mut self, text: &[u8], batch: &Batch) -> Result<()> {
        if self.is_table {
            check_carried(text, batch)?;
        }
        for (terms, instance) in batch.instances.instances(batch.names.len()) {
            let id = batch.id_of(instance);
            if self.terms == 0 && self.salts.is_some() {
                self.random = Xoshiro256PlusPlus::seed_from_u64(xxh3_64(id));
            }
            self.terms += terms.len() as u64;
            for (index, term) in batch.instances.terms(terms, self.shape.needs.intercept && instance.is_some()) {
                let salt = self.salts.map(|of| Salt { number: self.random.random_range(0..of), of });
                let key = FeatureKey { feature: batch.names[index].of(text), salt };
                wire::put_use(&mut self.out.buffer, key, id, term);
                self.out.flush_if_full()?;
            }
            if let Some(instance) = instance {
                wire::put_instance(&mut self.out.buffer, instance, std::mem::take(&mut self.terms), Stamp(&self.stamp));
            }
        }
        self.out.flush_if_full()
    }

    fn weights(&mut self, text: &[u8], batch: &WeightBatch, origin: Origin) -> Result<u64> {
        let copies = self.salts.unwrap_or(1);
        let mut sent = 0;
        for (name, &weight) in batch.names.iter().zip(&batch.weights) {
            let feature = name.of(text);
            // An instance with such a name is refused, so this weight would never be used.
            if !wire::can_carry(feature) {
                continue;
            }
            for number in 0..copies {
                let key = FeatureKey { feature, salt: self.salts.map(|of| Salt { number, of }) };
                wire::put_weight(&mut self.out.buffer, key, weight, origin, self.shape);
                self.out.flush_if_full()?;
            }
            sent += copies as u64;
        }
        Ok(sent)
    }
}

fn check_carried(text: &[u8], batch: &Batch) -> Result<()> {
    if let Some(name) = batch.names.iter().map(|name| name.of(text)).find(|name| !wire::can_carry(name)) {
        return Err(not_carried("feature", &unescape(name), "has a space, a tab or a line end"));
    }
    for (_, instance) in batch.instances.instances(batch.names.len()) {
        let id = batch.id_of(instance);
        if !wire::can_carry_id(id) {
            return Err(not_carried("id", id, "is empty, starts with a blank, or has a tab or a line end"));
        }
        if let Some((group, slices)) = instance.map(|instance| instance.group_and_slices())
            && let Some(key) = slices.map(|slice| &slice[1..]).chain([group]).find(|key| has_line_end(key))
        {
            return Err(not_carried("group or slice", &unescape(key), "has a tab or a line end"));
        }
    }
    Ok(())
}

#[cold]
fn not_carried(what: &str, text: &[u8], reason: &str) -> Error {
    bad_data!("the {what} {} {reason}, which this strategy cannot carry; use --strategy batched", quoted(text))
        .with_option("--strategy")
}
