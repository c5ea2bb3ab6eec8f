"""Gathers weights by column, and gives them names that cannot collide."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from .._errors import UsageError

# The category that stands for an empty cell, until `Weights.for_index` names it.
EMPTY = ""


@dataclass
class Weights:
    """A column that several steps read gets the sum of their weights."""

    numeric: dict[str, float] = field(default_factory=dict)
    categorical: dict[str, dict[str, float]] = field(default_factory=dict)
    bias_terms: list[float] = field(default_factory=list)

    def add_number(self, column: str, weight: float) -> None:
        self.numeric[column] = self.numeric.get(column, 0.0) + weight

    def add_categories(self, column: str, weights: dict[str, float]) -> None:
        known = self.categorical.setdefault(column, weights)
        if known is not weights:
            for category, weight in weights.items():
                known[category] = known.get(category, 0.0) + weight

    def for_index(self) -> tuple[pa.Table, dict[str, Any]]:
        """Returns the table of weights, and the keywords that `index` needs with it."""
        columns = [*self.numeric, *self.categorical]
        if "" in columns:
            raise UsageError("the pipeline reads a column whose name is empty; name it, and fit again")
        separator = _unused_character("".join(columns))
        null_category = self._null_category()

        features = list(self.numeric)
        weights = list(self.numeric.values())
        for column, categories in self.categorical.items():
            prefix = column + separator
            features += [prefix + (category or null_category) for category in categories]
            weights += categories.values()
        table = pa.table({"feature": pa.array(features, pa.string()), "weight": pa.array(weights, pa.float64())})

        keywords: dict[str, Any] = {"bias": math.fsum(self.bias_terms)}
        if self.numeric:
            keywords["numeric"] = _patterns(self.numeric)
        if self.categorical:
            keywords["categorical"] = _patterns(self.categorical)
        if separator != "=":
            keywords["name_separator"] = separator
        if any(EMPTY in categories for categories in self.categorical.values()):
            keywords["null_category"] = null_category
        return table, keywords

    def _null_category(self) -> str:
        # A usual spelling such as "nan" could turn up later as a category that the encoder never saw.
        text = "<empty-cell>"
        while any(text in categories for categories in self.categorical.values()):
            text = f"<{text}>"
        return text


def _unused_character(text: str) -> str:
    """If no column's name holds the separator, then each feature belongs to just one column and category."""
    candidates = itertools.chain("=:|#~@", map(chr, itertools.count(ord("\N{LEFTWARDS ARROW}"))))
    return next(character for character in candidates if character not in text)


def _patterns(columns: Iterable[str]) -> list[str]:
    """Names the columns, so that a table which lacks one is an error.

    If a table has no column `x[0]` or `a,b`, the name is read as a glob or a list, and may match other columns. So such
    a name is followed by a glob for the name itself, which then matches nothing.
    """
    patterns = []
    for column in columns:
        escaped = re.sub(r"[*?\[\\]", r"\\\g<0>", column)
        # A comma or an outer space cannot be escaped.
        glob = re.sub(r",|\A\s|\s\Z", "?", escaped)
        patterns += [column] if glob == column else [column, glob]
    return patterns
