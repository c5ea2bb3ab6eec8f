//! A reduce step's input, with the side records taken out of it.

use super::wire::side::{self, SideRecord};
use crate::error::Result;
use crate::failure;
use crate::io::chunks::ChunkStream;
use crate::io::lines::{LineWriter, for_each_line};

/// For the first job: passes side records on, and gives `take` the other lines.
pub fn forwarding(
    input: &mut ChunkStream,
    out: &mut LineWriter,
    mut take: impl FnMut(&[u8], &mut LineWriter) -> Result<()>,
) -> Result<()> {
    for_each_line(input, |line| match side::read(line) {
        Some(_) => out.write(line).and_then(|()| out.write(b"\n")),
        None => take(line, out),
    })
}

/// For the second job: settles side records, and gives `take` the other lines.
pub fn settling(input: &mut ChunkStream, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut unjoined = 0i64;
    let check = |unjoined: i64| match unjoined {
        0 => Ok(()),
        _ => Err(failure!(
            "{} weights were lost or repeated between `mapper` and `reducer`; pass all of each step's output to the \
             next, once, sorted with `LC_ALL=C sort`",
            unjoined.unsigned_abs()
        )),
    };
    for_each_line(input, |line| match side::read(line) {
        Some(SideRecord::Weights(count)) => {
            unjoined = unjoined.wrapping_add(count);
            Ok(())
        }
        // The counts share a key, so they are complete before any row that follows them.
        None => check(unjoined).and_then(|()| take(line)),
    })?;
    check(unjoined)
}
