"""Frames from every library, and in every layout of Arrow's, give the features that Parquet gives."""

import datetime
import decimal
import uuid

import duckdb
import oracle
import pandas
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
import weightjoin as wj
from oracle import ROLES


def dataset_reader(table):
    name = f"{len(table)}.parquet"
    pq.write_table(table, name, row_group_size=3000)
    return pyarrow.dataset.dataset(name).scanner().to_reader()


SOURCES = {
    "table": lambda table: table,
    "chunks": lambda table: pa.concat_tables([table[:1], table[1:1], table[1:4321], table[4321:]]),
    "batch": lambda table: table.combine_chunks().to_batches()[0],
    "list": lambda table: [table[:10], table[10:].to_reader(100)],
    "pandas": lambda table: table.to_pandas(),
    "categories": lambda table: table.to_pandas(strings_to_categorical=True),
    "polars": polars.from_arrow,
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
    "dataset": dataset_reader,
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_either_side_may_come_from(source, logs, weights):
    assert wj.score(source(logs), source(weights), **ROLES)["score"].to_pylist() == oracle.scores(logs, weights)


WORDS = ["a", None, "a word of more than twelve bytes", "", "b", "b", "a"]
LISTS = [["a", "b"], None, [], ["c", None], ["a", "a"], ["b"], ["d"]]
PAIRS = [["a", "b"], None, ["c", "d"], ["c", None], ["a", "a"], None, ["d", "e"]]
DAYS = [datetime.date(1969, 12, 29) + datetime.timedelta(day) for day in range(7)]
TIMES = [datetime.time(1, 2, second) for second in range(7)]
DECIMALS = [decimal.Decimal(number) / 4 for number in range(7)]
MAPS = [[("a", 1.5)], None, [], [("b", 2.0), ("c", None)], [("a", 1.0)], [("d", 0.5)], [("a", 3.0)]]
STAMPS = pa.array(range(7), pa.timestamp("ms", "UTC"))


def hiding_items():
    """The second list is null, and yet its offsets cover an item."""
    mask = pa.array([False, True, False, False, False, False, False])
    return pa.ListArray.from_arrays(pa.array(range(8), pa.int32()), pa.array(list("abcdefg")), mask=mask)


# Each is an array, and the same values in the layout that Parquet has.
LAYOUTS = {
    "large_string": (pa.array(WORDS, pa.large_string()), pa.array(WORDS)),
    "string_view": (pa.array(WORDS, pa.string_view()), pa.array(WORDS)),
    "binary_view": (pa.array(WORDS, pa.binary_view()), pa.array(WORDS, pa.binary())),
    "large_binary": (pa.array(WORDS, pa.large_binary()), pa.array(WORDS, pa.binary())),
    "dictionary": (pa.array(WORDS, pa.dictionary(pa.int8(), pa.string())), pa.array(WORDS)),
    "null_entry": (pa.array(WORDS).dictionary_encode(null_encoding="encode"), pa.array(WORDS)),
    "no_entries": (pa.array([None] * 7, pa.dictionary(pa.int8(), pa.string())), pa.array([None] * 7, pa.string())),
    "dictionary_of_integers": (
        pa.array([5, None, 7, 5, 5, 9, 7]).dictionary_encode(),
        pa.array([5, None, 7, 5, 5, 9, 7]),
    ),
    "runs": (pc.run_end_encode(pa.array(WORDS)), pa.array(WORDS)),
    "large_list": (pa.array(LISTS, pa.large_list(pa.string_view())), pa.array(LISTS)),
    "list_view": (pa.array(LISTS, pa.list_view(pa.string())), pa.array(LISTS)),
    "large_list_view": (pa.array(LISTS, pa.large_list_view(pa.string())), pa.array(LISTS)),
    "list_of_dictionary": (pa.array(LISTS, pa.list_(pa.dictionary(pa.int32(), pa.string()))), pa.array(LISTS)),
    "fixed_list": (pa.array(PAIRS, pa.list_(pa.string(), 2)), pa.array(PAIRS)),
    "hidden_items": (hiding_items(), pa.array(hiding_items().to_pylist())),
    "map": (
        pa.array(MAPS, pa.map_(pa.large_string(), pa.float64())),
        pa.array(MAPS, pa.map_(pa.string(), pa.float64())),
    ),
    "date64": (pa.array(DAYS, pa.date64()), pa.array(DAYS)),
    "seconds": (pa.array(TIMES, pa.time32("s")), pa.array(TIMES, pa.time32("ms"))),
    "zone": (STAMPS.cast(pa.timestamp("ms", "+00:00")), STAMPS),
    "decimal32": (pa.array(DECIMALS, pa.decimal32(5, 2)), pa.array(DECIMALS, pa.decimal128(5, 2))),
    "decimal64": (pa.array(DECIMALS, pa.decimal64(5, 2)), pa.array(DECIMALS, pa.decimal128(5, 2))),
    "booleans": (pa.array([True, None, False, True, True, False, True]),) * 2,
    "uuid": (pa.array([uuid.UUID(int=number).bytes for number in range(7)], pa.uuid()),) * 2,
    "nulls": (pa.nulls(7),) * 2,
}


@pytest.mark.filterwarnings("ignore::weightjoin.JobWarning")
@pytest.mark.parametrize("start", [0, 1, 3])
@pytest.mark.parametrize(("array", "usual"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_is_read_and_kept_as_parquet_is(array, usual, start):
    role = {"numeric" if pa.types.is_map(usual.type) else "categorical": "c"}
    pq.write_table(pa.table({"c": usual})[start:], "usual.parquet")
    frame = pa.table({"c": array})[start:]
    features = wj.count("usual.parquet", **role)
    assert wj.count(frame, **role) == features
    weights = pa.table({"feature": features["feature"], "weight": pa.array(range(1, len(features) + 1), pa.float64())})
    options = {**role, "keep": "c", "columns": ["score", "matched"]}
    scored = wj.score(frame, weights, **options)
    assert scored == wj.score("usual.parquet", weights, **options)
    assert scored["c"].to_pylist() == usual[start:].to_pylist()


def test_polars_own_types():
    frame = polars.DataFrame(
        {
            "site": polars.Series(["shop", "news", "shop"], dtype=polars.Categorical),
            "device": polars.Series(["phone", None, "desktop"], dtype=polars.Enum(["desktop", "phone"])),
            "nothing": [None] * 3,
            "unread": [{"a": 1}] * 3,
        }
    )
    scored = wj.score(frame[1:], "examples/model.csv", categorical=["site", "device", "nothing"], keep="unread")
    assert scored.to_pydict() == {"unread": [{"a": 1}] * 2, "id": ["0", "1"], "score": [0.5, -0.75]}


def test_a_frame_with_no_rows_gives_the_schema(logs, weights):
    for empty in (logs[:0], pa.RecordBatchReader.from_batches(logs.schema, [])):
        with pytest.warns(wj.JobWarning, match="there are no instances"):
            scored = wj.score(empty, weights, **ROLES, id_column="request")
        assert scored.to_pydict() == {"id": [], "score": []}


def test_a_conflict_names_both_rows(logs):
    weights = pa.table({"feature": ["site=news", "x", "site=news"], "weight": [1.0, 2.0, 3.0]})
    with pytest.raises(wj.DataError, match=r"1\.0 at <weights>, row 1 and 3\.0 at <weights>, row 3"):
        wj.score(logs, weights, categorical="site")


def test_what_is_no_table_is_refused(logs, weights):
    reader = logs.to_reader()
    mixed = logs.to_pandas().astype({"user": object})
    mixed.loc[1, "user"] = 7
    for instances, words in [
        ({"site": ["news"]}, "not dict; make a table"),
        (pyarrow.dataset.dataset(logs), r"scanner\(\).to_reader\(\)"),
        (polars.from_arrow(logs).lazy(), r"collect\(\)"),
        (logs["site"], "cannot be opened as a stream of tables"),
        (mixed["price"], "is a Series"),
        ([reader, reader], "only once"),
        (mixed, "cannot be converted to Arrow.*user"),
        (logs.append_column("site", logs["user"]), 'two columns are named "site"'),
    ]:
        with pytest.raises(wj.Error, match=words):
            wj.score(instances, weights, **ROLES)


def test_rows_that_were_already_taken_are_never_silently_missing(logs, weights):
    reader = logs.to_reader(100)
    wj.check(reader)
    with pytest.raises(wj.UsageError, match="an earlier call has taken rows"):
        wj.score(reader, weights, **ROLES)
    batches = wj.score(logs, weights, **ROLES, batches=True)
    assert len(pa.table(batches)) == len(logs)
    with pytest.raises(wj.UsageError, match="only once"):
        pa.table(batches)


def test_the_index_of_pandas_is_a_column_unless_it_is_row_numbers(logs):
    shuffled = logs.select(["site"]).to_pandas().iloc[[5, 1, 2]]
    assert {name.split("=")[0] for name in wj.count(shuffled, categorical="*")["feature"].to_pylist()} == {"site"}
    weights = pandas.Series({"site=news": 2.0}, name="weight").to_frame()
    assert max(wj.score(logs, weights, categorical="site")["score"].to_pylist()) == 2
