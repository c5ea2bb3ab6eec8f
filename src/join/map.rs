//! The map step of every strategy: parses streams of instances and weights for an [`Emitter`].

use super::{Emitter, Step};
use crate::counters::{Counter, Counters};
use crate::error::Result;
use crate::format::instances::InstanceParser;
use crate::format::sides::{Content, Side, first_side, for_each_run};
use crate::format::weights::Origin;
use crate::format::weights::WeightParser;
use crate::io::chunks::{Chunk, ChunkStream};
use crate::io::lines::LineWriter;

pub struct Mapper<'a> {
    step: &'a Step,
    emitter: Box<dyn Emitter + 'a>,
    instances: InstanceParser,
    weights: WeightParser,
}

impl<'a> Mapper<'a> {
    pub fn new(step: &'a Step, out: &'a mut LineWriter) -> Result<Self> {
        let emitter = step.emitter(out)?;
        Ok(Mapper { step, emitter, instances: InstanceParser::new(step.shape.needs), weights: WeightParser::default() })
    }

    pub fn map(&mut self, stream: &mut ChunkStream, content: Content) -> Result<()> {
        let Mapper { emitter, instances, weights, .. } = self;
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
            let mut parse = |side, range: std::ops::Range<usize>| match side {
                Side::Instances => {
                    instances.parse(&chunk, range.clone(), &mut |batch| emitter.instances(text, batch))?;
                    emitter.instances_end(range.len())
                }
                Side::Weights => weights.parse(&chunk, range, &mut |batch| emitter.weights(text, batch, origin)),
            };
            match side {
                Some(side) => parse(side, 0..text.len())?,
                None => for_each_run(text, parse)?,
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Counters> {
        self.emitter.finish()?;
        self.step.count_weights((self.weights.count * self.step.join.copies_of_a_weight()) as i64, self.emitter.out());
        let mut counters = Counters::default();
        counters[Counter::Instances] = self.instances.count;
        counters[Counter::Weights] = self.weights.count;
        Ok(counters)
    }
}
