"""Finds the columns and categories behind the feature names of a DictVectorizer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .step import Step
from .weights import EMPTY, Weights

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Dicts:
    """A fitted DictVectorizer. It keeps only names such as `site=news`, and forgets the keys that they came from."""

    def __init__(self, step: Step, categorical: Sequence[str] | None, numeric: Sequence[str] | None) -> None:
        import numpy as np

        self.step = step
        self.names: list[str] = step.fitted("feature_names_")
        self.width = len(self.names)
        self.separator: str = step.estimator.separator
        dtype = np.dtype(step.estimator.dtype)
        if dtype != np.float64:
            raise step.refusal(f"rounds its values to {dtype}; fit it with dtype=float")
        for name in self.names:
            if not isinstance(name, str):
                raise step.refusal(f"has the key {name!r}, but a column's name is text; make it text, and fit again")
        # Under the separator "_", site_rank may well be a number and not a category of site.
        if re.fullmatch(r"[\w .-]*", self.separator) and (categorical is None or numeric is None):
            raise step.refusal(
                f"has the separator {self.separator!r}, which a column's name may hold too; name the columns with "
                "both categorical= and numeric="
            )
        self.categorical = set(categorical or ())
        self.numeric = set(numeric or ())
        self._infer_other_columns()

    def _infer_other_columns(self) -> None:
        categorical, numeric = set(), set()
        for name in self.names:
            if name in self.numeric or (self.categorical and any(self._readings(name))):
                continue
            first = name.find(self.separator)
            if first < 0:
                numeric.add(name)
            elif first == name.rfind(self.separator):
                categorical.add(name[:first])
            else:
                raise self.step.refusal(
                    f"has the feature {name!r}, in which it is not plain where the column's name ends; name the column "
                    "with categorical= or numeric="
                )
        self.categorical |= categorical
        self.numeric |= numeric
        if both := self.categorical & self.numeric:
            raise self.step.refusal(
                f"has both text and numbers (or None) under the key {min(both)!r}, but a column has one type; give the "
                "key one type, and fit again"
            )

    def _readings(self, name: str) -> Iterator[tuple[str, str]]:
        """Each categorical column that gives this feature, with the category."""
        end = name.find(self.separator)
        while end >= 0:
            if name[:end] in self.categorical:
                yield name[:end], name[end + len(self.separator) :]
            end = name.find(self.separator, end + 1)

    def add_weights(self, coefficients: NDArray[Any], weights: Weights) -> None:
        categories: dict[str, dict[str, float]] = {column: {} for column in sorted(self.categorical)}
        # If two keys give the same name, scikit-learn has one weight for both. So each reading gets it.
        for name, weight in zip(self.names, coefficients.tolist(), strict=True):
            if name in self.numeric:
                weights.add_number(name, weight)
            for column, category in self._readings(name):
                categories[column][category] = weight

        if unknown := self.numeric - weights.numeric.keys():
            raise self.step.refusal(f"has no feature for {min(unknown)!r}, which numeric= names")
        for column, found in categories.items():
            if not found:
                raise self.step.refusal(f"has no feature for {column!r}, which categorical= names")
            if found.pop(EMPTY, 0.0) != 0.0:
                raise self.step.refusal(
                    f"gives a weight to empty text under the key {column!r}, but to weightjoin that is the same cell "
                    "as a missing key; leave such keys out or give them a text, and fit again"
                )
            weights.add_categories(column, found)
