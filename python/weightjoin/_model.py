"""A model file that stays open."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, overload

import pyarrow as pa

from . import _native
from ._errors import FileError, UsageError, error_of, warn
from ._inputs import Inputs, held_frame, is_frame, is_held
from ._job import Job, take_progress
from ._options import Input, ModelOptions, Path, ScoreOptions, Size
from ._results import Batches, Summary, rows
from ._signatures import given_keywords, refuse_unknown, takes
from ._wording import keyword_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

_INSTANCES = "<instances>"
# The open file serves a call with only these keywords. Any other needs a whole job.
_OWN_KEYWORDS = frozenset([*ModelOptions.__annotations__, "columns", "keep", "min_coverage", "progress"])
# So few rows are first tried on the caller's thread, which saves the start of a job.
_MOST_ROWS_INLINE = 4096
_NUMBER_SETTINGS = {"bias": float, "negative_rate": float, "factors": int, "dimensions": int}
_LIST_SETTINGS = ("categorical", "numeric", "features", "cross", "list_column", "null", "slots", "drop_slots")


class Model:
    """A model file that is opened once, and then scores batch after batch.

    Any number of threads may share it, and it works after `fork`. It pickles as its path. It reads only the pages that
    it needs, and remembers the weights that it has found, within `memory`. One call uses up to `threads` threads.

    >>> import pyarrow as pa
    >>> _ = wj.index("examples/model.csv", output="model.wj", categorical=["site"], bias=-1)
    >>> model = wj.Model("model.wj")
    >>> model.score(pa.table({"site": ["news", "unseen"]}), columns=["score"]).to_pydict()
    {'score': [-0.5, -1.0]}
    """

    def __init__(self, path: Path, *, memory: Size = None, threads: int | None = None) -> None:
        if not isinstance(path, (str, os.PathLike)):
            raise UsageError(
                f"`Model` takes the path of a model file, not {type(path).__name__}; `wj.index` builds one"
            )
        self._path = pathlib.Path(path).absolute()
        self._limits: dict[str, Any] = {"memory": memory, "threads": threads}
        try:
            self._open = _native.Model(os.fspath(self._path), self._limits)
        except _native.Failure as failure:
            raise error_of(failure) from None

    @property
    def path(self) -> pathlib.Path:
        return self._path

    @property
    def fingerprint(self) -> int:
        """A checksum that depends on every byte of the file."""
        return self._open.fingerprint()

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the file stores, by their keywords."""
        settings: dict[str, Any] = {}
        for flag, value in self._open.settings():
            keyword = keyword_of(flag)
            if keyword in _LIST_SETTINGS:
                settings.setdefault(keyword, []).append(value)
            else:
                settings[keyword] = _NUMBER_SETTINGS.get(keyword, str)(value)
        return settings

    @overload
    def score(self, instances: Input, *, output: Path, **options: Unpack[ScoreOptions]) -> Summary: ...
    @overload
    def score(self, instances: Input, *, batches: Literal[True], **options: Unpack[ScoreOptions]) -> Batches: ...
    @overload
    def score(self, instances: Input, **options: Unpack[ScoreOptions]) -> pa.Table: ...
    @takes(ScoreOptions)
    def score(
        self, instances: Input, *, output: Path | None = None, batches: bool = False, **options: Unpack[ScoreOptions]
    ) -> pa.Table | Batches | Summary:
        """Returns a row for each row of `instances`, in order. It takes the keywords of `wj.score`."""
        keywords = given_keywords(options)
        if output is not None or not is_frame(instances) or not keywords.keys() <= _OWN_KEYWORDS:
            refuse_unknown("Model.score", options, ScoreOptions.__annotations__)
            inputs = {"instances": instances, "weights": self, "output": output}
            return rows("score", {**self._limits, **keywords, **inputs}, batches)
        progress = take_progress(keywords)
        try:
            if not batches and is_held(instances) and len(instances) <= _MOST_ROWS_INLINE:  # type: ignore[arg-type]
                table = self._score_inline(instances, keywords)
                if table is not None:
                    return table
            result = Batches(self._start(instances, keywords, progress))
        except _native.Failure as failure:
            raise error_of(failure) from None
        return result if batches else result.read_all()

    def _score_inline(self, instances: Input, keywords: dict[str, Any]) -> pa.Table | None:
        """Gives up after a moment, because nothing can interrupt it."""
        scored, warnings = self._open.score(held_frame(_INSTANCES, instances), keywords)
        for message in warnings:
            warn(message)
        return None if scored is None else pa.RecordBatchReader.from_stream(scored).read_all()

    def _start(self, instances: Input, keywords: dict[str, Any], progress: bool | None) -> Job:
        inputs = Inputs()
        inputs.add("instances", instances)
        return Job(self._open.start(inputs.frames[0], keywords), inputs.pumps, progress)

    def _columns_read(self, schema: pa.Schema, **keywords: Any) -> tuple[list[str], list[str]]:
        """The columns of this `schema` that `score` reads for their roles, and those that it keeps."""
        try:
            read, kept = self._open.columns_read(held_frame(_INSTANCES, pa.Table.from_batches([], schema)), keywords)
        except _native.Failure as failure:
            raise error_of(failure) from None
        return read, kept

    def __fspath__(self) -> str:
        """A model stands for its path, but only while that still leads to the same model."""
        try:
            self._open.check_path()
        except _native.Failure as failure:
            raise error_of(failure) from None
        return os.fspath(self._path)

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[object, ...]]:
        return _reopen, (self._path, self.fingerprint, self._limits)

    def __repr__(self) -> str:
        return f"<weightjoin.Model {os.fspath(self._path)!r}: {self._open.weights():,} weights, {self.settings}>"


def _reopen(path: pathlib.Path, fingerprint: int, limits: dict[str, Any]) -> Model:
    model = Model(path, **limits)
    if model.fingerprint != fingerprint:
        raise FileError(f"{path} is not the model that was pickled; put that one back, or open this one with `Model`")
    return model
