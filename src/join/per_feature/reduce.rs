//! The first job's reduce step. The sort puts a feature's weights ahead of its uses, so only the weight is held.

use smallvec::SmallVec;

use crate::error::{Result, quoted};
use crate::io::chunks::ChunkStream;
use crate::io::lines::{LineWriter, for_each_line};
use crate::join::wire::per_feature::{self as wire, Tagged};
use crate::lookup::cell::Cell;
use crate::spec::{MOST_MODELS, Shape};
use crate::task::groups::{Groups, unsorted};

pub fn reduce(input: &mut ChunkStream, shape: Shape, out: &mut LineWriter) -> Result<()> {
    let mut groups = Groups::default();
    let mut cells = [Cell::EMPTY; MOST_MODELS];
    // Empty until the group's first use.
    let mut answers = Vec::new();
    for_each_line(input, |line| {
        let (feature, tagged) = wire::read_tagged(line, shape)?;
        if groups.is_new(feature)? {
            groups.enter(feature);
            cells = [Cell::EMPTY; MOST_MODELS];
            answers.clear();
        }
        match tagged {
            Tagged::Weight(..) if !answers.is_empty() => {
                return Err(unsorted(format_args!("a weight of {} follows a use of it", quoted(feature))));
            }
            Tagged::Weight(weight, origin) => cells[origin.model] = cells[origin.model].with(weight, origin.layer),
            Tagged::Use(used) => {
                if answers.is_empty() {
                    let settled = cells[..shape.models].iter().map(|cell| cell.answer(feature));
                    wire::put_answers(&mut answers, &settled.collect::<Result<SmallVec<[_; MOST_MODELS]>>>()?);
                }
                wire::put_answered(&mut out.buffer, used, &answers);
            }
            Tagged::Instance(record) => wire::put_forwarded(&mut out.buffer, record),
        }
        out.flush_if_full()
    })
}
