//! Deals records into buckets.
//!
//! A [`Scatter`] has a small buffer for each bucket, and hands each full buffer to its [`BucketSink`]. The direct engine's
//! sink appends it to the bucket's [`Pile`] on disk, and the batched mapper's sink writes it as a line.

use super::name::Name;
use super::records::RecordTail;
use crate::base::codec::put_bytes;
use crate::base::error::Result;
use crate::base::pages::prefetch;
use crate::batch::shape::Shape;
use crate::batch::weights::{Origin, WeightBatch};
use crate::spill::chain::{Chain, HEADER};

/// A name up to this long is copied as exactly this many bytes, so that the copy needs no branch on its length.
const SHORT_NAME: usize = 64;
/// The room that such a copy needs: the length's byte, the name, and the longest tail.
const FAST_COPY_ROOM: usize = 1 + SHORT_NAME + RecordTail::LONGEST;
const CACHE_LINE: usize = 64;

/// Where full buffers go.
pub trait BucketSink {
    /// Takes `records` whole records, which are `frame[HEADER..]`. The bytes before them are free for a frame's header.
    fn send(&mut self, bucket: usize, frame: &mut [u8], records: usize) -> Result<()>;
}

/// The records that one writer has put into one bucket.
pub struct Pile {
    pub chain: Chain,
    pub records: u64,
}

impl From<Chain> for Pile {
    fn from(chain: Chain) -> Pile {
        Pile { chain, records: 0 }
    }
}

impl BucketSink for Vec<Pile> {
    fn send(&mut self, bucket: usize, frame: &mut [u8], records: usize) -> Result<()> {
        self[bucket].records += records as u64;
        self[bucket].chain.append(frame)
    }
}

/// How much of one bucket's buffer is in use.
#[derive(Clone, Copy)]
struct Fill {
    bytes: u32,
    records: u32,
}

impl Fill {
    const EMPTY: Fill = Fill { bytes: HEADER as u32, records: 0 };

    #[inline(always)]
    fn add_record(&mut self, length: usize) {
        self.bytes += length as u32;
        self.records += 1;
    }
}

pub struct Scatter<O> {
    /// The buffers of all buckets, end to end.
    buffers: Vec<u8>,
    buffer_size: usize,
    fills: Vec<Fill>,
    /// Where the slow path puts a record together. It is kept only while it is no larger than a buffer.
    spare_frame: Vec<u8>,
    pub sink: O,
}

impl<O: BucketSink> Scatter<O> {
    /// Divides `bytes` among the buffers of `buckets` buckets. The memory is not touched until it is needed.
    pub fn new(buckets: usize, bytes: usize, sink: O) -> Self {
        // A buffer is an odd number of cache lines, so that the buffers do not all compete for one set of the cache.
        let most_lines = (bytes / buckets / CACHE_LINE).max(3);
        let buffer_size = ((most_lines - 1) | 1) * CACHE_LINE;
        let fills = vec![Fill::EMPTY; buckets];
        Scatter { buffers: vec![0; buckets * buffer_size], buffer_size, fills, spare_frame: Vec::new(), sink }
    }

    /// Adds a record to `bucket`. Each bucket keeps its records in the order in which they were pushed.
    #[inline(always)]
    pub fn push(&mut self, bucket: usize, name: Name, tail: RecordTail) -> Result<()> {
        let fill = &mut self.fills[bucket];
        let length = name.span.length();
        let free = &mut self.buffers[bucket * self.buffer_size..][fill.bytes as usize..self.buffer_size];
        let room = free.first_chunk_mut::<FAST_COPY_ROOM>();
        let padded_name = name.text[name.span.start as usize..].first_chunk::<SHORT_NAME>();
        // The fast path needs room in the buffer, enough text to copy from, and a short name.
        let (Some(room), Some(padded_name), ..=SHORT_NAME) = (room, padded_name, length) else {
            return self.push_any(bucket, name, &tail.bytes[..tail.length]);
        };
        // There are too many buffers for the CPU to notice that each is written in order, so we prefetch for it.
        prefetch(room, 2 * CACHE_LINE);
        // Both copies write too much. The tail overwrites the name's excess, and the next record the tail's.
        room[0] = length as u8;
        room[1..=SHORT_NAME].copy_from_slice(padded_name);
        room[1 + length..][..RecordTail::LONGEST].copy_from_slice(&tail.bytes);
        fill.add_record(1 + length + tail.length);
        Ok(())
    }

    /// As [`Self::push`], but more slowly, and for a tail of any length.
    #[inline(never)]
    pub fn push_any(&mut self, bucket: usize, name: Name, tail: &[u8]) -> Result<()> {
        let mut frame = std::mem::take(&mut self.spare_frame);
        frame.clear();
        frame.reserve_exact(HEADER + FAST_COPY_ROOM + name.span.length() + tail.len());
        frame.resize(HEADER, 0);
        put_bytes(&mut frame, name.bytes());
        frame.extend_from_slice(tail);
        let record = &frame[HEADER..];
        if self.fills[bucket].bytes as usize + record.len().max(FAST_COPY_ROOM) > self.buffer_size {
            self.flush(bucket)?;
        }
        if frame.len() > self.buffer_size {
            // No buffer can hold this record, so it goes out as a frame of its own.
            return self.sink.send(bucket, &mut frame, 1);
        }
        let fill = &mut self.fills[bucket];
        self.buffers[bucket * self.buffer_size + fill.bytes as usize..][..record.len()].copy_from_slice(record);
        fill.add_record(record.len());
        self.spare_frame = frame;
        Ok(())
    }

    /// As [`Self::push`], for a weight whose `tail` is followed by the bytes of a `vector`.
    #[inline]
    pub fn push_with_vector(&mut self, bucket: usize, name: Name, tail: RecordTail, vector: &[u8]) -> Result<()> {
        let room = FAST_COPY_ROOM + vector.len();
        let can_copy = name.span.length() <= SHORT_NAME && HEADER + room <= self.buffer_size;
        if !can_copy {
            return self.push_any(bucket, name, &[&tail.bytes[..tail.length], vector].concat());
        }
        if self.fills[bucket].bytes as usize + room > self.buffer_size {
            self.flush(bucket)?;
        }
        // There is room, so the record stays at the end of its buffer, and the vector can go behind it.
        self.push(bucket, name, tail)?;
        let fill = &mut self.fills[bucket];
        self.buffers[bucket * self.buffer_size + fill.bytes as usize..][..vector.len()].copy_from_slice(vector);
        fill.bytes += vector.len() as u32;
        Ok(())
    }

    /// Adds some weights of a batch. Each of `chosen` is the index of a weight, and its bucket.
    #[inline]
    pub fn push_weights(
        &mut self,
        text: &[u8],
        batch: &WeightBatch,
        origin: Origin,
        shape: Shape,
        chosen: impl Iterator<Item = (usize, usize)>,
    ) -> Result<()> {
        if shape.has_vectors() {
            return chosen.into_iter().try_for_each(|(index, bucket)| {
                let tail = RecordTail::weight(batch.weights[index], origin, shape);
                let vector = bytemuck::cast_slice(batch.vector(index));
                self.push_with_vector(bucket, Name { text, span: batch.names[index] }, tail, vector)
            });
        }
        for (index, bucket) in chosen {
            let name = Name { text, span: batch.names[index] };
            self.push(bucket, name, RecordTail::weight(batch.weights[index], origin, shape))?;
        }
        Ok(())
    }

    fn flush(&mut self, bucket: usize) -> Result<()> {
        let fill = std::mem::replace(&mut self.fills[bucket], Fill::EMPTY);
        if fill.records == 0 {
            return Ok(());
        }
        let frame = &mut self.buffers[bucket * self.buffer_size..][..fill.bytes as usize];
        self.sink.send(bucket, frame, fill.records as usize)
    }

    /// Sends every buffer that holds a record.
    pub fn flush_all(&mut self) -> Result<()> {
        for bucket in 0..self.fills.len() {
            self.flush(bucket)?;
        }
        Ok(())
    }

    /// Sends what is left, and gives the sink back.
    pub fn finish(mut self) -> Result<O> {
        self.flush_all()?;
        Ok(self.sink)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::lookup::records::RecordReader;
    use crate::lookup::testing::{as_text, seeded, weights};

    type Record = (Vec<u8>, u64, Origin);

    /// Decodes each frame on its own, which fails if a record was cut.
    struct Decoded {
        shape: Shape,
        buckets: Vec<Vec<Record>>,
    }

    impl BucketSink for Decoded {
        fn send(&mut self, bucket: usize, frame: &mut [u8], records: usize) -> Result<()> {
            let payload = &frame[HEADER..];
            let decoded = &mut self.buckets[bucket];
            let expected_count = decoded.len() + records;
            RecordReader::default().weights(payload, self.shape, |names, weights, _| {
                for (name, &(weight, origin)) in names.iter().zip(weights) {
                    decoded.push((name.of(payload).to_vec(), weight.to_bits(), origin));
                }
                Ok(())
            })?;
            assert_eq!(decoded.len(), expected_count);
            Ok(())
        }
    }

    proptest! {
        #![proptest_config(seeded(128))]

        /// The smallest buffers are shorter than the longest names.
        #[test]
        fn each_bucket_gets_its_records_whole_and_in_order(
            (shape, weights) in weights(),
            choices in vec(any::<usize>(), 200),
            buckets in 1..6usize,
            bytes in 0..6000usize,
        ) {
            let (text, spans) = as_text(weights.iter().map(|line| &line.name));
            let mut expected = vec![Vec::new(); buckets];
            let mut scatter = Scatter::new(buckets, bytes, Decoded { shape, buckets: expected.clone() });
            for ((line, &span), choice) in weights.iter().zip(&spans).zip(choices) {
                let bucket = choice % buckets;
                scatter.push(bucket, Name { text: &text, span }, RecordTail::weight(line.weight, line.origin, shape)).unwrap();
                expected[bucket].push((line.name.clone(), line.weight.to_bits(), line.origin));
            }
            prop_assert_eq!(scatter.finish().unwrap().buckets, expected);
        }
    }
}
