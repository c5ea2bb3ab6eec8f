"""Sorts a call's inputs into paths and frames.

The library knows every input by a name. That of a data frame is made from its keyword, as `<instances>` is. A data
frame that is whole in memory is *held*. Any other is a *stream*, which a `Pump` reads while the job runs.
"""

import atexit
import os
import sys
import threading
import time
import weakref
from typing import Any

import pyarrow as pa

from . import _native
from ._errors import DataError, Error, UsageError, error_of

_ARROW_TYPES = (pa.Table, pa.RecordBatch)
_HELD_TYPES = (("pandas", "DataFrame"), ("polars", "DataFrame"))
_SECONDS_TO_WAIT_AT_EXIT = 1.0
# What to do with a value that is no input, by an attribute that gives its kind away.
_REMEDIES = {
    "scanner": "give its `scanner().to_reader()`",
    "to_reader": "give its `to_reader()`",
    "mapInArrow": "use `wj.spark.score`",
    "collect": "give its `collect()`",
    "predict": "make a model of it with `wj.from_sklearn`",
    "fetchall": "give the relation of `connection.sql(...)`",
    "__next__": "wrap its batches with `pyarrow.RecordBatchReader.from_batches`",
    "items": "make a table of it, with a column for each key of a row, or for weights the columns feature and weight",
}

# A second job would silently get only the rows that the first has left.
_begun_readers: weakref.WeakSet[pa.RecordBatchReader] = weakref.WeakSet()
_pumps: weakref.WeakSet["Pump"] = weakref.WeakSet()


def is_held(value: object) -> bool:
    if isinstance(value, _ARROW_TYPES):
        return True
    # A value cannot be of a library that nobody has imported.
    return any(isinstance(value, getattr(sys.modules.get(library), name, ())) for library, name in _HELD_TYPES)


def is_frame(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__")


def held_frame(name: str, value: Any, is_alone: bool = True) -> _native.DataFrame:
    try:
        return _native.DataFrame.held(name, is_alone, _in_pyarrow(value).__arrow_c_stream__())
    except _native.Failure as failure:
        raise error_of(failure) from None
    except Exception as cause:
        raise DataError(f"{name} cannot be converted to Arrow; mend or drop the column: {cause}") from cause


def _in_pyarrow(value: Any) -> Any:
    if isinstance(value, _ARROW_TYPES):
        return value
    # Row numbers that a filter has left behind would become a column, which a glob would take for a feature.
    if hasattr(value, "index") and value.index.name is None and value.index.dtype.kind in "iu":
        return pa.Table.from_pandas(value, preserve_index=False)
    # pyarrow mends what other libraries export loosely, such as Polars' columns of nothing but nulls.
    return pa.RecordBatchReader.from_stream(value)


class Pump:
    """Passes a stream's batches to a job as it wants them.

    It has a thread of its own, so that the caller can still be interrupted while the stream is slow or stuck.
    """

    def __init__(self, name: str, reader: pa.RecordBatchReader, feed: _native.Feed) -> None:
        self._name = name
        self._reader = reader
        self._feed = feed
        self._raised: BaseException | None = None
        self._is_stopped = False
        self._thread = threading.Thread(target=self._run, name=f"weightjoin {name}", daemon=True)

    def start(self) -> None:
        self._thread.start()
        _pumps.add(self)

    def stop(self) -> None:
        """No further read begins, but one that is under way cannot be broken off."""
        self._is_stopped = True
        self._feed.close()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _run(self) -> None:
        try:
            while self._feed.wait_until_wanted():
                self._put_next_rows()
        except StopIteration:
            self._feed.finish()
        except BaseException as raised:
            self._raised = raised
        finally:
            self._feed.close()

    def _put_next_rows(self) -> None:
        _begun_readers.add(self._reader)
        while not self._is_stopped:
            batch = self._reader.read_next_batch()
            if batch.num_rows:
                self._feed.put(batch.__arrow_c_stream__())
                return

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


@atexit.register
def _wait_for_pumps() -> None:
    """pyarrow aborts the process if a thread wakes up inside a Python generator while the interpreter is ending."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT_AT_EXIT
    for pump in list(_pumps):
        pump.stop()
        pump.join(deadline - time.monotonic())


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
        if hasattr(value, "to_frame"):
            raise UsageError(f"{name} is a Series; give `to_frame()` for weights, or `iloc[[row]]` for one instance")
        if any(value is known for known in self._streams):
            raise UsageError(f"{name} is a stream that the call already has, and it can be read only once")
        if isinstance(value, pa.RecordBatchReader) and value in _begun_readers:
            raise UsageError(f"{name} is a stream from which an earlier call has taken rows; make a new reader")
        self._streams.append(value)
        try:
            # Behind the C interface, a stream's exceptions would lose their classes.
            reader = value if isinstance(value, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(value)
            empty = pa.Table.from_batches([], reader.schema).__arrow_c_stream__()
        except Error:
            raise
        except Exception as cause:
            raise DataError(f"{name} cannot be opened as a stream of tables: {cause}") from cause
        frame, feed = _native.DataFrame.stream(name, is_alone, empty)
        self.frames.append(frame)
        self.pumps.append(Pump(name, reader, feed))


def _remedy(value: object) -> str:
    return next((f"; {remedy}" for attribute, remedy in _REMEDIES.items() if hasattr(value, attribute)), "")
