"""Scores a Spark DataFrame against a model file, with no shuffle.

The driver checks the job and ships the file. Each task then scores its own rows, so a score is still one exact sum.
pyspark is imported only inside functions, because the package does not need it otherwise.
"""

from __future__ import annotations

import functools
import inspect
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ._errors import DataError, UsageError
from ._model import Model
from ._options import ModelOptions, Names, Size
from ._signatures import given_keywords, refuse_unknown

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import DataFrame
    from pyspark.sql.types import StructField
    from typing_extensions import Unpack

__all__ = ["score"]

# The keywords of `wj.score` that need a view of the whole job, which no task has, and what to do instead.
_REMEDIES = {
    keyword: remedy
    for keywords, remedy in [
        (["max_bad_records"], "filter the bad rows out of the frame first"),
        (["min_coverage"], "ask for columns=['matched', 'missing'], and sum them in Spark"),
        (["delta", "allow_no_deltas"], "fold the deltas into a new model file with wj.index"),
        (["output", "output_format", "header", "batches"], "write the result with its own .write"),
        (["evaluate", "require", "report", "summary"], "save the rows as Parquet, and give them to wj.evaluate"),
        (["threads"], "each task has one thread, so give Spark more cores or the frame more partitions"),
    ]
    for keyword in keywords
}

_shipping = threading.Lock()


def score(
    frame: DataFrame,
    model: str | os.PathLike[str] | Model,
    *,
    columns: Names = None,
    keep: Names = None,
    memory: Size = None,
    **options: Unpack[ModelOptions],
) -> DataFrame:
    """Returns a lazy DataFrame with a row for each row of `frame`: the kept columns, and then `columns`.

    The options are checked and the model is shipped at once, so the file may be replaced or deleted afterwards.

    Args:
        frame: The instances, as a DataFrame of a classic Spark session.
        model: A `Model`, or the path of a model file on the driver. `wj.index` builds one.
        columns: Any of id, show, clk, score, probability, matched and missing. The default is id and score, or only
            score if the frame has no id column.
        keep: Names or globs of columns to copy to the result, with their Spark types.
        memory: The budget of each of Spark's Python workers, of which there is one for each running task. The
            default is 256M.
        **options: Roles and other settings of the model, which override those that its file stores.

    Raises:
        UsageError: If an option is wrong, or cannot work in tasks that each see only their own rows.

    Example:
        >>> frame = spark.createDataFrame([("r1", "news"), ("r2", "shop")], ["request", "site"])
        >>> wj.spark.score(frame, "model.wj", keep=["request"], categorical=["site"]).collect()
        [Row(request='r1', score=0.5), Row(request='r2', score=-0.25)]
    """
    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StructType

    _check_frame(frame)
    _check_keywords(options)
    opened = _as_model(model, memory)
    keywords = given_keywords({**options, "columns": ["score"] if columns is None else columns})

    fields = frame.schema.fields
    # A column that Arrow cannot carry does no harm unless it is used, so a null column stands in for it here.
    schema = pa.schema([(field.name, _arrow_type(field) or pa.null()) for field in fields])
    read, kept = opened._columns_read(schema, keep=keep, **keywords)
    sent = list(dict.fromkeys([*read, *kept]))
    places = [_place(fields, name) for name in sent]
    for name in read:
        _check_spelling(schema.field(name))

    has_id = (options.get("id_column") or opened.settings.get("id_column")) in read
    if columns is None and has_id:
        keywords["columns"] = ["id", "score"]
    scores = opened.score(schema.empty_table().select(read), **keywords).schema
    if "id" in scores.names and not has_id:
        raise UsageError(
            "`columns` has 'id', but the frame has no id column, and rows in Spark have no numbers; "
            "give `id_column`, or name the columns that identify a row in `keep`"
        )
    for name in kept:
        if name in scores.names:
            raise UsageError(f"`keep` and `columns` both have {name!r}; rename the frame's column, or leave one out")

    file_name = _ship(frame.sparkSession.sparkContext, opened, memory)
    task = _Task(file_name, opened.fingerprint, memory, sent, read, kept, keywords)
    result = StructType([*(fields[_place(fields, name)] for name in kept), *from_arrow_schema(scores)])
    # Spark parses the dots and backticks in a name, and ignores its case. So columns travel under their positions.
    numbered = frame.toDF(*(f"_{place}" for place in range(len(fields))))
    return numbered.select(*(f"_{place}" for place in places)).mapInArrow(task.score, result)


def _check_frame(frame: object) -> None:
    from pyspark.sql import DataFrame

    if type(frame).__module__.startswith("pyspark.sql.connect"):
        raise UsageError(
            "frame belongs to Spark Connect, which has no SparkContext to ship the model with; "
            "use a classic session, such as spark-submit starts"
        )
    if not isinstance(frame, DataFrame):
        raise UsageError(f"frame must be a pyspark DataFrame, not {type(frame).__name__}; give others to wj.score")


def _check_keywords(options: Mapping[str, object]) -> None:
    for keyword in options:
        if keyword in _REMEDIES:
            raise UsageError(f"`{keyword}` cannot be used in Spark; {_REMEDIES[keyword]}")
    refuse_unknown("spark.score", options, ["columns", "keep", "memory", *ModelOptions.__annotations__])


def _as_model(model: object, memory: Size) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, (str, os.PathLike)):
        raise UsageError(
            f"model must be a Model or the path of a model file, not {type(model).__name__}; "
            "build one from the weights with wj.index"
        )
    if "://" in os.fspath(model):
        raise UsageError(f"model must be a file on the driver, so copy {os.fspath(model)} there first")
    return Model(model, memory=memory, threads=1)


def _arrow_type(field: StructField) -> pa.DataType | None:
    """The type in which a column reaches a task, or None if Spark cannot send it."""
    from pyspark.sql.pandas.types import to_arrow_type

    # Spark 3 always takes UTC here, and has no such keyword.
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_type).parameters else {}
    try:
        return to_arrow_type(field.dataType, **zone)
    except TypeError:
        return None


def _place(fields: Sequence[StructField], name: str) -> int:
    """The position of a column that must go to the tasks."""
    place, *others = (place for place, field in enumerate(fields) if field.name == name)
    if others:
        raise UsageError(f"frame has several columns called {name!r}; drop or rename all but one")
    if _arrow_type(fields[place]) is None:
        kind = fields[place].dataType.simpleString()
        raise UsageError(f"frame's column {name!r} is of type {kind}, which Spark cannot send; cast it to a string")
    return place


def _check_spelling(field: pa.Field) -> None:
    """Refuses Spark's `timestamp`, whose spelling as a feature would be a guess.

    A timestamp with a zone is spelled with a final Z, and Parquet's INT96 without. Spark reads both as one type, and
    the wrong spelling would silently find no weight.
    """

    def has_zone(kind: pa.DataType) -> bool:
        if pa.types.is_timestamp(kind):
            return kind.tz is not None
        return any(has_zone(kind.field(child).type) for child in range(kind.num_fields))

    if has_zone(field.type):
        raise UsageError(
            f"frame's column {field.name!r} has timestamps, and Spark does not know whether their file spelled them "
            "with a final Z; turn them into text as the weights spell it, with date_format in the time zone UTC"
        )


def _ship(context: SparkContext, model: Model, memory: Size) -> str:
    """Sends the model file to the executors, once for each context, and returns its name there.

    Spark knows a file by its base name, and reads it only when a task first needs it. So it gets a private copy that
    is named for its contents. That copy lies where addFile would put its own, which spares a second one, and Spark
    deletes it when the context stops. A hard link would not do: `cp` over the original would change both.
    """
    from pyspark import SparkFiles

    target = Path(SparkFiles.getRootDirectory(), f"weightjoin-{model.fingerprint:08x}.wj")
    with _shipping:
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=target.parent) as staging:
                draft = Path(staging, target.name)
                if model.path.exists():
                    shutil.copyfile(model.path, draft)
                if not draft.exists() or Model(draft, memory=memory, threads=1).fingerprint != model.fingerprint:
                    raise UsageError(f"model was opened from {model.path}, which has since changed; open it again")
                draft.rename(target)
        # A wrong `memory` should fail here, and not in every task.
        Model(target, memory=memory, threads=1)
        if not any(url.endswith(target.name) for url in context.listFiles):
            context.addFile(str(target))
    return target.name


@functools.lru_cache(maxsize=1)
def _worker_model(path: str, fingerprint: int, memory: Size) -> Model:
    """Spark reuses its Python workers, so the weights that one task looked up serve the next.

    Only the latest model stays open, which keeps a worker within `memory`.
    """
    model = Model(path, memory=memory, threads=1)
    if model.fingerprint != fingerprint:
        raise DataError(f"{path} is not the model file that the driver shipped; start a new Spark session")
    return model


@dataclass(frozen=True)
class _Task:
    """What the driver sends to each task."""

    file_name: str
    fingerprint: int
    memory: Size
    sent: list[str]
    """The true names of a batch's columns."""
    read: list[str]
    kept: list[str]
    keywords: dict[str, Any]

    def score(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from pyspark import SparkFiles

        model = _worker_model(SparkFiles.get(self.file_name), self.fingerprint, self.memory)
        for batch in batches:
            rows = pa.Table.from_batches([batch]).rename_columns(self.sent)
            kept = rows.select(self.kept)
            scores = model.score(rows.select(self.read), progress=False, **self.keywords)
            schema = pa.schema([*kept.schema, *scores.schema])
            yield from pa.Table.from_arrays([*kept.columns, *scores.columns], schema=schema).to_batches()
