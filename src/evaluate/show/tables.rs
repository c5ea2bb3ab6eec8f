//! An evaluation as tables of text, which the terminal and the report both show.
//!
//! Each table is a [`Section`], which passes its rows on one at a time, so that a long table is never held whole.

use super::{breakdowns, differences};
use crate::base::error::Result;
use crate::base::text::{Aligner, printable, rounded};
use crate::batch::escape::unescape;
use crate::batch::shape::{BASELINE, MODEL};
use crate::evaluate::cells::{TakeRow, name, number, percent, range, row, signed, texts, totals};
use crate::evaluate::results::{Evaluation, Move};
use crate::evaluate::verdict;
use crate::output::writer::LineWriter;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Gates,
    Differences,
    ChangedSlices,
    ChangedSlots,
    Metrics,
    Intervals,
    Settings,
    /// The calibration of the model with this index.
    Calibration(usize),
    Slots,
    /// The slices of the slicing with this index.
    Slices(usize),
    Moves,
}

impl Section {
    /// The sections that give the answer and its reasons, in order.
    pub fn leading(evaluation: &Evaluation) -> Vec<Section> {
        let has_baseline = evaluation.baseline().is_some();
        let sections = [
            (Section::Gates, !evaluation.gates.is_empty()),
            (Section::Differences, has_baseline),
            (Section::ChangedSlices, has_baseline && !evaluation.scoring.dialect.slice_by.is_empty()),
            (Section::ChangedSlots, has_baseline && evaluation.counters.features() > 0),
        ];
        sections.into_iter().filter(|(_, applies)| *applies).map(|(section, _)| section).collect()
    }

    /// The sections that follow those.
    pub fn details(evaluation: &Evaluation) -> Vec<Section> {
        let has_baseline = evaluation.baseline().is_some();
        let mut sections = vec![Section::Metrics, Section::Intervals];
        sections.extend(has_baseline.then_some(Section::Settings));
        sections.extend((0..evaluation.models.len()).map(Section::Calibration));
        sections.extend((evaluation.counters.features() > 0).then_some(Section::Slots));
        sections.extend((0..evaluation.scoring.dialect.slice_by.len()).map(Section::Slices));
        sections.extend(has_baseline.then_some(Section::Moves));
        sections
    }

    pub fn title(self, evaluation: &Evaluation) -> String {
        match self {
            Section::Gates => "Gates".into(),
            Section::Differences => "Differences from the baseline".into(),
            Section::ChangedSlices => "Slices that account for most of the change".into(),
            Section::ChangedSlots if evaluation.scoring.shape.has_vectors() => {
                "Slots that account for most of the linear change, leaving out the vectors".into()
            }
            Section::ChangedSlots => "Slots that account for most of the change".into(),
            Section::Metrics => "Metrics".into(),
            Section::Intervals => {
                let units = if evaluation.model().groups.is_some() { "groups" } else { "instances" };
                format!("{} intervals, over {units}", percent(evaluation.jackknife.confidence))
            }
            Section::Settings => "Settings".into(),
            Section::Calibration(MODEL) => "Calibration".into(),
            Section::Calibration(_) => "Calibration of the baseline".into(),
            Section::Slots => "Coverage by slot".into(),
            Section::Slices(index) => {
                let slicing = &evaluation.scoring.dialect.slice_by[index];
                let each = if slicing.takes_each { "each value of " } else { "" };
                let slot = if evaluation.is_of_table() { "" } else { "slot " };
                format!("Slices by {each}{slot}{}", name(&slicing.source))
            }
            Section::Moves => "Scores that moved most".into(),
        }
    }

    /// Whether every column is text. Otherwise only the first is, and the others are numbers.
    pub fn is_text(self) -> bool {
        matches!(self, Section::Gates | Section::Settings)
    }

    /// Passes the headings to `take`, then each row.
    pub fn rows(self, evaluation: &Evaluation, take: &mut TakeRow) -> Result<()> {
        match self {
            Section::Gates => gates(evaluation, take),
            Section::Differences => differences::table(evaluation, take),
            Section::ChangedSlices => breakdowns::changed_slices(evaluation, take),
            Section::ChangedSlots => breakdowns::changed_slots(evaluation, take),
            Section::Metrics => metrics(evaluation, take),
            Section::Intervals => intervals(evaluation, take),
            Section::Settings => settings(evaluation, take),
            Section::Calibration(model) => calibration(evaluation, model, take),
            Section::Slots => breakdowns::slots(evaluation, take),
            Section::Slices(slicing) => breakdowns::slices(evaluation, slicing, take),
            Section::Moves => moves(evaluation, take),
        }
    }
}

/// Writes the verdict and every section for the terminal. Each is read twice, first for the widths of its columns.
pub fn write(evaluation: &Evaluation, out: &mut LineWriter) -> Result<()> {
    out.write(format!("{}\n", verdict::sentence(evaluation)).as_bytes())?;
    for section in [Section::leading(evaluation), Section::details(evaluation)].concat() {
        let mut aligner = Aligner::new(if section.is_text() { |_| true } else { |column| column == 0 });
        section.rows(evaluation, &mut |row| {
            aligner.fit(&row);
            Ok(())
        })?;
        out.write(format!("\n{}\n", section.title(evaluation)).as_bytes())?;
        section.rows(evaluation, &mut |row| out.write(aligner.line(&row).as_bytes()))?;
    }
    out.flush()
}

fn gates(evaluation: &Evaluation, take: &mut TakeRow) -> Result<()> {
    take(texts(["result", "rule", "value"]))?;
    evaluation.gates.iter().try_for_each(|gate| {
        take(row(if gate.has_passed() { "passed" } else { "FAILED" }, [printable(&gate.rule), gate.describe()]))
    })
}

/// The headings of a table that has a column for each model.
fn model_headings(evaluation: &Evaluation) -> Vec<String> {
    ["", "model", "baseline"][..=evaluation.models.len()].iter().map(|&heading| heading.into()).collect()
}

fn metrics(evaluation: &Evaluation, take: &mut TakeRow) -> Result<()> {
    let (models, model, baseline) = (&evaluation.models, evaluation.model(), evaluation.baseline());
    take(model_headings(evaluation).into_iter().chain(baseline.map(|_| "difference".into())).collect())?;

    // These describe the instances, so they are the same for both models.
    let [instances, shows, clicks] = totals(&model.metrics);
    let mut shared = vec![("instances", instances), ("shows", shows), ("clicks", clicks)];
    if let Some(column) = evaluation.group_column() {
        shared.push(("grouped by", name(column)));
    }
    if let Some(groups) = &model.groups {
        shared.push(("groups used", groups.used.to_string()));
        shared.push(("groups with one class", groups.one_class.to_string()));
        shared.push(("instances in no group", groups.ungrouped.to_string()));
    }
    for (label, cell) in shared {
        take(row(label, vec![cell; models.len()]))?;
    }

    for figure in model.figures() {
        let values = models.iter().map(|model| {
            model.measured.value(figure).map_or_else(|| format!("undefined: {}", model.why_undefined(figure)), rounded)
        });
        take(row(figure.name(), values.chain(baseline.map(|baseline| signed(model.minus(baseline, figure))))))?;
    }
    if evaluation.counters.features() > 0 {
        take(row("coverage", (0..models.len()).map(|model| number(evaluation.coverage(model)))))?;
    }
    Ok(())
}

fn intervals(evaluation: &Evaluation, take: &mut TakeRow) -> Result<()> {
    take(model_headings(evaluation))?;
    for figure in evaluation.model().figures().filter(|figure| figure.has_interval()) {
        let intervals = evaluation.models.iter().map(|model| evaluation.jackknife.interval(figure, &model.measured));
        take(row(figure.name(), intervals.map(|interval| range(interval, number).unwrap_or_else(String::from))))?;
    }
    Ok(())
}

fn settings(evaluation: &Evaluation, take: &mut TakeRow) -> Result<()> {
    let scoring = &evaluation.scoring;
    let of_both = |label: &str, setting: &dyn Fn(usize) -> Option<String>| {
        row(label, [MODEL, BASELINE].map(|model| setting(model).unwrap_or_else(|| "none".into())))
    };
    let deltas =
        |model: usize| Some(name(evaluation.deltas[model].join(", ").as_bytes())).filter(|all| !all.is_empty());
    take(model_headings(evaluation))?;
    take(of_both("bias", &|model| Some(scoring.bias_of(model).to_string())))?;
    take(of_both("bias feature", &|model| scoring.bias_feature_of(model).map(|feature| name(&unescape(feature)))))?;
    take(of_both("negative rate", &|model| scoring.negative_rate_of(model).map(|rate| rate.to_string())))?;
    if scoring.shape.has_vectors() {
        take(of_both("factors", &|model| Some(scoring.shape.vector_of(model).len().to_string())))?;
    }
    take(of_both("deltas", &deltas))
}

fn calibration(evaluation: &Evaluation, model: usize, take: &mut TakeRow) -> Result<()> {
    take(texts(["probability", "instances", "shows", "clicks", "predicted CTR", "actual CTR"]))?;
    for tenth in &evaluation.models[model].calibration {
        let (lowest, highest) = tenth.range;
        let mut cells = row(format!("{} to {}", rounded(lowest), rounded(highest)), totals(&tenth.metrics));
        cells.extend([tenth.metrics.predicted_ctr, tenth.metrics.actual_ctr].map(number));
        take(cells)?;
    }
    Ok(())
}

fn moves(evaluation: &Evaluation, take: &mut TakeRow) -> Result<()> {
    take(texts(["id", "model", "baseline", "difference"]))?;
    evaluation.for_each_move(|Move { id, score, baseline, difference }| {
        take(vec![name(id), rounded(score), rounded(baseline), signed(Some(difference))])
    })
}
