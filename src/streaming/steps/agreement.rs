//! Makes sure that a flag given to any step of a pipe takes effect, or that the pipe fails.
//!
//! `mapper` applies the flags that say how to read the inputs, and `sum-reducer` those that say what to print. A step
//! that is given another step's flag must learn that the other step has it too. Two things carry that knowledge:
//!
//! - A mapper writes the flags that it applies on every line of instances, as a *stamp*. So each reducer can check the
//!   stamps against its own flags, however the lines were partitioned and however many mappers wrote them.
//! - A step sends each flag that it cannot apply in a `wanted` side record. These all reach one `sum-reducer`, which
//!   checks them against its own flags and the stamps. If it fails, the whole job fails.
//!
//! A step with no flags writes neither, and nor does a runner's task, since all of those have the same options.

use std::collections::BTreeSet;

use super::Step;
use super::flags::{BIAS, BIAS_FEATURE, COLUMNS, FACTORS, FEATURES, HEADER, KEEP, LIBLINEAR, LIBSVM, NEGATIVE_RATE};
use super::flags::{Flags, NUMERIC, OUTPUT_FORMAT, TABLE, name_and_value};
use crate::bad_data;
use crate::base::error::{Error, Result};
use crate::streaming::wire::side::FlagRecord;
use crate::streaming::wire::stamp::Stamp;

/// Which step is checking.
#[derive(Clone, Copy, PartialEq)]
pub enum Checker {
    Reducer,
    /// The `sum-reducer` of batched, whose lines say for themselves which parts a term has.
    BatchedSum,
    /// The `sum-reducer` of a per-feature strategy, which needs its flags to know the fields of a term.
    PerFeatureSum,
}

/// What one reduce task has learned of the other steps' flags.
pub struct Agreement {
    checker: Checker,
    own: Flags,
    prints_probability: bool,
    /// The flags that mappers must have applied, because this step or an earlier one was given them.
    wanted: BTreeSet<String>,
    /// The flags that some mapper applied to weights.
    applied: BTreeSet<String>,
    /// The distinct stamps so far. There is one for each kind of mapper, so nearly always only one.
    stamps: Vec<Vec<u8>>,
}

impl Agreement {
    pub fn new(step: &Step, checker: Checker) -> Agreement {
        let own = Flags::of(step);
        Agreement {
            checker,
            prints_probability: step.scoring.needs_probability(),
            wanted: own.of_mapper().cloned().collect(),
            applied: BTreeSet::new(),
            stamps: Vec::new(),
            own,
        }
    }

    /// Checks the stamp on a line of instances. Lines from other programs count as having an empty one.
    #[inline]
    pub fn check_stamp(&mut self, stamp: Stamp) -> Result<()> {
        if self.stamps.iter().any(|known| known == stamp.0) {
            return Ok(());
        }
        self.check_wanted(stamp)?;
        if self.checker == Checker::PerFeatureSum {
            let adds_a_field = |flag: &&str| {
                [LIBSVM, LIBLINEAR, TABLE].contains(flag)
                    || [BIAS_FEATURE, NUMERIC, FEATURES].contains(&name_and_value(flag).0)
            };
            for flag in stamp.flags().filter(adds_a_field) {
                require(flag, &self.own.of_instances)?;
            }
        }
        if self.checker != Checker::Reducer
            && let Some(flag) = stamp.flags().find(|flag| name_and_value(flag).0 == KEEP)
        {
            require(flag, &self.own.of_instances)?;
        }
        // Every step needs the length of the vectors.
        if let Some(flag) = stamp.flags().find(|flag| name_and_value(flag).0 == FACTORS)
            && !self.own.of_instances.iter().any(|own| own == flag)
        {
            return Err(not_given(flag, if self.checker == Checker::Reducer { "reducer" } else { "sum-reducer" }));
        }
        self.stamps.push(stamp.0.to_vec());
        Ok(())
    }

    pub fn check_record(&mut self, record: FlagRecord) -> Result<()> {
        let flag = match record {
            FlagRecord::Applied(flag) => {
                self.applied.insert(flag.into());
                return Ok(());
            }
            FlagRecord::Wanted(flag) => flag,
        };
        match name_and_value(flag).0 {
            BIAS | COLUMNS | HEADER | NEGATIVE_RATE | OUTPUT_FORMAT if self.checker == Checker::Reducer => Ok(()),
            NEGATIVE_RATE if !self.prints_probability => Ok(()),
            BIAS | COLUMNS | HEADER | NEGATIVE_RATE | OUTPUT_FORMAT => require(flag, &self.own.of_rows),
            _ => {
                self.wanted.insert(flag.into());
                // Side records nearly always come first, but an id that begins with a control byte sorts ahead of them.
                self.stamps.iter().try_for_each(|stamp| self.check_wanted(Stamp(stamp)))
            }
        }
    }

    fn check_wanted(&self, stamp: Stamp) -> Result<()> {
        for flag in self.wanted.difference(&self.applied) {
            if !stamp.flags().any(|stamped| stamped == flag) {
                return Err(not_given(flag, "mapper"));
            }
        }
        Ok(())
    }
}

/// Fails unless `flag` is among the `own` flags of `sum-reducer`.
fn require(flag: &str, own: &[String]) -> Result<()> {
    if own.iter().any(|given| given == flag) { Ok(()) } else { Err(not_given(flag, "sum-reducer")) }
}

#[cold]
fn not_given(flag: &str, step: &str) -> Error {
    bad_data!(
        "{flag} was given to one step of this pipe, but it takes effect only if it is given to `{step}` too; give \
         `mapper`, `reducer` and `sum-reducer` the same flags"
    )
}
