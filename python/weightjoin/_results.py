"""What the functions return, besides plain tables."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import pyarrow as pa

from ._errors import UsageError, warn
from ._job import Job, start

Summary: TypeAlias = dict[str, Any]
"""The `_summary.json` of an output directory."""

_METRICS_KEY = "weightjoin.metrics"
_REPORT_HEIGHT = 720


class Batches:
    """The rows of a job that is under way, as record batches. The job waits while nobody reads them.

    It may still fail after some batches, so they are whole only once the iteration has ended. Closing or dropping this
    object stops the job. It is itself a data frame, which DuckDB, Polars or another call can read.

    >>> with wj.score("examples/instances.txt", "examples/weights.txt", batches=True) as batches:
    ...     batches.schema.names, sum(batch.num_rows for batch in batches) > 0
    (['id', 'score'], True)
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        first: pa.RecordBatch = job.next_batch()
        self.schema: pa.Schema = first.schema
        self._has_given_rows = False

    def __iter__(self) -> Batches:
        return self

    def __next__(self) -> pa.RecordBatch:
        return self.read_next_batch()

    def read_next_batch(self) -> pa.RecordBatch:
        """Returns the next rows, or raises StopIteration."""
        batch = self._job.next_batch()
        if batch is None:
            raise StopIteration
        self._has_given_rows = True
        return batch

    def read_all(self) -> pa.Table:
        """Returns all the rows that are left."""
        with self:
            table = pa.Table.from_batches(list(self), self.schema)
        metrics = self._job.text("_metrics.json")
        return table.replace_schema_metadata({_METRICS_KEY: metrics}) if metrics else table

    def close(self) -> None:
        """Stops the job, and removes its temporary files."""
        self._job.close()

    def __enter__(self) -> Batches:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if self._has_given_rows:
            raise UsageError("some of these batches have been read, and they come only once; keep their `read_all()`")
        return pa.RecordBatchReader.from_batches(self.schema, self).__arrow_c_stream__(requested_schema)


def rows(command: str, keywords: Mapping[str, Any], batches: bool) -> pa.Table | Batches | Summary:
    """Runs a command that writes rows, and returns them in the form that was asked for."""
    output = keywords.get("output")
    if batches and output is not None:
        raise UsageError("`batches` and `output` cannot go together; leave one out")
    if batches and keywords.get("require"):
        raise UsageError("`require` is judged at the end, when `batches` would already be out; use `output` instead")
    if str(output).endswith((".parquet", ".csv")) and not (keywords.get("output_format") or keywords.get("csv")):
        warn("--output names a directory, which gets TSV whatever its name; add --output-format")
    job = start(command, keywords)
    if output is None:
        return Batches(job) if batches else Batches(job).read_all()
    job.wait()
    with open(os.path.join(output, "_summary.json"), "rb") as file:
        summary: Summary = json.load(file)
    return summary


class _Figures(dict[str, Any]):
    """The JSON of a command, which prints as the command's tables."""

    text: str

    def __str__(self) -> str:
        return self.text

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(self.text)


class Explanation(_Figures):
    """The result of `explain`: a dict with the keys of its JSON. Printing it gives tables."""


class Evaluation(_Figures):
    """The result of `evaluate`: a dict with the keys of its JSON. It prints as tables, and a notebook shows `html`."""

    html: str
    """The report, as a whole page."""

    def _repr_html_(self) -> str:
        # A frame keeps the styles of the report and of the notebook apart.
        style = f"width:100%;height:{_REPORT_HEIGHT}px;border:0;background:white"
        return f'<iframe sandbox title="Evaluation" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


class CheckReport(str):
    """The result of `check`: a string that shows itself with its lines, and with no quotes."""

    def __repr__(self) -> str:
        return str(self)
