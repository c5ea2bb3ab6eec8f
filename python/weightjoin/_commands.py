"""A function for each command of `local-runner`. Each only passes its arguments on, and wraps the result."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Literal, overload

import pyarrow as pa

from ._errors import Error, ResourceError
from ._job import start
from ._model import Model
from ._options import (
    CheckOptions,
    CountOptions,
    DumpOptions,
    EvaluateOptions,
    ExplainOptions,
    IndexOptions,
    Input,
    Path,
    PoolOptions,
    ScoreOptions,
    TopOptions,
)
from ._results import Batches, CheckReport, Evaluation, Explanation, Summary, rows
from ._signatures import refuse_unknown, takes
from ._wording import reword, reword_check

if TYPE_CHECKING:
    from typing_extensions import Unpack


@overload
def score(instances: Input, weights: Input, *, output: Path, **options: Unpack[ScoreOptions]) -> Summary: ...
@overload
def score(instances: Input, weights: Input, *, batches: Literal[True], **options: Unpack[ScoreOptions]) -> Batches: ...
@overload
def score(instances: Input, weights: Input, **options: Unpack[ScoreOptions]) -> pa.Table: ...
@takes(ScoreOptions)
def score(
    instances: Input,
    weights: Input,
    *,
    output: Path | None = None,
    batches: bool = False,
    **options: Unpack[ScoreOptions],
) -> pa.Table | Batches | Summary:
    """Scores `instances` against `weights` of any size, within `memory`.

    It returns a table with a row for each instance, in order. With `batches=True` the rows come as `Batches`. With
    `output` they go to that new directory, and its summary is returned.

    >>> roles = {"categorical": ["site", "device"], "numeric": ["price"], "id_column": "request"}
    >>> wj.score("examples/logs.csv", "examples/model.csv", **roles).to_pylist()[0]
    {'id': 'r1', 'score': 0.25}
    """
    refuse_unknown("score", options, ScoreOptions.__annotations__)
    return rows("score", {"instances": instances, "weights": weights, "output": output, **options}, batches)


@takes(EvaluateOptions)
def evaluate(
    instances: Input | None = None, weights: Input | None = None, **options: Unpack[EvaluateOptions]
) -> Evaluation:
    """Measures a model, and compares it with any `baseline`. With `scores`, it measures rows that were scored earlier.

    >>> import pyarrow as pa
    >>> scored = pa.table({"click": [1, 0, 1, 0], "score": [2.0, 1.0, 0.5, -1.0]})
    >>> wj.evaluate(scores=scored, label_column="click")["auc"]
    0.75
    """
    refuse_unknown("evaluate", options, EvaluateOptions.__annotations__)
    job = start("evaluate", {"instances": instances, "weights": weights, **options})
    job.wait()
    evaluation = Evaluation(json.loads(job.text("json")))
    evaluation.text = reword(job.text("text"))
    evaluation.html = job.text("html")
    return evaluation


@takes(ExplainOptions)
def explain(instances: Input, weights: Input, **options: Unpack[ExplainOptions]) -> Explanation:
    """Shows why the instances with this `id`, or with these, got their scores.

    >>> explanation = wj.explain("examples/instances.txt", "examples/weights.txt", id="L1")
    >>> explanation["instances"][0]["score"]
    -0.5
    """
    refuse_unknown("explain", options, ExplainOptions.__annotations__)
    job = start("explain", {"instances": instances, "weights": weights, **options})
    job.wait()
    explanation = Explanation(json.loads(job.text("json")))
    explanation.text = job.text("text")
    return explanation


@overload
def count(
    instances: Input, weights: Input | None = None, *, output: Path, **options: Unpack[CountOptions]
) -> Summary: ...
@overload
def count(
    instances: Input, weights: Input | None = None, *, batches: Literal[True], **options: Unpack[CountOptions]
) -> Batches: ...
@overload
def count(instances: Input, weights: Input | None = None, **options: Unpack[CountOptions]) -> pa.Table: ...
@takes(CountOptions)
def count(
    instances: Input,
    weights: Input | None = None,
    *,
    output: Path | None = None,
    batches: bool = False,
    **options: Unpack[CountOptions],
) -> pa.Table | Batches | Summary:
    """Counts each feature's uses, shows and clicks. With `weights`, it can list those that are `missing` or `matched`.

    The rows come in the same three ways as those of `score`.

    >>> import pyarrow as pa
    >>> logs = pa.table({"site": ["news", "mail", "news"]})
    >>> wj.count(logs, categorical="site", columns=["feature", "uses"], limit=1).to_pylist()
    [{'feature': 'site=news', 'uses': 2}]
    """
    refuse_unknown("count", options, CountOptions.__annotations__)
    return rows("count", {"instances": instances, "weights": weights, "output": output, **options}, batches)


@overload
def pool(instances: Input, weights: Input, *, output: Path, **options: Unpack[PoolOptions]) -> Summary: ...
@overload
def pool(instances: Input, weights: Input, *, batches: Literal[True], **options: Unpack[PoolOptions]) -> Batches: ...
@overload
def pool(instances: Input, weights: Input, **options: Unpack[PoolOptions]) -> pa.Table: ...
@takes(PoolOptions)
def pool(
    instances: Input,
    weights: Input,
    *,
    output: Path | None = None,
    batches: bool = False,
    **options: Unpack[PoolOptions],
) -> pa.Table | Batches | Summary:
    """Gives each instance, for each of `slots`, the sum or the mean of its features' vectors, as a list of floats.

    The rows come in the same three ways as those of `score`.

    >>> import pyarrow as pa
    >>> table = pa.table({"feature": ["tags=a", "tags=b"], "vector": [[1.0, 2.0], [0.0, 4.0]]})
    >>> logs = pa.table({"tags": [["a", "b"], ["unseen"]]})
    >>> wj.pool(logs, table, categorical="tags", dimensions=2, slots=["tags"], combine="mean")["tags"].to_pylist()
    [[0.5, 3.0], [0.0, 0.0]]
    """
    refuse_unknown("pool", options, PoolOptions.__annotations__)
    return rows("pool", {"instances": instances, "weights": weights, "output": output, **options}, batches)


@overload
def top(input: Input, *, output: Path, **options: Unpack[TopOptions]) -> Summary: ...
@overload
def top(input: Input, *, batches: Literal[True], **options: Unpack[TopOptions]) -> Batches: ...
@overload
def top(input: Input, **options: Unpack[TopOptions]) -> pa.Table: ...
@takes(TopOptions)
def top(
    input: Input, *, output: Path | None = None, batches: bool = False, **options: Unpack[TopOptions]
) -> pa.Table | Batches | Summary:
    """Keeps the best `limit` items of each key. A data frame needs `key_column`, `item_column` and `value_column`.

    The rows come in the same three ways as those of `score`.

    >>> import pyarrow as pa
    >>> scored = pa.table({"user": ["ann", "ann"], "ad": ["hats", "shoes"], "score": [0.5, 1.5]})
    >>> wj.top(scored, key_column="user", item_column="ad", value_column="score", limit=1).to_pylist()
    [{'user': 'ann', 'ad': 'shoes', 'score': 1.5}]
    """
    refuse_unknown("top", options, TopOptions.__annotations__)
    return rows("top", {"input": input, "output": output, **options}, batches)


@takes(IndexOptions)
def index(weights: Input, *, output: Path, **options: Unpack[IndexOptions]) -> Model:
    """Writes `weights`, with their deltas and settings, as the new model file `output`, and opens it.

    The model has the same `memory` and `threads` as the job.

    >>> wj.index("examples/model.csv", output="model.wj", categorical=["site"], bias=-2).settings
    {'bias': -2.0, 'categorical': ['site']}
    """
    refuse_unknown("index", options, IndexOptions.__annotations__)
    start("index", {"weights": weights, "output": output, **options}).wait()
    try:
        return Model(output, memory=options.get("memory"), threads=options.get("threads"))
    except ResourceError as error:
        error.args = (f"the model file is complete, but must be opened with `wj.Model`: {error}",)
        raise


@overload
def dump(model: Path, *, output: Path, **options: Unpack[DumpOptions]) -> Summary: ...
@overload
def dump(model: Path, *, batches: Literal[True], **options: Unpack[DumpOptions]) -> Batches: ...
@overload
def dump(model: Path, **options: Unpack[DumpOptions]) -> pa.Table: ...
@takes(DumpOptions)
def dump(
    model: Path, *, output: Path | None = None, batches: bool = False, **options: Unpack[DumpOptions]
) -> pa.Table | Batches | Summary:
    """Gives the weights of a model file as a table. The rows come in the same three ways as those of `score`.

    >>> model = wj.index("examples/model.csv", output="model.wj")
    >>> wj.dump(model).column_names
    ['feature', 'weight']
    """
    refuse_unknown("dump", options, DumpOptions.__annotations__)
    return rows("dump", {"weights": model, "output": output, **options}, batches)


@takes(CheckOptions)
def check(instances: Input | None = None, weights: Input | None = None, **options: Unpack[CheckOptions]) -> CheckReport:
    """Samples the inputs of `score` or `pool`, and says how they would be read. If the job would fail, that is raised.

    Given a table whose columns have no roles, it suggests some. Given only a model file, it describes that. It uses up
    the start of a stream.

    >>> print(wj.check("examples/logs.csv"))  # doctest: +ELLIPSIS
    instances ...
    command ... wj.score(instances, weights, id_column="request", label_column="click", ...
    """
    refuse_unknown("check", options, CheckOptions.__annotations__)
    job = start("check", {"instances": instances, "weights": weights, **options})
    try:
        job.wait()
    except Error as error:
        error.args = (f"{error}\n{reword_check(job.text('text'))}".rstrip(),)
        raise
    return CheckReport(reword_check(job.text("text")))
