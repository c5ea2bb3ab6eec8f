//! The flags that decide a job's result, which runners and filters take alike.

use std::ffi::OsString;

use clap::Args;

use super::choice;
use super::table::TableFlags;
use super::weights::{VectorFlags, WeightLayoutFlags};
use crate::base::amount::Amount;
use crate::spec::dialect::InstanceFormat;
use crate::spec::{ModelSpec, OutputField, OutputFormat, PairFormat, RowFormat, Selection, WeightFormat};

#[derive(Args)]
#[command(next_help_heading = "Formats")]
pub struct ModelFlags {
    /// How the instances are written [default: table if any column gives features, and otherwise slots]
    #[arg(long, value_name = "FORMAT", value_parser = choice::<InstanceFormat>())]
    instance_format: Option<InstanceFormat>,

    /// How the weights are written
    #[arg(long, value_name = "FORMAT", value_parser = choice::<WeightFormat>(), default_value = "table")]
    weight_format: WeightFormat,

    /// Skip up to this many bad lines of instances, and keep them in the output's _rejected, or else on stderr
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_bad_records: u64,

    /// An intercept, added once to each score
    #[arg(long, value_name = "X", help_heading = "Model", allow_hyphen_values = true)]
    bias: Option<f64>,

    /// The feature whose weight is the intercept
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    bias_feature: Option<OsString>,

    /// The share of negatives that training kept; it corrects the probability, not the score
    #[arg(long, value_name = "R", help_heading = "Model", allow_hyphen_values = true)]
    negative_rate: Option<f64>,

    /// Use only the features of these slots
    #[arg(long, value_name = "SLOT,...", help_heading = "Model", value_delimiter = ',')]
    slots: Vec<OsString>,

    /// Leave out the features of these slots
    #[arg(long, value_name = "SLOT,...", help_heading = "Model", value_delimiter = ',')]
    drop_slots: Vec<OsString>,

    #[command(flatten)]
    weight_layout: WeightLayoutFlags,

    #[command(flatten)]
    vectors: VectorFlags,

    #[command(flatten)]
    table: TableFlags,
}

impl ModelFlags {
    pub fn spec(&self) -> ModelSpec {
        ModelSpec {
            instance_format: self.instance_format,
            table: self.table.spec(),
            weight_format: self.weight_format,
            weight_layout: self.weight_layout.spec(),
            vectors: self.vectors.spec(),
            max_bad_records: self.max_bad_records,
            bias: self.bias,
            bias_feature: self.bias_feature.as_ref().map(bytes),
            negative_rate: self.negative_rate,
            slots: self.slots.iter().map(bytes).collect(),
            drop_slots: self.drop_slots.iter().map(bytes).collect(),
            ..ModelSpec::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct FieldFlags {
    /// The columns of each row, in order
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "id,score")]
    #[arg(value_parser = choice::<OutputField>())]
    pub columns: Vec<OutputField>,
}

#[derive(Args)]
#[command(next_help_heading = "Counting")]
pub struct PairFlags {
    /// Count the runs of 2 to K words in each line, as a phrase and the word after it [default: lines have a key, an
    /// item and a count]
    #[arg(long, value_name = "K")]
    ngrams: Option<usize>,

    /// Lower-case the words and strip their punctuation, in any script
    #[arg(long)]
    normalize: bool,

    /// End a word at a dash, so that `going—going` is two words; a single hyphen stays within its word
    #[arg(long)]
    split_dashes: bool,
}

impl PairFlags {
    pub fn spec(&self) -> PairFormat {
        PairFormat { ngrams: self.ngrams, normalizes: self.normalize, splits_at_dashes: self.split_dashes }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionFlags {
    /// How many items to keep for each key
    #[arg(short = 'n', long, value_name = "N", default_value_t = Selection::DEFAULT_LIMIT)]
    limit: usize,

    /// Drop the items whose count is below this
    #[arg(long, value_name = "COUNT", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| Amount::parse(text.as_bytes()).ok_or("expected a finite number"))]
    min_count: Option<Amount>,

    /// The same as --output-format csv
    #[arg(long, conflicts_with = "output_format", help_heading = "Output")]
    csv: bool,

    #[command(flatten)]
    output: OutputFlags,
}

impl SelectionFlags {
    pub fn spec(&self) -> Selection {
        let mut output = self.output.spec();
        if self.csv {
            output.format = OutputFormat::Csv;
        }
        Selection { most: self.limit, min_count: self.min_count, output, has_whole_counts: false, columns: None }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// How the rows are written
    #[arg(long, value_name = "FORMAT", default_value = "tsv", value_parser = choice::<OutputFormat>())]
    output_format: OutputFormat,

    /// Begin each file of TSV or CSV with the names of its columns
    #[arg(long)]
    header: bool,
}

impl OutputFlags {
    pub fn spec(&self) -> RowFormat {
        RowFormat { format: self.output_format, header: self.header }
    }
}

pub fn bytes(argument: &OsString) -> Vec<u8> {
    argument.as_encoded_bytes().to_vec()
}
