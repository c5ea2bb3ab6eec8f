//! The memory that a job may use, and the other limits that every engine shares.
//!
//! A [`Size`] is a number of bytes as users write it. An engine puts `--memory` in a [`Budget`], and takes each of its
//! buffers from that by name. The system sets two more limits, on file descriptors and on address space.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::context::Context;
use super::error::Result;
use super::pages::address_space_left;
use crate::{resource, usage};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// The longest input line, without its line end.
pub const LINE_LIMIT: usize = 16 * MIB;

/// The longest line between two steps. It holds at most one input line, which encoding may have lengthened.
pub const SHUFFLED_LINE_LIMIT: usize = 4 * LINE_LIMIT;

/// The budget of a job on one machine, unless the user gives another.
pub const DEFAULT_MEMORY: Size = Size(256 * MIB);
/// The smallest budget of a mapper or a reducer.
pub const SMALLEST_TASK: Size = Size(16 * MIB);

/// A budget must be this many times as large as a line, which leaves room for the copies that the line needs.
const BUDGET_PER_LINE_BYTE: usize = 16;

/// A job reserves up to twice the memory that it touches, because of threads' stacks and buffers that grow by doubling.
const RESERVED_PER_BYTE: usize = 2;

/// A runner's code, libraries and small allocations.
const PROGRAM_COST: usize = 7 * MIB;

/// What a runner remembers about one input file.
const FILE_COST: usize = 512;

/// A size must be below this, so that sums of sizes cannot overflow.
const LARGEST_SIZE: f64 = 1e17;

/// A number of bytes. Suffixes are powers of 1024, as in `sort -S` and `java -Xmx`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Size(pub usize);

impl Size {
    /// A size from this one up that `is_enough`, and is not much larger than it must be.
    pub fn grown_until(self, is_enough: impl Fn(Size) -> bool) -> Size {
        const STEP_DIVISOR: usize = 16;
        let mut size = self;
        while !is_enough(size) && size.0 < usize::MAX / 2 {
            size = Size((size.0 + size.0 / STEP_DIVISOR + 1).next_multiple_of(MIB));
        }
        size
    }

    /// The longest line that this budget can hold.
    pub fn longest_line(self) -> usize {
        LINE_LIMIT.min(self.0 / BUDGET_PER_LINE_BYTE)
    }

    /// The smallest budget, in whole MiB, that holds a line of `length` bytes.
    pub fn holding_line(length: usize) -> Size {
        Size((length * BUDGET_PER_LINE_BYTE).next_multiple_of(MIB))
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Size, String> {
        let (digits, suffix) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
        let shift = match suffix.to_ascii_uppercase().as_str() {
            "" | "B" => Some(0),
            "K" | "KB" | "KIB" => Some(10),
            "M" | "MB" | "MIB" => Some(20),
            "G" | "GB" | "GIB" => Some(30),
            "T" | "TB" | "TIB" => Some(40),
            _ => None,
        };
        if let (Ok(count), Some(shift)) = (digits.trim().parse::<f64>(), shift) {
            let bytes = count * (1u64 << shift) as f64;
            if (1.0..LARGEST_SIZE).contains(&bytes) {
                return Ok(Size(bytes as usize));
            }
        }
        Err("expected a positive size, such as 256M or 2G".into())
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [("G", 1 << 30), ("M", MIB), ("K", KIB)];
        let (suffix, unit) = units.into_iter().find(|&(_, unit)| self.0.is_multiple_of(unit)).unwrap_or(("", 1));
        write!(f, "{}{suffix}", self.0 / unit)
    }
}

/// Memory that is divided among named parts, so that no byte is promised twice.
#[derive(Clone, Debug)]
pub struct Budget {
    left: usize,
    parts: Vec<(&'static str, usize)>,
}

impl Budget {
    pub fn new(bytes: usize) -> Budget {
        Budget { left: bytes, parts: Vec::new() }
    }

    /// The bytes that no part has taken.
    pub fn left(&self) -> usize {
        self.left
    }

    /// Takes `bytes` for the part `name`, and returns them.
    pub fn take(&mut self, name: &'static str, bytes: usize) -> Result<usize> {
        let Some(left) = self.left.checked_sub(bytes) else {
            let taken: Vec<_> = self.parts.iter().map(|(part, bytes)| format!("{part}: {bytes}")).collect();
            let error = resource!("no memory is left for {name} after {}; raise --memory", taken.join(", "));
            return Err(error.with_option("--memory"));
        };
        self.left = left;
        self.parts.push((name, bytes));
        Ok(bytes)
    }

    /// Takes `numerator / denominator` of what is left.
    pub fn take_share(&mut self, name: &'static str, numerator: usize, denominator: usize) -> usize {
        let bytes = self.left / denominator * numerator.min(denominator);
        self.left -= bytes;
        self.parts.push((name, bytes));
        bytes
    }

    /// Takes all that is left.
    pub fn take_rest(&mut self, name: &'static str) -> usize {
        self.take_share(name, 1, 1)
    }
}

/// What a runner needs before it holds any data: its code and libraries, and its list of `files`.
pub fn fixed_cost(files: usize) -> usize {
    PROGRAM_COST + files * FILE_COST
}

/// Lowers the job's memory to what `ulimit -v` leaves room for. An allocation past that limit would abort the process,
/// with no chance to clean up.
pub fn fit_address_space(context: &mut Context) -> Result<()> {
    let Some(left) = address_space_left() else { return Ok(()) };
    let room = Size(left / RESERVED_PER_BYTE / MIB * MIB);
    if room >= context.memory {
        return Ok(());
    }
    if room < SMALLEST_TASK {
        return Err(resource!("the limit on address space leaves too little memory for any job; raise `ulimit -v`"));
    }
    context.say(format_args!("note: --memory {} is lowered to {room}, to fit `ulimit -v`", context.memory));
    context.memory = room;
    Ok(())
}

/// Empties a buffer for reuse, and gives back what one long record made it take beyond `kept` bytes.
pub fn recycle(buffer: &mut Vec<u8>, kept: usize) {
    buffer.clear();
    buffer.shrink_to(kept);
}

/// How many files this process may have open.
pub fn descriptor_limit() -> usize {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize)
}

/// Fails unless this process may have `needed` files open.
pub fn require_descriptors(needed: usize, engine: &str) -> Result<()> {
    if descriptor_limit() < needed {
        return Err(usage!("{engine} needs {needed} file descriptors at least; raise `ulimit -n`"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::Kind;

    #[test]
    fn the_parts_add_up_to_the_budget() {
        let mut budget = Budget::new(1003);
        assert_eq!(budget.take("lines", 100).unwrap(), 100);
        assert_eq!(budget.take_share("buffers", 2, 3), 602);
        assert_eq!(budget.left(), 301);
        assert_eq!(budget.take_rest("map"), 301);
        assert_eq!(budget.left(), 0);
    }

    #[test]
    fn a_share_is_never_more_than_what_is_left() {
        assert_eq!(Budget::new(100).take_share("buffers", 3, 2), 100);
    }

    #[test]
    fn a_refusal_names_the_parts_and_takes_nothing() {
        let mut budget = Budget::new(100);
        budget.take("lines", 60).unwrap();
        let error = budget.take("buffers", 41).unwrap_err();
        assert_eq!((error.kind(), error.option()), (Kind::Resource, Some("--memory")));
        assert_eq!(error.message(), "no memory is left for buffers after lines: 60; raise --memory");
        assert_eq!(budget.take("buffers", 40).unwrap(), 40);
    }

    #[test]
    fn sizes_are_binary_and_print_back() {
        for (text, bytes, printed) in [("256M", 256 << 20, "256M"), ("1.5gb", 3 << 29, "1536M"), ("77", 77, "77")] {
            assert_eq!(text.parse(), Ok(Size(bytes)));
            assert_eq!(Size(bytes).to_string(), printed);
        }
        for text in ["", "M", "0", "-1G", "12Q", "nan", "1e3"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
