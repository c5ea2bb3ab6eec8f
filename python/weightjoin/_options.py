"""The keywords of each function. Each is a flag of `local-runner` with underscores, and means what that flag means.

These classes only name the keywords and give their types. The library reads and checks their values.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict


class DataFrame(Protocol):
    """A table of pyarrow, pandas, Polars or DuckDB, or anything else that offers Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Path: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = Path | DataFrame | Sequence[Path | DataFrame]
Names: TypeAlias = str | Iterable[str] | None
Words: TypeAlias = str | int | Iterable[str | int] | None
Size: TypeAlias = str | int | None


class MachineOptions(TypedDict, total=False):
    memory: Size
    threads: int | None
    temp_dir: Path | None
    progress: bool | None


class ModelOptions(TypedDict, total=False):
    """What a model file can store."""

    categorical: Names
    numeric: Names
    features: Names
    cross: str | Iterable[str | Iterable[str]] | None
    name_separator: str | None
    list_column: Mapping[str, str] | Names
    id_column: str | None
    label_column: str | None
    shows_column: str | None
    null: Words
    null_category: str | None
    instance_format: Literal["slots", "libsvm", "paddle", "paddle-slot-first", "table"] | None
    bias: float | None
    bias_feature: str | None
    negative_rate: float | None
    slots: Words
    drop_slots: Words
    factors: int | None
    dimensions: int | None


class WeightOptions(TypedDict, total=False):
    delta: Input | None
    allow_no_deltas: bool
    weight_format: Literal["table", "liblinear"] | None
    weight_separator: str | None
    weight_header: bool | int | str | None
    weight_quoting: Literal["none", "csv", "backslash"] | None
    feature_column: str | int | None
    weight_column: str | int | None
    vector_column: str | int | None
    allow_short_rows: bool


class SummaryOptions(TypedDict, total=False):
    summary: Path | None


class IndexOptions(ModelOptions, WeightOptions, MachineOptions, SummaryOptions, total=False):
    pass


class InputOptions(ModelOptions, WeightOptions, MachineOptions, total=False):
    max_bad_records: int | None
    whole_files: bool
    keep: Names


class JoinOptions(InputOptions, total=False):
    baseline: Input | None
    baseline_delta: Input | None
    baseline_bias: float | None
    baseline_bias_feature: str | None
    baseline_negative_rate: float | None
    baseline_factors: int | None


class EngineOptions(TypedDict, total=False):
    engine: Literal["direct", "emulator"] | None
    reducers: int | None
    split_size: Size
    shuffle_values: int | None


class ScoringOptions(EngineOptions, SummaryOptions, total=False):
    min_coverage: float | None
    strategy: Literal["batched", "secondary-sort", "salted", "indexed"] | None
    salts: int | None
    buckets: int | None


class MeasuringOptions(JoinOptions, ScoringOptions, total=False):
    group_by: str | None
    slice_by: Names
    order_by: Literal["change"] | None
    confidence: float | None
    require: Names
    report: Path | None


class FileOptions(TypedDict, total=False):
    output_format: Literal["tsv", "csv", "parquet"] | None
    header: bool


class ScoreOptions(MeasuringOptions, FileOptions, total=False):
    columns: Names
    evaluate: bool


class PoolOptions(InputOptions, ScoringOptions, FileOptions, total=False):
    columns: Names
    combine: Literal["sum", "mean"] | None


class CheckOptions(ScoreOptions, total=False):
    output: Path | None
    verify: bool
    combine: Literal["sum", "mean"] | None


class EvaluateOptions(MeasuringOptions, total=False):
    scores: Input | None
    probabilities: bool
    json: bool


class ExplainOptions(JoinOptions, total=False):
    id: Words
    json: bool


class CountOptions(JoinOptions, EngineOptions, FileOptions, SummaryOptions, total=False):
    columns: Names
    missing: bool
    matched: bool
    min_uses: int | None
    min_shows: float | None
    min_coverage: float | None
    limit: int | None
    n: int | None


class TopOptions(MachineOptions, EngineOptions, FileOptions, SummaryOptions, total=False):
    key_column: str | None
    item_column: str | None
    value_column: str | None
    ngrams: int | None
    normalize: bool
    split_dashes: bool
    combine: Literal["sum", "max", "min"] | None
    limit: int | None
    n: int | None
    min_count: float | None
    csv: bool


class DumpOptions(MachineOptions, FileOptions, SummaryOptions, total=False):
    pass


# The keywords that name inputs, and those that are written out in the functions' own signatures.
INPUTS = ("instances", "input", "weights", "delta", "baseline", "baseline_delta", "scores")
ALL_KEYWORDS = frozenset(INPUTS).union(
    *(options.__annotations__ for options in (CheckOptions, EvaluateOptions, ExplainOptions, CountOptions, TopOptions))
)
