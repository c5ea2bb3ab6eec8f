//! An upper bound on the temporary space that a job needs.
//!
//! The sample is measured as [`InstanceSizes`] and [`WeightSizes`], and scaled up to the whole input. Each engine then
//! has a formula that adds up the records that it writes. The formulas assume the worst wherever the sample cannot
//! tell: no feature is frequent, every weight is requested, and the file system gives nothing back before a file closes.

use bytemuck::{Pod, Zeroable};

use crate::base::budget::{KIB, MIB};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::batch::answer::Answer;
use crate::direct::choice::may_hold_only_used;
use crate::direct::memory::MemoryPlan;
use crate::direct::resident::SHORT_WEIGHT_LINE;
use crate::exec::emulator::budget::TaskBudget;
use crate::format::inputs::Inputs;
use crate::input::source::{Source, estimated_size, total_size};
use crate::lookup::bucket;
use crate::lookup::map::FeatureMap;
use crate::lookup::records::RecordTail;
use crate::spec::{self, DEFAULT_SALTS, OutputField, Scoring, Strategy, WeightFormat};
use crate::streaming::plan::score::default_buckets;
use crate::usage;

/// Covers the headers of frames, the escapes in lines, and a sample that is a little lighter than the whole.
const MARGIN: f64 = 1.1;
/// Covers the files that any job may write, such as its options and the first frame of each chain.
const SMALL_FILES: f64 = MIB as f64;
/// The longest number that is printed, with the separator after it.
const NUMBER_TEXT: f64 = 25.0;

/// The engine that would run the job, with the settings that decide how much it writes.
#[derive(Clone, Copy)]
pub enum Engine {
    Direct(MemoryPlan),
    Emulator(Emulated),
}

#[derive(Clone, Copy)]
pub struct Emulated {
    pub strategy: Strategy,
    pub salts: usize,
    pub buckets: usize,
    pub reducers: usize,
    /// The bytes of input for each map task.
    pub split_size: u64,
    /// Whether `--shuffle-values` is given, which makes every sorted record longer.
    pub shuffles_values: bool,
    /// The memory of each task's sort buffer, and of its program.
    pub sort_buffer: usize,
    pub program_memory: usize,
}

impl Engine {
    /// Works out the settings that `score` would use. Like `score`, it fails if the memory is too small for the engine.
    pub fn of(engine: &spec::Engine, plan: MemoryPlan, inputs: &Inputs, context: &Context) -> Result<Engine> {
        const DEFAULT_SPLIT_SIZE: usize = 32 * MIB;
        let emulator = match engine {
            spec::Engine::Direct => return Ok(Engine::Direct(plan)),
            spec::Engine::Emulator(emulator) => emulator,
            spec::Engine::Hadoop(_) => return Err(usage!("`check` works on this machine's files; use local-runner")),
        };
        let budget = TaskBudget::new(context.memory, context.threads, inputs.files())?;
        let join = emulator.join.with_runner_default();
        let reducers = emulator.reducers.unwrap_or(budget.count);
        Ok(Engine::Emulator(Emulated {
            strategy: join.strategy(),
            salts: join.salts.unwrap_or(DEFAULT_SALTS),
            buckets: join.buckets.unwrap_or_else(|| default_buckets(&inputs.weights, budget.program, reducers)),
            reducers,
            split_size: emulator.split_size.map_or(DEFAULT_SPLIT_SIZE, |size| size.0) as u64,
            shuffles_values: emulator.shuffle_values.is_some(),
            sort_buffer: budget.sort_buffer,
            program_memory: budget.program.0,
        }))
    }
}

/// Counts and bytes that grow in proportion to the text that they were measured on.
pub trait Sizes: Copy + Default + Pod {
    /// Combines two sets of sizes field by field.
    fn combine(mut self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        let fields: &mut [f64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut self));
        for (field, &operand) in fields.iter_mut().zip(bytemuck::cast_slice(&[other])) {
            *field = operation(*field, operand);
        }
        self
    }

    fn times(self, factor: f64) -> Self {
        self.combine(self, |field, _| field * factor)
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct InstanceSizes {
    pub text: f64,
    pub instances: f64,
    /// With the intercept of each instance, if there is one.
    pub terms: f64,
    pub name_bytes: f64,
    pub id_bytes: f64,
    /// The terms that have a value.
    pub values: f64,
    /// The shows and clicks as they are printed.
    pub show_text: f64,
    /// The id and the value of every term as text, which the per-feature strategies repeat on each line.
    pub term_text: f64,
    /// The shows and clicks that are not small whole numbers.
    pub fractions: f64,
    /// The instances whose id is their place, and their terms. The emulator names a place by its full path.
    pub placed_instances: f64,
    pub placed_terms: f64,
    pub bad_lines: f64,
    /// The bad lines, and the reasons why they are bad.
    pub bad_line_text: f64,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct WeightSizes {
    pub text: f64,
    pub weights: f64,
    pub name_bytes: f64,
    /// The weights as they are printed.
    pub number_bytes: f64,
}

impl Sizes for InstanceSizes {}
impl Sizes for WeightSizes {}

/// A whole job, as far as the sample shows it.
pub struct Job<'a> {
    pub scoring: &'a Scoring,
    pub inputs: &'a Inputs,
    pub instances: InstanceSizes,
    pub weights: WeightSizes,
    /// The length of the longest sampled weight, as it is printed.
    pub longest_weight: usize,
}

impl Job<'_> {
    /// The most bytes that the job holds in the temporary directory at once. It is zero if the job writes nothing there.
    pub fn temporary_space(&self, engine: Engine) -> u64 {
        let join = match engine {
            Engine::Direct(plan) => self.direct(plan),
            Engine::Emulator(emulator) => self.with_full_paths().emulated(emulator),
        };
        let bytes = join + self.rewritten_model() + self.rejected_lines();
        if bytes == 0.0 { 0 } else { (MARGIN * bytes + SMALL_FILES) as u64 }
    }

    /// The bad lines that the job skips, each with its place.
    fn rejected_lines(&self) -> f64 {
        /// The emulator holds a skipped line in the runs of a job, and in the outputs of up to three.
        const COPIES: f64 = 4.0;
        let InstanceSizes { bad_lines, bad_line_text, .. } = self.instances;
        let skipped_share = (self.scoring.dialect.most_bad_lines as f64 / bad_lines.max(1.0)).min(1.0);
        let place = self.longest_path() + 2.0 * NUMBER_TEXT;
        COPIES * skipped_share * (bad_line_text + place * bad_lines)
    }

    fn longest_path(&self) -> f64 {
        self.inputs.instances.iter().map(|source| source.absolute_path().as_os_str().len()).max().unwrap_or(0) as f64
    }

    /// The instances as encoded blocks.
    fn blocks(&self) -> f64 {
        /// The lengths of an instance's id and terms, and the share of its block's own fields.
        const INSTANCE_BYTES: f64 = 4.0;
        let InstanceSizes { instances, terms, values, id_bytes, show_text, fractions, .. } = self.instances;
        let floats = (values + fractions) * size_of::<f64>() as f64;
        terms * size_of::<u32>() as f64 + floats + id_bytes + show_text + INSTANCE_BYTES * instances
    }

    /// The table that is made from a LIBLINEAR model.
    fn rewritten_model(&self) -> f64 {
        if self.scoring.weight_format == WeightFormat::Liblinear { self.weights_as_text(2.0) } else { 0.0 }
    }

    fn direct(&self, plan: MemoryPlan) -> f64 {
        // Several threads may each read a compressed file. The rows of a later file then wait on disk for their turn.
        let instances = &self.inputs.instances;
        let rows_may_wait = plan.threads > 1 && instances.len() > 1 && total_size(instances).is_none();
        let waiting_rows = if rows_may_wait { self.output_rows() } else { 0.0 };
        if self.weights_are_resident(plan) && !may_hold_only_used(self.inputs) {
            return waiting_rows;
        }
        let buckets = plan.buckets(estimated_size(&self.inputs.weights));
        let copies = 1.0 + self.split_levels(buckets, plan.workspace);
        waiting_rows + self.blocks() + copies * (self.weight_records() + self.requests() + self.answers())
    }

    fn weights_are_resident(&self, plan: MemoryPlan) -> bool {
        let Some(mut text) = estimated_size(&self.inputs.weights) else { return false };
        text = text.max(self.rewritten_model() as u64);
        // The map's index is sized from the text, and threads may leave some of it unused.
        let expected = text as f64 / SHORT_WEIGHT_LINE as f64 + UNPLANNED_WEIGHTS;
        text <= plan.resident_weight_bytes() && self.weights.weights <= self.capacity(plan.all_weights).min(expected)
    }

    /// How many of this job's weights a feature map of `bytes` holds.
    fn capacity(&self, bytes: usize) -> f64 {
        FeatureMap::capacity(bytes, self.weights.name_bytes / self.weights.weights.max(1.0), self.scoring.shape)
    }

    /// How many times each of `buckets` buckets is split before its weights fit a map of `map_bytes`. Each time writes
    /// its weights, requests and answers again.
    fn split_levels(&self, buckets: usize, map_bytes: usize) -> f64 {
        let overflow = MARGIN * self.weights.weights / buckets as f64 / self.capacity(map_bytes).max(1.0);
        overflow.log(bucket::PARTS as f64).ceil().max(0.0)
    }

    fn weight_records(&self) -> f64 {
        let tail = RecordTail::weight_length(self.scoring.shape) as f64;
        self.weights.name_bytes + (1.0 + tail) * self.weights.weights
    }

    fn requests(&self) -> f64 {
        self.instances.name_bytes + self.instances.terms
    }

    fn answers(&self) -> f64 {
        self.instances.terms * (self.scoring.shape.models * size_of::<Answer>()) as f64
    }

    /// The weights as lines of text that each have `overhead` bytes besides the name and the number.
    fn weights_as_text(&self, overhead: f64) -> f64 {
        self.weights.name_bytes + self.weights.number_bytes + overhead * self.weights.weights
    }

    fn output_rows(&self) -> f64 {
        let mut bytes = 0.0;
        for field in self.scoring.fields() {
            bytes += match field {
                OutputField::Id => self.instances.id_bytes + self.instances.instances,
                _ => NUMBER_TEXT * self.instances.instances,
            };
        }
        bytes
    }

    /// The same job with the longer ids that the emulator gives to instances that have none of their own.
    fn with_full_paths(&self) -> Job<'_> {
        let lengthening =
            |source: &Source| source.absolute_path().as_os_str().len().saturating_sub(source.path.as_os_str().len());
        let extra = self.inputs.instances.iter().map(lengthening).max().unwrap_or(0) as f64;
        let mut instances = self.instances;
        instances.id_bytes += extra * instances.placed_instances;
        instances.term_text += extra * instances.placed_terms;
        Job { instances, ..*self }
    }

    /// The first job's output stays on disk until the second job ends, while each job's sorted runs last for that job.
    fn emulated(&self, emulator: Emulated) -> f64 {
        let text = self.instances.text + self.weights.text;
        let map_tasks = self.inputs.files() as f64 + text / emulator.split_size as f64;
        let join = match emulator.strategy {
            Strategy::Batched => self.batched(emulator, map_tasks),
            _ => self.per_feature(emulator),
        };
        let second_map_tasks = emulator.reducers as f64 + join.joined.bytes / emulator.split_size as f64;
        let first_job = sorted_runs(join.mapped, map_tasks, emulator) + join.spilled_by_reducers;
        let second_job = sorted_runs(join.joined, second_map_tasks, emulator) + self.output_rows();
        join.joined.bytes + first_job.max(second_job)
    }

    /// The lines are those of the per-feature strategies in docs/wire.md.
    fn per_feature(&self, emulator: Emulated) -> JoinSizes {
        /// The tabs, the tag and the line's end.
        const LINE_OVERHEAD: f64 = 4.0;
        /// A weight's model and layer.
        const ORIGIN_TEXT: f64 = 7.0;
        /// An instance's tag, tabs and number of terms, and the mark of its intercept.
        const INSTANCE_TEXT: f64 = 14.0;

        let InstanceSizes { instances, terms, name_bytes, id_bytes, show_text, term_text, .. } = self.instances;
        let shape = self.scoring.shape;
        let is_salted = emulator.strategy == Strategy::Salted;
        let salts = if is_salted { emulator.salts as f64 } else { 1.0 };
        let salt_text = if is_salted { format!(" {salts}/{salts}").len() as f64 } else { 0.0 };
        let origin_text = if shape.has_origins() { ORIGIN_TEXT } else { 0.0 };
        let answer_text = ((self.longest_weight + 1) * shape.models) as f64;

        let weight_lines = salts * self.weights_as_text(LINE_OVERHEAD + salt_text + origin_text);
        let use_lines = name_bytes + term_text + (LINE_OVERHEAD + salt_text) * terms;
        let instance_lines = id_bytes + show_text + INSTANCE_TEXT * instances;
        JoinSizes {
            mapped: Lines {
                count: salts * self.weights.weights + terms + instances,
                bytes: weight_lines + use_lines + instance_lines,
                key_bytes: salts * (self.weights.name_bytes + salt_text * self.weights.weights)
                    + (name_bytes + salt_text * terms + id_bytes),
            },
            joined: Lines {
                count: terms + instances,
                bytes: term_text + (answer_text + 1.0) * terms + instance_lines,
                key_bytes: term_text + id_bytes,
            },
            // Under `salted`, the uses of a key wait for its weight.
            spilled_by_reducers: if is_salted { term_text + terms } else { 0.0 },
        }
    }

    /// The lines are those of the batched strategy in docs/wire.md.
    fn batched(&self, emulator: Emulated, map_tasks: f64) -> JoinSizes {
        /// The key of a line, and the fields before its records.
        const LINE_HEAD: f64 = 64.0;
        /// A mapper's block of instances, and its buffers of weights, each take at least this share of its memory.
        const BLOCK_SHARE: f64 = 1.0 / 32.0;
        const BUFFERS_SHARE: f64 = 1.0 / 8.0;
        /// A reducer's feature map takes at least this share of its memory, and so do the weights that wait for it.
        const MAP_SHARE: f64 = 1.0 / 4.0;
        const WAITING_SHARE: f64 = 1.0 / 8.0;
        const LARGEST_BLOCK: f64 = (32 * MIB) as f64;

        let memory = emulator.program_memory as f64;
        let buckets = emulator.buckets;
        let blocks = map_tasks + self.instances.text / (BLOCK_SHARE * memory).min(LARGEST_BLOCK);
        let buffer_fills = map_tasks + self.weight_records() / (BUFFERS_SHARE * memory);
        // Each block and each fill of the buffers writes a line to every bucket, if it has a record for it.
        let request_lines = self.instances.terms.min(blocks * buckets as f64) + blocks;
        let weight_lines = self.weights.weights.min(buffer_fills * buckets as f64);
        let lines = |count: f64, record_bytes: f64| Lines {
            count,
            bytes: record_bytes + LINE_HEAD * count,
            key_bytes: LINE_HEAD * count,
        };
        // A name's length needs an escape if it happens to be the byte of a line end.
        let escapes = self.weights.weights + self.instances.terms;
        let records = self.weight_records() + self.requests() + escapes;

        let levels = self.split_levels(buckets, (MAP_SHARE * memory) as usize);
        let spilled_by_reducers = if levels > 0.0 {
            (1.0 + levels) * (records + self.answers()) + LINE_HEAD * request_lines
        } else if MARGIN * self.weight_records() / buckets as f64 > WAITING_SHARE * memory {
            self.weight_records()
        } else {
            0.0
        };
        JoinSizes {
            mapped: lines(weight_lines + request_lines, records + self.blocks()),
            joined: lines(request_lines, self.answers() + self.blocks()),
            spilled_by_reducers,
        }
    }
}

/// The direct engine's map of all weights has room for this many more than it expects.
const UNPLANNED_WEIGHTS: f64 = 64.0;

/// What the first job of a join writes.
struct JoinSizes {
    mapped: Lines,
    joined: Lines,
    spilled_by_reducers: f64,
}

#[derive(Clone, Copy)]
struct Lines {
    count: f64,
    bytes: f64,
    key_bytes: f64,
}

/// The bytes of all the runs that the emulator writes to sort `lines`. Each pass of merging writes them once more.
fn sorted_runs(lines: Lines, map_tasks: f64, emulator: Emulated) -> f64 {
    /// Under `--shuffle-values` a record has its key twice, and this many bytes that order its values.
    const SHUFFLING_BYTES: f64 = 14.0;
    /// A record takes this much of the sort buffer besides its bytes. The buffer is spilled when it is this full.
    const SORT_ENTRY: f64 = 24.0;
    const SPILLED_AT: f64 = 0.8;
    /// A merge holds this much of each run.
    const RUN_FRAME: f64 = (34 * KIB) as f64;
    /// The emulator merges early to keep the runs of all reducers below this number.
    const MOST_RUNS: f64 = 16_000.0;

    let shuffling = if emulator.shuffles_values { lines.key_bytes + SHUFFLING_BYTES * lines.count } else { 0.0 };
    let bytes = lines.bytes + shuffling;
    let buffer = emulator.sort_buffer as f64;
    let runs = map_tasks + (bytes + SORT_ENTRY * lines.count) / (SPILLED_AT * buffer);
    let most_runs = (MOST_RUNS / emulator.reducers as f64).min(buffer / RUN_FRAME).max(4.0);
    if runs <= most_runs {
        return bytes;
    }
    // An early merge takes half of the runs at most, and only an eighth of the buffer.
    let merged_at_once = (most_runs / 2.0).min(buffer / 8.0 / RUN_FRAME).max(2.0);
    bytes * (1.0 + runs.log(merged_at_once).ceil())
}
