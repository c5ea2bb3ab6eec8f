//! The map step of every strategy: parses streams of instances and weights for an [`Emitter`].

use super::Emitter;
use crate::counters::{Counter, Counters};
use crate::error::Result;
use crate::format::instances::InstanceParser;
use crate::format::sides::{Side, first_side, for_each_run};
use crate::format::weights::WeightParser;
use crate::io::chunks::{Chunk, ChunkStream};
use crate::io::lines::LineWriter;
use crate::spec::{Origin, Shape};

/// What a mapper knows of a stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Instances,
    Weights(Origin),
    /// One side, which the first line shows.
    EitherSide,
    /// Each line shows its own side.
    BothSides,
}

pub struct Mapper<'a> {
    emitter: Box<dyn Emitter>,
    instances: InstanceParser,
    weights: WeightParser,
    out: &'a mut LineWriter,
}

impl<'a> Mapper<'a> {
    pub fn new(shape: Shape, emitter: Box<dyn Emitter>, out: &'a mut LineWriter) -> Self {
        Mapper { emitter, instances: InstanceParser::new(shape.needs), weights: WeightParser::default(), out }
    }

    pub fn map(&mut self, stream: &mut ChunkStream, content: Content) -> Result<()> {
        let Mapper { emitter, instances, weights, out } = self;
        let (mut side, origin) = match content {
            Content::Instances => (Some(Side::Instances), Origin::default()),
            Content::Weights(origin) => (Some(Side::Weights), origin),
            Content::EitherSide | Content::BothSides => (None, Origin::default()),
        };
        let mut chunk = Chunk::default();
        while stream.next(&mut chunk)? {
            let text = chunk.text();
            if content == Content::EitherSide {
                side = side.or_else(|| first_side(text));
            }
            let mut parse = |side, range| match side {
                Side::Instances => instances.parse(&chunk, range, &mut |batch| emitter.instances(text, batch, out)),
                Side::Weights => weights.parse(&chunk, range, &mut |batch| emitter.weights(text, batch, origin, out)),
            };
            match side {
                Some(side) => parse(side, 0..text.len())?,
                None => for_each_run(text, parse)?,
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Counters> {
        let mut counters = Counters::default();
        counters[Counter::Instances] = self.instances.count;
        counters[Counter::Weights] = self.weights.count;
        Ok(counters)
    }
}
