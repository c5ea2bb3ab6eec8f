"""Gives each category of a OneHotEncoder its weight."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .step import Step
from .weights import EMPTY, Weights

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The output of a category that is encoded as all zeros.
DROPPED = -1
# From here on, several integers round to one float.
FIRST_INEXACT = 2**53
OTHER_SPELLING = {"0": "false", "1": "true", "false": "0", "true": "1"}


@dataclass
class _Column:
    name: str
    categories: list[Any]
    # For each category, the number of the encoder's output that is 1.
    outputs: NDArray[Any]
    # The column's own outputs, among all those of the encoder.
    span: slice


class OneHot:
    """A fitted OneHotEncoder, whose inputs are the table's columns with these `names`."""

    def __init__(self, step: Step, names: list[str]) -> None:
        self.step = step
        self.width = 0
        self.columns = []
        encoder = step.estimator
        nothing = [None] * len(names)
        infrequent = getattr(encoder, "infrequent_categories_", nothing)
        dropped = nothing if encoder.drop_idx_ is None else encoder.drop_idx_
        for name, categories, rare, drop in zip(names, encoder.categories_, infrequent, dropped, strict=True):
            # Times would pass for integers once they are in a list.
            if categories.dtype.kind in "mM":
                raise step.refusal(f"has times as the categories of {name!r}; make them text, and fit again")
            outputs = _outputs(categories, rare, drop)
            start = self.width
            self.width += int(outputs.max()) + 1
            outputs[outputs != DROPPED] += start
            self.columns.append(_Column(name, categories.tolist(), outputs, slice(start, self.width)))

    def add_weights(self, coefficients: NDArray[Any], weights: Weights) -> None:
        import numpy as np

        of_unseen = coefficients * self._unseen_row()
        # The index DROPPED finds the added zero.
        padded = np.append(coefficients, 0.0)
        for column in self.columns:
            # An unseen category finds no weight, so the bias takes its share, and the known ones repay it.
            unseen = float(of_unseen[column.span].sum())
            weights.bias_terms.append(unseen)
            weights.add_categories(column.name, self._by_spelling(column, (padded[column.outputs] - unseen).tolist()))

    def _unseen_row(self) -> NDArray[Any]:
        """How a row of unseen categories is encoded. Versions of scikit-learn differ, so this asks the encoder."""
        import numpy as np
        from scipy import sparse
        from sklearn import config_context

        encoder = self.step.estimator
        if encoder.handle_unknown in ("error", "ignore"):
            return np.zeros(self.width)
        with warnings.catch_warnings(), config_context(transform_output="default"):
            warnings.simplefilter("ignore", UserWarning)
            row = encoder.transform(np.full((1, len(self.columns)), object()))
        return np.asarray(row.toarray() if sparse.issparse(row) else row, dtype=float).ravel()

    def _by_spelling(self, column: _Column, weights: list[float]) -> dict[str, float]:
        spellings = [value if type(value) is str else self._spell(column, value) for value in column.categories]
        spelled: dict[str, float] = {}
        for category, spelling, weight in zip(column.categories, spellings, weights, strict=True):
            if spelled.setdefault(spelling, weight) != weight:
                first = column.categories[spellings.index(spelling)]
                raise self.step.refusal(
                    f"gives {first!r} and {category!r} different weights in the column {column.name!r}, but they are "
                    "the same cell to weightjoin; replace one with the other, and fit again"
                )
        # To scikit-learn True is 1, and it turns some boolean columns into numbers. So either spelling may come.
        if all(_is_missing(category) or category in (0, 1) for category in column.categories):
            spelled |= {OTHER_SPELLING[spelling]: weight for spelling, weight in spelled.items() if spelling != EMPTY}
        return spelled

    def _spell(self, column: _Column, category: object) -> str:
        """Spells a category as the engine spells a cell."""
        import numpy as np

        if isinstance(category, (np.bool_, np.integer, np.floating)):
            category = category.item()
        if isinstance(category, str):
            return category
        if _is_missing(category):
            return EMPTY
        if isinstance(category, bool):
            return "true" if category else "false"
        if isinstance(category, int):
            return str(int(category))
        if isinstance(category, float) and category.is_integer() and abs(category) < FIRST_INEXACT:
            return str(int(category))
        raise self.step.refusal(
            f"has the category {category!r} in the column {column.name!r}, but only text, booleans, integers and whole "
            "floats below 2^53 have one spelling; make the column text, and fit again"
        )


def _is_missing(category: object) -> bool:
    return category is None or (isinstance(category, float) and math.isnan(category))


def _outputs(categories: NDArray[Any], infrequent: NDArray[Any] | None, dropped: int | None) -> NDArray[Any]:
    """Numbers a column's outputs: the frequent categories in order, then one for all others, less the dropped one."""
    import numpy as np

    is_rare = np.zeros(len(categories), dtype=bool)
    if infrequent is not None:
        rare = set(infrequent.tolist())
        # A NaN equals nothing, so a set may not find it.
        is_nan_rare = any(value != value for value in rare)
        is_rare[:] = [value in rare if value == value else is_nan_rare for value in categories.tolist()]
    outputs = np.where(is_rare, np.count_nonzero(~is_rare), np.cumsum(~is_rare) - 1)
    if dropped is not None:
        gap = outputs[dropped]
        outputs = np.where(outputs == gap, DROPPED, outputs - (outputs > gap))
    return outputs
