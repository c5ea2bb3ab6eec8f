"""Sorts a call's inputs into paths and frames.

The library knows every input by a name. That of a data frame is made from its keyword, as `<instances>` is. A data
frame that is whole in memory is *held*. Any other is a *stream*, which a `Pump` reads while the job runs.
"""

import os
import sys
import threading
from typing import Any

import pyarrow as pa

from . import _native
from ._errors import DataError, Error, UsageError, error_of

_ARROW_TYPES = (pa.Table, pa.RecordBatch)
_HELD_TYPES = (("pandas", "DataFrame"), ("polars", "DataFrame"))


def is_held(value: object) -> bool:
    if isinstance(value, _ARROW_TYPES):
        return True
    # A value cannot be of a library that nobody has imported.
    return any(isinstance(value, getattr(sys.modules.get(library), name, ())) for library, name in _HELD_TYPES)


def is_frame(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__")


def held_frame(name: str, value: Any, is_alone: bool = True) -> _native.DataFrame:
    try:
        # pyarrow mends what other libraries export loosely, such as Polars' columns of nothing but nulls.
        own = value if isinstance(value, _ARROW_TYPES) else pa.RecordBatchReader.from_stream(value)
        return _native.DataFrame.held(name, is_alone, own.__arrow_c_stream__())
    except _native.Failure as failure:
        raise error_of(failure) from None
    except Exception as cause:
        raise DataError(f"{name} cannot be converted to Arrow; mend or drop the column: {cause}") from cause


class Pump:
    """Passes a stream's batches to a job as it wants them.

    It has a thread of its own, so that the caller can still be interrupted while the stream is slow or stuck.
    """

    def __init__(self, name: str, reader: pa.RecordBatchReader, feed: _native.Feed) -> None:
        self._name = name
        self._reader = reader
        self._feed = feed
        self._raised: BaseException | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, name=f"weightjoin {self._name}", daemon=True).start()

    def _run(self) -> None:
        try:
            while self._feed.wait_until_wanted():
                self._feed.put(self._next_rows().__arrow_c_stream__())
        except StopIteration:
            self._feed.finish()
        except BaseException as raised:
            self._raised = raised
        finally:
            self._feed.close()

    def _next_rows(self) -> pa.RecordBatch:
        while True:
            batch = self._reader.read_next_batch()
            if batch.num_rows:
                return batch

    def raise_failure(self) -> None:
        """Raises the stream's own failure, if it had one."""
        raised = self._raised
        if raised is None:
            return
        if isinstance(raised, _native.Failure):
            raise error_of(raised) from None
        if isinstance(raised, Error) or not isinstance(raised, Exception):
            raise raised from None
        raise DataError(f"{self._name} failed before its end: {type(raised).__name__}: {raised}") from raised


class Inputs:
    """The data frames of one call, and the pumps of those that are streams."""

    def __init__(self) -> None:
        self.frames: list[_native.DataFrame] = []
        self.pumps: list[Pump] = []
        self._streams: list[object] = []

    def add(self, keyword: str, value: object) -> list[str]:
        """Returns the names by which the library will know a keyword's inputs."""
        if not isinstance(value, (list, tuple)):
            return [self._add_one(keyword, f"<{keyword}>", value, is_alone=True)]
        return [self._add_one(keyword, f"<{keyword}[{at}]>", one, len(value) == 1) for at, one in enumerate(value)]

    def _add_one(self, keyword: str, name: str, value: object, is_alone: bool) -> str:
        if isinstance(value, (str, bytes, os.PathLike)):
            return os.fsdecode(value)
        if is_held(value):
            self.frames.append(held_frame(name, value, is_alone))
        elif is_frame(value):
            self._add_stream(name, value, is_alone)
        else:
            raise UsageError(
                f"`{keyword}` takes a path, a data frame with `__arrow_c_stream__`, or a list of those, not "
                f"{type(value).__name__}{_remedy(value)}"
            )
        return name

    def _add_stream(self, name: str, value: object, is_alone: bool) -> None:
        if any(value is known for known in self._streams):
            raise UsageError(f"{name} is a stream that the call already has, and it can be read only once")
        self._streams.append(value)
        try:
            # Behind the C interface, a stream's exceptions would lose their classes.
            reader = value if isinstance(value, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(value)
            empty = pa.Table.from_batches([], reader.schema).__arrow_c_stream__()
        except Exception as cause:
            raise DataError(f"{name} cannot be read as a table with named columns: {cause}") from cause
        frame, feed = _native.DataFrame.stream(name, is_alone, empty)
        self.frames.append(frame)
        self.pumps.append(Pump(name, reader, feed))


def _remedy(value: object) -> str:
    if hasattr(value, "scanner"):
        return "; give its `scanner().to_reader()`"
    if hasattr(value, "to_reader"):
        return "; give its `to_reader()`"
    if hasattr(value, "mapInArrow"):
        return "; use `wj.spark.score`"
    if hasattr(value, "collect"):
        return "; give its `collect()`"
    return "; make a table of it with `pyarrow.table`" if isinstance(value, dict) else ""
