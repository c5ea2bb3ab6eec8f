"""Scores click logs against a sparse model too large for memory.

There is a function for each command of `local-runner`, and a keyword for each of its flags. Either side of a join is
paths or a data frame. A `Model` keeps a model file open, `from_sklearn` makes one, and `spark.score` applies one in
Spark.

>>> import pyarrow as pa
>>> logs = pa.table({"site": ["news", "mail"], "price": [1.5, 2.0]})
>>> weights = pa.table({"feature": ["site=news", "price"], "weight": [0.5, -0.25]})
>>> wj.score(logs, weights, categorical="site", numeric="price")["score"].to_pylist()
[0.125, -0.5]
"""

from . import spark
from ._commands import check, count, dump, evaluate, explain, index, pool, score, top
from ._errors import (
    CancelledError,
    CorruptError,
    DataError,
    Error,
    FileError,
    GateError,
    JobWarning,
    RequirementError,
    ResourceError,
    TaskError,
    UsageError,
)
from ._model import Model
from ._native import VERSION as __version__
from ._results import Batches, CheckReport, Evaluation, Explanation
from ._sklearn import from_sklearn

__all__ = [
    "Batches",
    "CancelledError",
    "CheckReport",
    "CorruptError",
    "DataError",
    "Error",
    "Evaluation",
    "Explanation",
    "FileError",
    "GateError",
    "JobWarning",
    "Model",
    "RequirementError",
    "ResourceError",
    "TaskError",
    "UsageError",
    "__version__",
    "check",
    "count",
    "dump",
    "evaluate",
    "explain",
    "from_sklearn",
    "index",
    "pool",
    "score",
    "spark",
    "top",
]
