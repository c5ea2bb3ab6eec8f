"""`wj.spark.score` on real Spark, with two executors in processes of their own."""

import contextlib
import datetime
import decimal
import doctest
import io
import random
import re
import shutil
import sys
import warnings
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import weightjoin as wj

pytestmark = pytest.mark.spark

PROJECT = Path(__file__).resolve().parents[2]
ROWS = 3000
CATEGORIES = ["site", "Site", "ad.`size`", "hour", "whole", "mobile", "day", "local", "cost", "tags"]
ROLES = {
    "id_column": "request",
    "label_column": "click",
    "categorical": CATEGORIES,
    "numeric": ["price", "counts"],
    "features": ["signs"],
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    import pyspark
    from pyspark.sql import SparkSession

    # The executors work in a folder below SPARK_HOME, which should not litter the installed package.
    home = tmp_path_factory.mktemp("home")
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.local.dir", str(tmp_path_factory.mktemp("spark")))
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.task.maxFailures", "1")
            # Short jobs run sooner without the optimizing compiler.
            .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
            .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1")
            # Each task gets several batches, in a time zone that would show if it leaked into a feature.
            .config("spark.sql.execution.arrow.maxRecordsPerBatch", "400")
            .config("spark.sql.session.timeZone", "Asia/Kolkata")
            .getOrCreate()
        )
        yield session
        session.stop()


def build(path, weights, **settings):
    wj.index(pa.table({"feature": list(weights), "weight": list(weights.values())}), output=path, **settings)
    return path


@pytest.fixture(scope="module")
def typed_logs(tmp_path_factory):
    """A folder of Parquet with many types of column, and a model file that has a weight for every feature in it."""
    folder = tmp_path_factory.mktemp("logs")
    draw = random.Random(1)

    def column(values, kind=None):
        return pa.array(draw.choices([*values, None], k=ROWS), kind)

    signs = [7, 2**63, 2**64 - 1]
    moment = datetime.datetime(2026, 3, 29, 2, 30)
    table = pa.table(
        {
            "request": range(ROWS),
            "click": draw.choices([0, 1], k=ROWS),
            "site": column(["news", "Los Angeles", "é"]),
            "Site": column(["other"]),
            "ad.`size`": column(["wide"]),
            "hour": column([7, -3], pa.int16()),
            "whole": column([4.0]),
            "mobile": column([True, False]),
            "day": column([moment.date()]),
            "local": column([moment, moment.replace(microsecond=5000)]),
            "cost": column([decimal.Decimal("1.50")]),
            "tags": column([["a", "b", "a"], []]),
            "price": column([draw.random() for _ in range(100)], pa.float32()),
            "counts": column([[("x", 0.1), ("y", 3.0)]], pa.map_(pa.string(), pa.float64())),
            "signs": column([signs, signs[:1]], pa.list_(pa.uint64())),
        }
    )
    (folder / "rows").mkdir()
    for part in range(3):
        pq.write_table(table.slice(part * ROWS // 3, ROWS // 3), folder / "rows" / f"part-{part}.parquet")
    names = """site=news|site=Los Angeles|site=é|Site=other|ad.`size`=wide|hour=7|hour=-3|whole=4|mobile=true
        |mobile=false|day=2026-03-29|local=2026-03-29T02:30:00|local=2026-03-29T02:30:00.005|cost=1.50|tags=a|tags=b
        |price|counts=x|counts=y"""
    features = [*(name.strip() for name in names.split("|")), *map(str, signs)]
    weights = {name: draw.uniform(-1, 1) * 10 ** draw.randint(-8, 1) for name in features}
    return folder / "rows", build(folder / "model.wj", weights, bias=-2.0, negative_rate=0.1, **ROLES)


@pytest.fixture
def sites(spark):
    return spark.sql("SELECT * FROM VALUES ('r1', 'news', 2.0D), ('r2', 'shop', 4.0D) AS t(request, site, price)")


@pytest.fixture
def model(tmp_path):
    return build(tmp_path / "model.wj", {"site=news": 0.5, "site=shop": -0.25}, categorical=["site"])


def scores(frame):
    return [row.score for row in frame.collect()]


def plan(frame):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        frame.explain("formatted")
    return text.getvalue()


def test_scores_have_the_bits_of_the_command_line(spark, typed_logs, runner):
    rows, model = typed_logs
    columns = ["id", "show", "clk", "score", "probability", "matched", "missing"]
    flags = ["--columns", ",".join(columns), "--output-format", "parquet"]
    runner("score", "--instances", rows, "--weights", model, "--output", "expected", *flags)
    expected = pq.read_table("expected")
    # Spark refuses a file with names that differ only in case, unless it is told to tell them apart.
    spark.conf.set("spark.sql.caseSensitive", "true")
    try:
        frame = spark.read.parquet(str(rows))
        result = wj.spark.score(frame, model, columns=columns)
        found = sorted(result.collect())
        assert frame.rdd.getNumPartitions() > 1
        assert "MapInArrow" in plan(result)
        assert "Exchange" not in plan(result)
    finally:
        spark.conf.unset("spark.sql.caseSensitive")

    assert len(found) == ROWS
    assert not any(row.missing for row in found)
    # `repr` tells any two floats apart, even the two zeros.
    assert [repr(row.asDict()) for row in found] == [repr(row) for row in expected.to_pylist()]


def test_only_the_columns_that_are_used_are_read(spark, model, tmp_path):
    pq.write_table(pa.table({"site": ["news"], "user": ["ann"], "unused": [1]}), tmp_path / "rows.parquet")
    frame = spark.read.parquet(str(tmp_path / "rows.parquet"))
    assert "ReadSchema: struct<site:string,user:string>" in plan(wj.spark.score(frame, model, keep=["u*r"]))


def test_kept_columns_keep_their_types_and_values(spark, model):
    frame = spark.sql("""
        SELECT 'news' AS site, 'other' AS SITE, 1Y AS `a.b`, 1.50BD AS `c``d`, timestamp '2026-01-31 07:00:00Z' AS at,
               named_struct('x', array(1, NULL)) AS nested, map('k', 2F) AS pairs, X'00ff' AS bytes,
               CAST(NULL AS STRING) AS nothing, interval 3 seconds AS wait""")
    result = wj.spark.score(frame, model, keep=["*"])
    assert result.schema.fields[:-1] == frame.schema.fields
    assert tuple(result.first()) == (*frame.first(), 0.5)


def test_columns_that_are_not_used_may_be_anything(spark, model):
    frame = spark.sql("SELECT 'news' AS site, interval 1 year AS age, 1 AS twice, 2 AS twice, now() AS at")
    assert scores(wj.spark.score(frame, model)) == [0.5]
    with pytest.raises(wj.UsageError, match=r"'age'.*cast it"):
        wj.spark.score(frame, model, keep=["age"])
    with pytest.raises(wj.Error, match="twice"):
        wj.spark.score(frame, model, keep=["twice"])


def test_the_default_columns_have_an_id_only_if_the_frame_does(sites, model, tmp_path):
    assert wj.spark.score(sites, model).columns == ["score"]
    assert wj.spark.score(sites, model, id_column="request").columns == ["id", "score"]

    stored = build(tmp_path / "stored.wj", {"site=news": 1.0}, categorical=["site"], id_column="request")
    assert wj.spark.score(sites, stored).columns == ["id", "score"]
    assert wj.spark.score(sites.drop("request"), stored).columns == ["score"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wj.JobWarning)
        with pytest.raises(wj.UsageError, match="no id column"):
            wj.spark.score(sites.drop("request"), stored, columns=["id", "score"])


def test_options_hold_for_their_own_call_only(sites, model):
    opened = wj.Model(model)
    assert scores(wj.spark.score(sites, opened, bias=1.0)) == [1.5, 0.75]
    assert scores(wj.spark.score(sites, opened)) == [0.5, -0.25]


def test_a_generator_of_names_reaches_the_tasks(sites, tmp_path):
    model = build(tmp_path / "model.wj", {"site=news": 0.5, "request=r2": 3.0}, categorical=["site"])
    assert scores(wj.spark.score(sites, model, categorical=iter(["request"]), columns=iter(["score"]))) == [0.0, 3.0]


def test_a_column_called_id_can_be_kept(sites, model):
    frame = sites.withColumnRenamed("request", "id")
    assert wj.spark.score(frame, model, keep="id").columns == ["id", "score"]
    with pytest.raises(wj.UsageError, match="keep"):
        wj.spark.score(frame, model, keep="id", id_column="id")


def test_an_empty_frame_gives_an_empty_result(sites, model):
    assert scores(wj.spark.score(sites.where("price < 0"), model)) == []


def test_a_model_may_be_replaced_or_deleted_before_the_action(sites, tmp_path):
    path = tmp_path / "model.wj"
    results = []
    for weight in (11.0, 12.0, 13.0):
        # Copying writes over the file in place, which would also change a hard link to it.
        shutil.copyfile(build(tmp_path / f"{weight}.wj", {"site=news": weight}, categorical=["site"]), path)
        results.append(wj.spark.score(sites.where("site = 'news'"), path))
    path.unlink()
    assert scores(results[0].union(results[1]).union(results[2]).union(results[0])) == [11.0, 12.0, 13.0, 11.0]


def test_a_model_is_shipped_once(spark, sites, tmp_path):
    path = build(tmp_path / "model.wj", {"site=news": 21.0}, categorical=["site"])
    before = len(spark.sparkContext.listFiles)
    wj.spark.score(sites, path)
    wj.spark.score(sites, shutil.copy(path, tmp_path / "copy.wj"))
    assert len(spark.sparkContext.listFiles) == before + 1


def test_an_open_model_whose_file_has_changed_is_refused(sites, tmp_path):
    path = build(tmp_path / "model.wj", {"site=news": 31.0}, categorical=["site"])
    opened = wj.Model(path)
    path.unlink()
    with pytest.raises(wj.UsageError, match="has since changed"):
        wj.spark.score(sites, opened)
    build(path, {"site=news": 32.0}, categorical=["site"])
    with pytest.raises(wj.UsageError, match="has since changed"):
        wj.spark.score(sites, opened)


def test_a_worker_keeps_one_model_and_checks_it(model, tmp_path):
    def worker_model(path, fingerprint=None):
        return wj.spark._worker_model(str(path), fingerprint or wj.Model(path).fingerprint, "256M")

    other = build(tmp_path / "other.wj", {"site=news": 1.0})
    first = worker_model(model)
    assert worker_model(model) is first
    worker_model(other)
    assert worker_model(model) is not first
    with pytest.raises(wj.DataError, match="not the model file that the driver shipped"):
        worker_model(other, first.fingerprint)


def test_a_bad_row_fails_the_job(spark, model):
    from pyspark.errors import PythonException

    with pytest.raises(PythonException, match=r"DataError.*price"):
        wj.spark.score(spark.sql("SELECT 'news' AS site, 'dear' AS price"), model, numeric=["price"]).collect()


@pytest.mark.parametrize("cell", ["now()", "array(now())", "map(now(), 1D)"])
def test_a_timestamp_with_a_role_is_refused(spark, model, cell):
    frame = spark.sql(f"SELECT 'news' AS site, {cell} AS at")
    with pytest.raises(wj.UsageError, match=r"'at'.*date_format"):
        wj.spark.score(frame, model, features=["at"])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"max_bad_records": 1}, "max_bad_records.*filter"),
        ({"min_coverage": 0.5}, "min_coverage.*matched"),
        ({"delta": "today.txt"}, "delta.*wj.index"),
        ({"output": "scores"}, "output.*write"),
        ({"evaluate": True}, "evaluate.*wj.evaluate"),
        ({"threads": 2}, "threads.*partitions"),
        ({"categorial": ["site"]}, "categorial.*categorical"),
        ({"columns": ["id", "score"]}, "columns.*id_column"),
        ({"columns": ["scores"]}, "columns"),
        ({"memory": "plenty"}, "memory"),
        ({"negative_rate": 2.0}, "negative_rate"),
    ],
)
def test_wrong_options_are_refused_on_the_driver(sites, model, keywords, message):
    with pytest.raises(wj.UsageError, match=message):
        wj.spark.score(sites, model, **keywords)


def test_wrong_columns_are_refused_on_the_driver(sites, model):
    with pytest.raises(wj.Error, match="site"):
        wj.spark.score(sites.drop("site"), model)
    with pytest.raises(wj.Error, match="absent"):
        wj.spark.score(sites, model, keep=["absent"])
    with pytest.raises(wj.UsageError, match=r"keep.*score"):
        wj.spark.score(sites.withColumnRenamed("price", "score"), model, keep=["score"])


def test_only_a_model_file_on_the_driver_is_taken(sites):
    with pytest.raises(wj.DataError, match=r"not a model file.*wj.index"):
        wj.spark.score(sites, "examples/model.csv", categorical=["site"])
    with pytest.raises(wj.UsageError, match=r"model must be.*wj.index"):
        wj.spark.score(sites, sites, categorical=["site"])
    with pytest.raises(wj.UsageError, match="on the driver"):
        wj.spark.score(sites, "hdfs:///models/model.wj")


def test_only_a_classic_spark_frame_is_taken(model):
    # A stand-in, because Spark Connect's own class needs gRPC and a server.
    remote = type("DataFrame", (), {"__module__": "pyspark.sql.connect.dataframe"})()
    with pytest.raises(wj.UsageError, match="Spark Connect"):
        wj.spark.score(remote, model)
    with pytest.raises(wj.UsageError, match=r"wj.score"):
        wj.spark.score(pa.table({"site": ["news"]}), model)


def test_the_example_in_the_docstring(spark, model):
    example = doctest.DocTestParser().get_doctest(wj.spark.score.__doc__, {"spark": spark, "wj": wj}, "score", None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted
    assert not outcome.failed


def test_the_examples_in_the_manual(spark, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (PROJECT / "docs" / "spark.md").read_text(), re.DOTALL)
    # The JVM does not follow Python into another directory, so it needs whole paths.
    code = re.sub(r'"(examples/logs.csv|scores)"', lambda path: repr(str(tmp_path / path[1])), "\n".join(blocks))
    zone = spark.conf.get("spark.sql.session.timeZone")
    try:
        exec(code, {"spark": spark})
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    written = pq.read_table(tmp_path / "scores")
    assert written.column_names == ["user", "id", "probability"]
    assert written.num_rows == 5


def test_a_model_with_factors_adds_its_pairs(sites, tmp_path):
    machine = pa.table({"feature": ["site=news", "price"], "weight": [0.5, 0.25], "vector": [[1.0, 2.0], [3.0, 0.5]]})
    wj.index(machine, output=tmp_path / "machine.wj", factors=2, categorical=["site"], numeric=["price"])
    assert scores(wj.spark.score(sites, tmp_path / "machine.wj")) == [0.5 + 0.25 * 2 + (3 + 1) * 2, 0.25 * 4]
