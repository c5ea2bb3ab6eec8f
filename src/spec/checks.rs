//! Checks that the options of several commands share.

use crate::base::error::Result;
use crate::usage;

/// The most threads, reducers or salts.
const LARGEST_QUANTITY: usize = 1_000_000;

/// The first of these flags that was given.
pub fn first_given(flags: impl IntoIterator<Item = (&'static str, bool)>) -> Option<&'static str> {
    flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
}

/// Checks a number of threads, reducers or the like, if one is given.
pub fn check_quantity(quantity: Option<usize>, flag: &'static str) -> Result<()> {
    match quantity.filter(|quantity| !(1..=LARGEST_QUANTITY).contains(quantity)) {
        Some(wrong) => Err(usage!("{flag} takes a number from 1 to {LARGEST_QUANTITY}, not {wrong}").with_option(flag)),
        None => Ok(()),
    }
}

pub fn check_min_coverage(least: Option<f64>) -> Result<()> {
    match least.filter(|least| !(0.0..=1.0).contains(least)) {
        Some(least) => {
            Err(usage!("--min-coverage takes a share from 0 to 1, not {least}").with_option("--min-coverage"))
        }
        None => Ok(()),
    }
}

pub fn check_limit(most: Option<usize>) -> Result<()> {
    if most == Some(0) {
        return Err(usage!("--limit (-n) takes a number from 1 up").with_option("--limit"));
    }
    Ok(())
}

pub fn check_columns<Field>(fields: &[Field]) -> Result<()> {
    if fields.is_empty() {
        return Err(usage!("--columns needs at least one name").with_option("--columns"));
    }
    Ok(())
}
