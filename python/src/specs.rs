//! Turns keywords into the library's options, as `cli` turns flags into them. The library checks them.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use weightjoin::base::amount::Amount;
use weightjoin::base::budget::{DEFAULT_MEMORY, fit_address_space};
use weightjoin::base::context::{Context, Monitor};
use weightjoin::base::error::Result;
use weightjoin::input::data_frame::DataFrame;
use weightjoin::spec::weights::{Column, parse_header_lines};
use weightjoin::spec::{
    BaselineSpec, CountSpec, EmulatorSpec, Engine, EvaluateSpec, ExplainSpec, InputPaths, Join, MetricSpec, ModelSpec,
    OutputField, OutputFormat, PairFormat, RowFormat, ScoreSpec, Selection, TableSpec, TopSpec, VectorSpec,
    WeightLayout,
};
use weightjoin::{io_error, usage};

use crate::keywords::Keywords;

/// Rows that return to Python have the columns of Parquet.
pub const BATCHES: RowFormat = RowFormat { format: OutputFormat::Parquet, header: false };

pub fn context(given: &Keywords, monitor: Arc<dyn Monitor>) -> Result<Context> {
    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let mut context = Context::new(
        given.parsed("memory")?.unwrap_or(DEFAULT_MEMORY),
        given.count("threads")?.unwrap_or_else(cores),
        given.path("temp_dir")?.unwrap_or_else(std::env::temp_dir),
        monitor,
    );
    fit_address_space(&mut context)?;
    Ok(context)
}

pub fn paths(given: &Keywords, data_frames: Vec<DataFrame>) -> Result<InputPaths> {
    Ok(InputPaths {
        instances: [given.paths("instances")?, given.paths("input")?].concat(),
        weights: given.paths("weights")?,
        deltas: given.paths("delta")?,
        allow_no_deltas: given.switch("allow_no_deltas")?,
        baseline: given.paths("baseline")?,
        baseline_deltas: given.paths("baseline_delta")?,
        scores: given.paths("scores")?,
        data_frames,
    })
}

pub fn engine(given: &Keywords) -> Result<Engine> {
    let emulator = EmulatorSpec {
        join: Join {
            strategy: given.choice("strategy")?,
            salts: given.count("salts")?,
            buckets: given.count("buckets")?,
        },
        reducers: given.count("reducers")?,
        split_size: given.parsed("split_size")?,
        shuffle_values: given.count("shuffle_values")?,
        ..EmulatorSpec::default()
    };
    let mut engine = Engine::local(given.choice("engine")?, emulator)?;
    if let Engine::Emulator(emulator) = &mut engine {
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let found = std::env::split_paths(&search_path).find(|directory| directory.join("local-runner").is_file());
        emulator.executables = found.ok_or_else(|| {
            io_error!("the emulator runs weightjoin's executables, which are not on the PATH; install them with Cargo")
        })?;
    }
    Ok(engine)
}

pub fn model(given: &Keywords) -> Result<ModelSpec> {
    let column = |text: &str| Ok::<_, std::convert::Infallible>(Column::from(text));
    Ok(ModelSpec {
        instance_format: given.choice("instance_format")?,
        table: table(given)?,
        weight_format: given.choice("weight_format")?.unwrap_or_default(),
        weight_layout: WeightLayout {
            separator: given.parsed("weight_separator")?,
            header_lines: given.parsed_by("weight_header", parse_header_lines)?,
            quoting: given.parsed("weight_quoting")?,
            feature_column: given.parsed_by("feature_column", column)?,
            weight_column: given.parsed_by("weight_column", column)?,
        },
        vectors: VectorSpec {
            factors: given.count("factors")?,
            dimensions: given.count("dimensions")?,
            column: given.parsed_by("vector_column", column)?,
            allows_short_rows: given.switch("allow_short_rows")?,
        },
        max_bad_records: given.count("max_bad_records")?.unwrap_or(0),
        bias: given.number("bias")?,
        bias_feature: given.text("bias_feature")?,
        negative_rate: given.number("negative_rate")?,
        slots: given.names("slots")?.unwrap_or_default(),
        drop_slots: given.names("drop_slots")?.unwrap_or_default(),
        liblinear: None,
        baseline: BaselineSpec {
            bias: given.number("baseline_bias")?,
            bias_feature: given.text("baseline_bias_feature")?,
            negative_rate: given.number("baseline_negative_rate")?,
            factors: given.count("baseline_factors")?,
        },
    })
}

fn table(given: &Keywords) -> Result<TableSpec> {
    Ok(TableSpec {
        categorical: given.texts("categorical")?,
        numeric: given.texts("numeric")?,
        features: given.texts("features")?,
        crosses: given.crosses("cross")?,
        name_separator: given.text("name_separator")?,
        list_columns: given.list_columns("list_column")?,
        id_column: given.text("id_column")?,
        label_column: given.text("label_column")?,
        shows_column: given.text("shows_column")?,
        nulls: given.texts("null")?,
        null_category: given.text("null_category")?,
        keep: given.texts("keep")?,
        whole_files: given.switch("whole_files")?,
        ..TableSpec::default()
    })
}

fn metrics(given: &Keywords) -> Result<MetricSpec> {
    Ok(MetricSpec {
        group_by: given.text("group_by")?,
        slice_by: given.texts("slice_by")?,
        order: given.choice("order_by")?,
        confidence: given.number("confidence")?,
        rules: given.texts("require")?.iter().map(|rule| String::from_utf8_lossy(rule).into()).collect(),
        report: given.path("report")?,
    })
}

/// How the rows are written. This must be read before `output` is.
pub fn rows(given: &Keywords) -> Result<RowFormat> {
    let (format, is_csv, header) = (given.choice("output_format")?, given.switch("csv")?, given.switch("header")?);
    if is_csv && format.is_some() {
        return Err(usage!("--csv and --output-format cannot go together; leave one out").with_option("--csv"));
    }
    let format = format.or(is_csv.then_some(OutputFormat::Csv));
    if given.has("output") {
        return Ok(RowFormat { format: format.unwrap_or_default(), header });
    }
    if header || format.is_some_and(|format| format != OutputFormat::Parquet) {
        let flag = if header {
            "--header"
        } else if is_csv {
            "--csv"
        } else {
            "--output-format"
        };
        return Err(usage!("{flag} describes files; add --output, or leave this out").with_option(flag));
    }
    Ok(BATCHES)
}

pub fn fields(given: &Keywords) -> Result<Vec<OutputField>> {
    Ok(given.choices("columns")?.unwrap_or_else(|| vec![OutputField::Id, OutputField::Score]))
}

pub fn score(given: &Keywords) -> Result<ScoreSpec> {
    Ok(ScoreSpec {
        model: model(given)?,
        fields: fields(given)?,
        output: rows(given)?,
        min_coverage: given.number("min_coverage")?,
        evaluates: given.switch("evaluate")?,
        pools: None,
        metrics: metrics(given)?,
        summary: given.path("summary")?,
    })
}

pub fn pool(given: &Keywords) -> Result<ScoreSpec> {
    let fields = given.choices("columns")?.unwrap_or_else(|| vec![OutputField::Id]);
    Ok(ScoreSpec { fields, pools: Some(given.choice("combine")?.unwrap_or_default()), ..score(given)? })
}

pub fn evaluate(given: &Keywords) -> Result<EvaluateSpec> {
    Ok(EvaluateSpec {
        model: model(given)?,
        min_coverage: given.number("min_coverage")?,
        metrics: metrics(given)?,
        probabilities: given.switch("probabilities")?,
        summary: given.path("summary")?,
    })
}

pub fn explain(given: &Keywords) -> Result<ExplainSpec> {
    Ok(ExplainSpec { model: model(given)?, ids: BTreeSet::from_iter(given.texts("id")?) })
}

fn limit(given: &Keywords) -> Result<Option<usize>> {
    match (given.count("limit")?, given.count("n")?) {
        (Some(_), Some(_)) => Err(usage!("--n is short for --limit; leave one out").with_option("--limit")),
        (limit, n) => Ok(limit.or(n)),
    }
}

pub fn count(given: &Keywords) -> Result<CountSpec> {
    Ok(CountSpec {
        model: model(given)?,
        fields: given.choices("columns")?,
        output: rows(given)?,
        only_missing: given.switch("missing")?,
        only_matched: given.switch("matched")?,
        min_uses: given.count("min_uses")?,
        min_shows: given.number("min_shows")?,
        most: limit(given)?,
        min_coverage: given.number("min_coverage")?,
        summary: given.path("summary")?,
    })
}

pub fn top(given: &Keywords) -> Result<TopSpec> {
    let amount = |text: &str| Amount::parse(text.as_bytes()).ok_or("expected a finite number");
    Ok(TopSpec {
        pairs: PairFormat {
            ngrams: given.count("ngrams")?,
            normalizes: given.switch("normalize")?,
            splits_at_dashes: given.switch("split_dashes")?,
        },
        combine: given.choice("combine")?.unwrap_or_default(),
        selection: Selection {
            most: limit(given)?.unwrap_or(Selection::DEFAULT_LIMIT),
            min_count: given.parsed_by("min_count", amount)?,
            output: rows(given)?,
            has_whole_counts: false,
            columns: None,
        },
        key_column: given.text("key_column")?,
        item_column: given.text("item_column")?,
        value_column: given.text("value_column")?,
        summary: given.path("summary")?,
    })
}
