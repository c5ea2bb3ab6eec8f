//! `pool`: each slot's sum or mean, bit for bit.

use std::collections::BTreeMap;

use crate::files::{columns, floats, parquet, read_csv, read_parquet, texts};
use crate::harness::{Engine, Job, Row, rows};
use crate::oracle::Matched;
use crate::sample::Numbers::{self, Mixed, Ordinary, Ties};
use crate::sample::{Format, Sample, Table, Term};

/// Not in their usual order. Slot 2 is left out, and no instance has slot 9.
const SLOTS: [usize; 3] = [3, 9, 1];
const POOL: &str = "--slots 3,9,1";
const HEADINGS: [&str; 4] = ["id", "3", "9", "1"];

fn pooled(sample: &Sample, slots: &[usize], combine: &str) -> Vec<Row> {
    let field = |terms: &[Term], slot: usize| {
        let matched = Matched::new(&sample.table, terms.iter().filter(|term| term.slot == slot));
        if combine == "mean" { matched.means() } else { matched.sums() }
    };
    let row =
        |(id, terms): (String, &Vec<Term>)| Row { id, fields: slots.iter().map(|&slot| field(terms, slot)).collect() };
    sample.ids().into_iter().zip(&sample.instances).map(row).collect()
}

#[track_caller]
fn assert_pools(job: &Job, sample: &Sample, slots: &[usize], flags: &str) {
    for combine in ["sum", "mean"] {
        let expected = pooled(sample, slots, combine);
        for engine in Engine::RUNNERS {
            engine.assert_rows(rows(job.run(engine, "pool", &format!("{flags} --combine {combine}"))), &expected);
        }
    }
}

fn without_weights(sample: &Sample) -> Job {
    Job::new(sample.text(), sample.table.text_without_weights())
        .with(&format!("--dimensions {}", sample.table.dimensions))
}

#[track_caller]
fn pools_lines(dimensions: usize, numbers: Numbers, job: fn(&Sample) -> Job) {
    let sample = Sample::generate(dimensions, numbers, Format::Slots, 70);
    assert_pools(&job(&sample), &sample, &SLOTS, POOL);
}

fn parquet_without_weights(sample: &Sample) -> Job {
    let [feature, _, vector] = columns(&sample.table);
    Job::new(sample.text(), parquet(&[feature, vector])).with(&format!("--dimensions {}", sample.table.dimensions))
}

cases! {
    one_dimension: pools_lines(1, Ordinary, without_weights);
    ordinary_numbers: pools_lines(16, Ordinary, without_weights);
    mixed_magnitudes: pools_lines(7, Mixed, without_weights);
    sums_near_a_tie: pools_lines(4, Ties, without_weights);
    the_vectors_of_a_factorization_machine: pools_lines(5, Mixed, Sample::job);
    a_table_in_parquet: pools_lines(3, Ordinary, parquet_without_weights);
}

#[test]
fn csv_and_parquet_have_a_column_for_each_slot() {
    let sample = Sample::generate(5, Mixed, Format::Slots, 71);
    let (job, expected) = (without_weights(&sample), pooled(&sample, &SLOTS, "sum"));
    for engine in Engine::RUNNERS {
        let (csv, parquet) = (format!("{engine:?}-csv"), format!("{engine:?}-parquet"));
        job.run(engine, "pool", &format!("{POOL} --output-format csv --header --output {csv}")).succeeds();
        engine.assert_rows(read_csv(&job.workspace, &csv, &HEADINGS), &expected);
        job.run(engine, "pool", &format!("{POOL} --output-format parquet --output {parquet}")).succeeds();
        engine.assert_rows(read_parquet(&job.workspace, &parquet, &HEADINGS), &expected);
    }
}

/// A table of instances as cells, and as the terms that they stand for. The slots 1, 2 and 3 are the list `tags`, the
/// number `price` and the cross `site^hour`.
fn table_of_instances() -> (Sample, [(&'static str, Vec<String>); 5]) {
    let lines = Sample::generate(6, Mixed, Format::Slots, 72);
    let mut cells = ["id", "tags", "price", "site", "hour"].map(|name| (name, Vec::new()));
    let mut instances = Vec::new();
    for (index, terms) in lines.instances.iter().enumerate() {
        let tags: Vec<&str> = terms.iter().map(|term| term.feature.as_str()).collect();
        let (price, site, hour) = (index as f64 / 7.0 - 9.0, index % 3, index % 5);
        let row = [format!("L{index}"), tags.join("|"), price.to_string(), site.to_string(), hour.to_string()];
        cells.iter_mut().zip(row).for_each(|((_, column), cell)| column.push(cell));

        let mut terms: Vec<_> =
            tags.iter().map(|tag| Term { feature: format!("tags={tag}"), slot: 1, value: 1.0 }).collect();
        terms.push(Term { feature: "price".into(), slot: 2, value: price });
        terms.push(Term { feature: format!("site={site}^hour={hour}"), slot: 3, value: 1.0 });
        instances.push(terms);
    }
    let mut entries: BTreeMap<_, _> =
        lines.table.entries.iter().map(|(name, entry)| (format!("tags={name}"), entry.clone())).collect();
    let others = ["price", "site=0^hour=0", "site=1^hour=4", "site=2^hour=2"].map(String::from);
    entries.extend(others.into_iter().zip(lines.table.entries.into_values()));
    (Sample { table: Table { dimensions: 6, entries }, instances, format: Format::Slots }, cells)
}

#[track_caller]
fn pools_a_table(sample: &Sample, instances: impl AsRef<[u8]>) {
    let roles = "--id-column id --categorical tags --list-column tags:| --numeric price --cross site,hour";
    let job = Job::new(instances, sample.table.text_without_weights()).with("--dimensions 6").with(roles);
    assert_pools(&job, sample, &[2, 3, 1], "--slots price,site^hour,tags");
}

#[test]
fn the_slots_of_a_csv_table_are_its_columns_and_crosses() {
    let (sample, cells) = table_of_instances();
    let line = |row: usize| cells.each_ref().map(|(_, column)| column[row].as_str()).join(",") + "\n";
    let lines: String = (0..sample.instances.len()).map(line).collect();
    pools_a_table(&sample, format!("id,tags,price,site,hour\n{lines}"));
}

#[test]
fn the_slots_of_a_parquet_table_are_its_columns_and_crosses() {
    let (sample, cells) = table_of_instances();
    let columns = cells.map(|(name, column)| match name {
        "price" => (name, floats(column.iter().map(|cell| cell.parse().unwrap()))),
        _ => (name, texts(column.iter().map(String::as_str))),
    });
    pools_a_table(&sample, parquet(&columns));
}

#[track_caller]
fn prints(job: Job, flags: &str, rows: &str) {
    for engine in Engine::RUNNERS {
        job.run(engine, "pool", flags).succeeds().prints(rows);
    }
}

fn small(features: &str, table: &str) -> Job {
    Job::new(format!("L1 10 2 {features}\n"), table).with("--dimensions 2")
}

cases! {
    the_default_is_the_sum: prints(small("a:1 a:1 b:1", "a\t1\t2\nb\t0.5\t0\n"), "--slots 1", "L1\t2.5,4\n");
    a_mean_is_over_the_terms_that_have_a_vector:
        prints(small("a:1 unknown:1 a:1 b:1", "a\t1\t2\nb\t4\t5\n"), "--slots 1 --combine mean", "L1\t2,3\n");
    no_result_is_negative_zero:
        prints(small("a:1 b:1 b:1", "a\t-0\t-5e-324\nb\t-0\t0\n"), "--slots 1 --combine mean", "L1\t0,0\n");
    a_sum_may_pass_the_largest_float_on_its_way:
        prints(small("a:1 a:1 b:1 b:1 c:1", "a\t1e308\t0\nb\t-1e308\t0\nc\t1\t2\n"), "--slots 1", "L1\t1,2\n");
    a_delta_replaces_the_vector:
        prints(small("a:1 b:2", "a\t1\t2\nb\t3\t4\n").file("d", "b\t0\t7\n"), "--slots 1,2 --delta d", "L1\t1,2\t0,7\n");
    other_columns_come_before_the_slots: prints(
        small("a:1 a:1 unknown:1", "a\t1\t2\n"),
        "--slots 1 --columns id,show,clk,matched,missing --header",
        "id\tshow\tclk\tmatched\tmissing\t1\nL1\t10\t2\t2\t1\t2,4\n",
    );
    kept_columns_come_first: prints(
        Job::new("request,user,site\nr1,ann,news\n", "site=news\t1\t2\n")
            .with("--dimensions 2 --id-column request --categorical site"),
        "--slots site --keep user --header",
        "user\tid\tsite\nann\tr1\t1,2\n",
    );
}
