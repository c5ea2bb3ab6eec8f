"""Starts a job, and waits for its events.

The job runs on a thread of the extension. `Job.next_batch` waits for it in short steps, so Python raises
KeyboardInterrupt at once. However the wait ends, and even if nobody ever waits, the job is stopped and its unfinished
files are removed.
"""

import logging
import os
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from . import _native
from ._errors import CancelledError, UsageError, error_of, warn
from ._inputs import Inputs, Pump
from ._options import INPUTS
from ._progress import Progress
from ._wording import reword

_LOGGER = logging.getLogger("weightjoin")


def _close(job: _native.Job, pumps: Sequence[Pump], process: int) -> None:
    # A forked child has a copy of the job but none of its threads, and the job's files are the parent's.
    if os.getpid() == process:
        for pump in pumps:
            pump.stop()
        job.close()


class Job:
    def __init__(self, job: _native.Job, pumps: Sequence[Pump], progress: bool | None) -> None:
        self._job = job
        self._process = os.getpid()
        self._finalizer = weakref.finalize(self, _close, job, pumps, self._process)
        self._pumps = pumps
        self._progress = Progress(progress)
        self._texts: dict[str, bytearray] = {}
        self._log = ""
        self._has_succeeded = False
        for pump in pumps:
            pump.start()

    def text(self, name: str) -> str:
        """A text that the job has sent beside its rows, or nothing."""
        return self._texts.get(name, b"").decode(errors="backslashreplace")

    def next_batch(self) -> pa.RecordBatch | None:
        """Waits for the next rows, and returns None once the job has succeeded. The first batch has only the schema."""
        if self._has_succeeded:
            return None
        if not self._finalizer.alive or os.getpid() != self._process:
            raise CancelledError("the job was closed before its end, or belongs to another process; start it again")
        try:
            return self._wait()
        except _native.Failure as failure:
            self.close()
            for pump in self._pumps:
                pump.raise_failure()
            raise error_of(failure) from None
        except BaseException:
            self.close()
            raise

    def _wait(self) -> pa.RecordBatch | None:
        while True:
            if self._progress.is_due():
                self._progress.show(*self._job.progress())
            match self._job.next_event():
                case ("batch", batches):
                    return pa.RecordBatchReader.from_stream(batches).read_next_batch()
                case ("text", (name, part)):
                    self._texts.setdefault(name, bytearray()).extend(part)
                case ("warning", message):
                    self._progress.clear()
                    warn(message)
                case ("log", lines):
                    self._add_to_log(lines)
                case ("end", _):
                    self._has_succeeded = True
                    self.close()
                    return None

    def _add_to_log(self, text: str) -> None:
        *lines, self._log = (self._log + text).split("\n")
        if _LOGGER.isEnabledFor(logging.INFO):
            for line in lines:
                # A skipped record has its place, the reason and then the user's own text, which must stay as it was.
                fields = line.split("\t", 2)
                _LOGGER.info("%s", "\t".join([*map(reword, fields[:2]), *fields[2:]]))

    def wait(self) -> None:
        while self.next_batch() is not None:
            pass

    def close(self) -> None:
        self._finalizer()
        self._progress.clear()


def take_progress(keywords: dict[str, Any]) -> bool | None:
    progress = keywords.pop("progress", None)
    if progress is None or isinstance(progress, bool):
        return progress
    raise UsageError(f"`progress` takes True, False or None, not {progress!r}")


def _refuse_empty(keyword: str, keywords: Mapping[str, object]) -> None:
    """An empty list is what a glob that matches nothing looks like in Python, so it fails as such a glob does."""
    value = keywords[keyword]
    is_delta = keyword.endswith("delta")
    if isinstance(value, (list, tuple)) and not value and not (is_delta and keywords.get("allow_no_deltas")):
        remedy = "if there may be no deltas, add `allow_no_deltas`" if is_delta else "give it a path or a data frame"
        raise UsageError(f"`{keyword}` is an empty list; {remedy}")


def start(command: str, given: Mapping[str, object]) -> Job:
    keywords = dict(given)
    progress = take_progress(keywords)
    inputs = Inputs()
    try:
        for keyword in INPUTS:
            if keywords.get(keyword) is not None:
                _refuse_empty(keyword, keywords)
                keywords[keyword] = inputs.add(keyword, keywords[keyword])
        return Job(_native.start(command, keywords, inputs.frames), inputs.pumps, progress)
    except _native.Failure as failure:
        raise error_of(failure) from None
