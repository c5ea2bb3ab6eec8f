//! `local-runner stream` against the real `hadoop-streaming` jar: the same flags must give the same part files.
//!
//! Name a Hadoop installation with `bin/mapred` in `WEIGHTJOIN_HADOOP`, and pass `--ignored`. Jobs run in local mode.

use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use crate::support::generate::{Numbers, Shape};
use crate::support::process::{Finish, MAPPER, REDUCER};
use crate::support::strategy::{Strategy, TAGGED_KEYS};
use crate::support::workspace::Workspace;

macro_rules! jobs {
    ($($name:ident: $job:expr;)*) => { $(
        #[test]
        #[ignore = "needs Hadoop, in the folder that WEIGHTJOIN_HADOOP names"]
        fn $name() { $job.agrees() }
    )* };
}

const BY_FIELDS: &str = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
const BY_BYTES: &str = "-partitioner org.apache.hadoop.mapred.lib.BinaryPartitioner";
const FIELD_COMPARATOR: &str = "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator";
/// Local mode ignores `mapreduce.job.maps`, but cuts a file at its blocks.
const SMALL_SPLITS: &str = "fs.local.block.size=4096";

// Partitioners.
jobs! {
    hash_partitioner: job(untidy(), "-numReduceTasks 7");
    hash_partitioner_on_two_fields: job(untidy(), "-numReduceTasks 5").key_fields(2);
    key_field_partitioner: job(untidy(), format!("{BY_FIELDS} -numReduceTasks 7"))
        .key_fields(2).define("mapreduce.partition.keypartitioner.options=-k1,1");
    key_field_partitioner_on_characters: job(table("\t"), format!("{BY_FIELDS} -numReduceTasks 7"))
        .key_fields(3).define("mapreduce.partition.keypartitioner.options=-k3.2,3.3 -k1.1,1.1");
    key_field_partitioner_with_no_options: job(untidy(), format!("{BY_FIELDS} -numReduceTasks 3"));
    binary_partitioner_without_the_tag: job(table("\t"), format!("{BY_BYTES} -numReduceTasks 7"))
        .key_fields(2).define("mapreduce.partition.binarypartitioner.right.offset=-3");
    binary_partitioner_under_old_names: job(table("\t"), BY_BYTES)
        .key_fields(3).define("mapred.reduce.tasks=5")
        .define("mapred.binary.partitioner.left.offset=1").define("mapred.binary.partitioner.right.offset=3");
}

// Comparators. Each has enough `-k` to tell any two keys apart, as Hadoop leaves the order of equal keys open.
jobs! {
    numbers_rising: job(table("\t"), "-numReduceTasks 2").key_fields(2).compare("-k2,2n -k1,1 -k2,2");
    numbers_falling: job(table("\t"), "").key_fields(2).compare("-k2,2nr -k1,1r -k2,2");
    text_in_reverse: job(untidy(), "").compare("-r");
    characters_of_a_field: job(table("\t"), "").key_fields(3).compare("-k3.3,3.4nr -k3.1,3.2 -k1");
}

// Fields, and what programs read and write.
jobs! {
    old_names_and_another_separator: job(table("|"), BY_FIELDS)
        .separator("|").key_fields(3).define("map.output.key.field.separator=|").define("mapred.reduce.tasks=4")
        .define("num.key.fields.for.partition=2")
        .define(format!("mapred.output.key.comparator.class={FIELD_COMPARATOR}"))
        .define("mapred.text.key.comparator.options=-k2,2nr -k1");
    separators_around_the_reducer: job(untidy(), "-numReduceTasks 2")
        .define("stream.reduce.input.field.separator=::").define("stream.reduce.output.field.separator=::")
        .define("mapreduce.output.textoutputformat.separator=\t=>");
    reducer_key_fields: job(untidy(), "").define("stream.num.reduce.output.key.fields=3");
    key_only_text: job(untidy(), "").reducer("cut -f1").define("stream.reduce.output=keyonlytext");
    offsets_in_small_splits: job(untidy(), "-numReduceTasks 2")
        .define("stream.map.input.ignoreKey=false").define(SMALL_SPLITS);
    line_ends_in_the_output_of_programs: job(table("\t"), "-numReduceTasks 2")
        .mapper("sed 's/\\t/\\r/; s/$/\\r/; 1s/^/\\xef\\xbb\\xbf/'").reducer("sed 's/\\t.*/\\r/'");
    a_combiner: job(untidy(), "-numReduceTasks 3 -combiner ./count").script("count", COUNT).reducer("./count");
    no_reducers: job(untidy(), "-numReduceTasks 0")
        .define(SMALL_SPLITS).define("stream.num.map.output.key.fields=2").in_exact_order();
    no_reducer_program: job(untidy(), "-numReduceTasks 3").no_reducer();
    empty_partitions: job("a\t1\nb\n".into(), "-numReduceTasks 6").reducer("sh -c 'cat; echo end'");
}

// What a task is given.
jobs! {
    variables: job(table("\t"), "-numReduceTasks 2 -cmdenv GREETING=a=b -cmdenv OTHER=1")
        .define("our.own-setting=two words").define(SMALL_SPLITS)
        .script("report", REPORT).mapper("./report").reducer("./report");
    shipped_files: job(table("\t"), "-file side/extra.txt")
        .script("side/paste", "cat - lookup extra.txt").file("side/lookup.txt", "looked\tup\n")
        .file("side/extra.txt", "extra\n").ship("side/paste,side/lookup.txt#lookup").mapper("./paste");
    quotes_in_a_command: job("".into(), "").mapper(r#"printf [%s]\n x='y z' "a 'b'" '' $HOME * |"#);
    the_batched_join: {
        let lines = Shape { features: 2_000, instances: 500, numbers: Numbers::AnyMagnitude }.generate(5);
        job([lines.instances, lines.weights].concat().into(), format!("{TAGGED_KEYS} -numReduceTasks 3"))
            .mapper(&Strategy::Batched.task(MAPPER)).reducer(&Strategy::Batched.task(REDUCER))
            .define("stream.reduce.output=keyonlytext")
    };
}

/// Counts the lines of each key, and keeps any earlier count, so the output shows how often it ran.
const COUNT: &str = r#"awk -F '\t' '$1 "" != key "" && NR > 1 { print key "\t" n "/" last; n = 0 }
    { key = $1; n++; last = $2 ~ /\// ? $2 : "" } END { if (NR) print key "\t" n "/" last }'"#;

const REPORT: &str = r#"grep -a =
    names='GREETING OTHER our_own_setting mapreduce_job_reduces mapreduce_task_partition mapreduce_task_ismap
        mapreduce_map_input_file mapreduce_map_input_start mapreduce_map_input_length map_input_file map_input_start
        mapred_partitioner_class stream_num_map_output_key_fields'
    for name in $names; do echo "$mapreduce_task_ismap $mapreduce_task_partition $name=$(printenv $name)"; done"#;

/// ASCII, prefixes, bytes below TAB, UTF-8, GBK, a cut character, an encoded surrogate and bytes that no UTF-8 holds.
const WORDS: &[u8] = b"a ab B z a\x01 a\x00b 007 7 \xc3\xa9 e\xcc\x81 \xe8\xaf\x8d \xf0\x9f\x98\x80 \
    \xc4\xe3\xba\xc3 \xe8\xaf x\xed\xb3\xa1 \xff\xfe \xa0\x85 \xc0\xaf";
const NUMBERS: &str = "-10 -9.5 -2 -0.25 0 0.25 .5 1 1.50 1.5 2 007 10 100 12345678901234567890 3kg";

/// Lines of a word, a number, a code of two letters and two digits, and a value. Each word and number meet twice.
fn table(separator: &str) -> BString {
    let pairs = WORDS.split_str(" ").flat_map(|word| NUMBERS.split(' ').flat_map(move |number| [(word, number); 2]));
    let mut lines: Vec<_> = (0usize..).zip(pairs).collect();
    lines.sort_by_key(|(index, _)| index * 7_919 % 1_009);
    let line = |(index, (word, number)): (usize, (&[u8], &str))| {
        let code = format!("{}{:02}", ["xa", "xb", "Ya", "ya", "zz"][index % 5], index * 7 % 23);
        bstr::join(separator, [word, number.as_bytes(), code.as_bytes(), format!("value {index}\n").as_bytes()])
    };
    lines.into_iter().flat_map(line).collect()
}

/// The table among byte-order marks, blank lines, lines with too few fields, and every kind of line end.
fn untidy() -> BString {
    let first =
        "\u{feff}first\t1\r\n\u{feff}marked\t2\n\n\r\nno tab\nno tab\ra\n\tno key\n\t\t\nno value\t\n a \t b \n";
    [first.as_bytes(), &table("\t"), b"\xff\r\xe8\xaf\x8d\r\n\r\ra\t\t\tlast, with no line end"].concat().into()
}

struct Job {
    workspace: Workspace,
    /// `-D` and `-files`, which come first.
    generic: Vec<String>,
    flags: String,
    mapper: String,
    reducer: Option<String>,
    separator: &'static str,
    /// The fields that make the key of an output line. Lines with one key may come in any order.
    key_fields: usize,
}

/// `flags` are split at spaces. The mapper and the reducer are `cat` unless they are replaced.
fn job(input: BString, flags: impl Into<String>) -> Job {
    let workspace = Workspace::empty();
    workspace.write("in", input);
    let (mapper, reducer) = ("cat".into(), Some("cat".into()));
    Job { workspace, generic: Vec::new(), flags: flags.into(), mapper, reducer, separator: "\t", key_fields: 1 }
}

impl Job {
    fn define(mut self, property: impl Into<String>) -> Job {
        self.generic.extend(["-D".into(), property.into()]);
        self
    }

    fn ship(mut self, files: &str) -> Job {
        self.generic.extend(["-files".into(), files.into()]);
        self
    }

    fn key_fields(self, key_fields: usize) -> Job {
        Job { key_fields, ..self.define(format!("stream.num.map.output.key.fields={key_fields}")) }
    }

    fn separator(self, separator: &'static str) -> Job {
        let job = self.define(format!("stream.map.output.field.separator={separator}"));
        Job { separator, ..job }
    }

    fn in_exact_order(self) -> Job {
        Job { key_fields: usize::MAX, ..self }
    }

    fn compare(self, options: &str) -> Job {
        self.define(format!("mapreduce.job.output.key.comparator.class={FIELD_COMPARATOR}"))
            .define(format!("mapreduce.partition.keycomparator.options={options}"))
    }

    fn mapper(self, command: &str) -> Job {
        Job { mapper: command.into(), ..self }
    }

    fn reducer(self, command: &str) -> Job {
        Job { reducer: Some(command.into()), ..self }
    }

    fn no_reducer(self) -> Job {
        Job { reducer: None, ..self }
    }

    fn file(self, name: &str, content: &str) -> Job {
        self.workspace.write(name, content);
        self
    }

    fn script(self, name: &str, body: &str) -> Job {
        self.workspace.write(name, "");
        self.workspace.write_script(name, body);
        self
    }

    fn arguments<'a>(&'a self, output: &'a str) -> Vec<&'a str> {
        let mut words: Vec<_> = self.generic.iter().map(String::as_str).chain(self.flags.split_whitespace()).collect();
        words.extend(["-input", "in", "-output", output, "-mapper", &self.mapper]);
        words.extend(self.reducer.iter().flat_map(|reducer| ["-reducer", reducer]));
        words
    }

    fn agrees(self) {
        let hadoop = std::env::var_os("WEIGHTJOIN_HADOOP").expect("WEIGHTJOIN_HADOOP names a Hadoop installation");
        let mapred = std::path::absolute(PathBuf::from(hadoop).join("bin/mapred")).unwrap();
        // Ours goes first, so that it cannot rely on the links that the jar makes in the current directory.
        self.workspace.stream("").args(self.arguments("ours")).finish().succeeds();
        let mut jar = self.workspace.command(mapred.to_str().unwrap());
        jar.args(["streaming", "-D", "mapreduce.framework.name=local", "-D", "fs.defaultFS=file:///"]);
        jar.args(["-D", &format!("hadoop.tmp.dir={}", self.workspace.path("hadoop").display())]);
        jar.args(["-D", "mapreduce.client.completion.pollinterval=50"]);
        jar.args(self.arguments("theirs")).finish().succeeds();

        let (ours, theirs) = (self.workspace.parts("ours"), self.workspace.parts("theirs"));
        assert_eq!(ours.len(), theirs.len(), "wrong number of parts");
        assert!(theirs.iter().any(|part| !part.is_empty()), "the job has no output to compare");
        for (part, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
            let (ours, theirs) = (self.with_sorted_values(ours), self.with_sorted_values(theirs));
            for (line, (ours, theirs)) in (1..).zip(ours.iter().zip(&theirs)) {
                assert_eq!(ours.as_bstr(), theirs.as_bstr(), "part {part}, line {line}: ours is on the left");
            }
            assert_eq!(ours.len(), theirs.len(), "part {part}: wrong number of lines");
        }
    }

    /// The lines of a part, where each run of lines with one key is sorted.
    fn with_sorted_values<'a>(&self, part: &'a [u8]) -> Vec<&'a [u8]> {
        let key = |line: &'a [u8]| {
            let fields = line[..line.len() - 1].split(|byte| *byte == b'\t' || self.separator.as_bytes() == [*byte]);
            fields.take(self.key_fields)
        };
        let mut lines: Vec<_> = part.lines_with_terminator().collect();
        lines.chunk_by_mut(|a, b| key(a).eq(key(b))).for_each(<[_]>::sort_unstable);
        lines
    }
}
