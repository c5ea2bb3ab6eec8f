"""Follows a table's columns through the steps ahead of the classifier.

No step that we accept mixes columns. So each column between two steps has the form `scale * source + offset`, where the
source is a column of the table or an output of an encoder. The classifier's coefficient times the scale is then a
weight for that source, and times the offset it is a part of the bias.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .._errors import UsageError
from .dicts import Dicts
from .one_hot import OneHot
from .step import Step
from .weights import Weights

if TYPE_CHECKING:
    from numpy.typing import NDArray

    # An array with one FORM for each column.
    Forms = NDArray[Any]

FORM = [
    ("source", "i8"),
    ("scale", "f8"),
    ("offset", "f8"),
    # The sum of the sizes of the offset's parts, which bounds the digits that cancel.
    ("shift", "f8"),
    # Whether this is still a column of the table, as it came.
    ("is_raw", "?"),
    # Whether scikit-learn holds it in floats of fewer than 64 bits.
    ("is_narrow", "?"),
]

# scikit-learn subtracts a mean and then multiplies. We multiply first, so a term and the bias cancel. Each takes three
# roundings of 1.1e-16, and the logistic function's slope is at most 1/4, so this keeps the error below 1e-12.
MOST_CANCELLED = 5e3


class Encoding:
    """What the steps ahead of the `classifier` make of a table."""

    def __init__(
        self, steps: list[Step], classifier: Step, categorical: Sequence[str] | None, numeric: Sequence[str] | None
    ) -> None:
        from sklearn.feature_extraction import DictVectorizer

        # The sources are numbered: first these columns of the table, and then the outputs of each encoder in turn.
        self.columns: list[str] = []
        self.encoders: list[OneHot | Dicts] = []
        self.centering_steps: list[Step] = []

        first = steps[0] if steps else classifier
        if type(first.estimator) is DictVectorizer:
            forms = self._add_encoder(Dicts(first, categorical, numeric))
            steps = steps[1:]
        elif categorical is not None or numeric is not None:
            raise UsageError("categorical= and numeric= are only for a pipeline that starts with a DictVectorizer")
        else:
            if steps:
                # A step of the wrong kind must not be taken for one that is not fitted.
                self._method_for(first)
            unnamed = (f"x{number}" for number in range(first.fitted("n_features_in_")))
            self.columns = [str(name) for name in getattr(first.estimator, "feature_names_in_", unnamed)]
            forms = _new_forms(0, len(self.columns))
            forms["is_raw"] = True
        self.forms = self._follow(steps, forms)
        classifier.check_width(len(self.forms))

    def weights(self, coefficients: NDArray[Any], intercept: float) -> Weights:
        import numpy as np

        forms = self.forms
        cancelled = np.abs(coefficients) @ forms["shift"]
        if cancelled > MOST_CANCELLED:
            raise UsageError(
                f"{' or '.join(map(str, self.centering_steps))} subtracts means so far from 0 that the probabilities "
                "would lose digits; subtract a round number from such columns, as from a time, and fit again"
            )
        weights = Weights(bias_terms=[intercept, math.fsum(coefficients * forms["offset"])])
        by_source = np.bincount(forms["source"], coefficients * forms["scale"], minlength=self._source_count())
        start = len(self.columns)
        for source in np.unique(forms["source"][forms["source"] < start]):
            weights.add_number(self.columns[source], float(by_source[source]))
        for encoder in self.encoders:
            encoder.add_weights(by_source[start : start + encoder.width], weights)
            start += encoder.width
        return weights

    def _source_count(self) -> int:
        return len(self.columns) + sum(encoder.width for encoder in self.encoders)

    def _add_encoder(self, encoder: OneHot | Dicts) -> Forms:
        forms = _new_forms(self._source_count(), encoder.width)
        self.encoders.append(encoder)
        return forms

    def _follow(self, steps: list[Step], forms: Forms) -> Forms:
        for number, step in enumerate(steps):
            method = self._method_for(step)
            step.check_width(len(forms))
            if number > 0:
                _check_order(steps[number - 1], step)
            forms = method(step, forms)
        return forms

    def _method_for(self, step: Step) -> Callable[[Step, Forms], Forms]:
        from sklearn.compose import ColumnTransformer
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        # Types must be exact, since a subclass may transform in another way.
        kind = type(step.estimator)
        if kind is OneHotEncoder:
            return self._encode
        if kind is StandardScaler:
            return self._standardize
        if kind is ColumnTransformer:
            return self._split
        if kind is DictVectorizer:
            raise step.refusal("must be the first step of the whole pipeline, since its keys are the table's columns")
        raise step.refusal(
            "is not a DictVectorizer, a OneHotEncoder, a StandardScaler or a ColumnTransformer; apply it to the table "
            "yourself, and fit the other steps on the result"
        )

    def _encode(self, step: Step, forms: Forms) -> Forms:
        import numpy as np

        if not forms["is_raw"].all():
            raise step.refusal("encodes columns that an earlier step has changed; give it the table's own columns")
        encoded = self._add_encoder(OneHot(step, [self.columns[source] for source in forms["source"]]))
        encoded["is_narrow"] = np.dtype(step.estimator.dtype) in (np.float16, np.float32)
        return encoded

    def _standardize(self, step: Step, forms: Forms) -> Forms:
        import numpy as np

        scaler = step.estimator
        mean = scaler.mean_ if scaler.with_mean else 0.0
        scale = scaler.scale_ if scaler.with_std else 1.0
        if mean is None or scale is None or not np.isfinite(mean + scale).all():
            raise step.refusal("lacks a finite mean or scale for some column; fit it again")
        if scaler.with_mean:
            self.centering_steps.append(step)
        return _rescaled(step, forms, mean, scale)

    def _split(self, step: Step, forms: Forms) -> Forms:
        import numpy as np

        transformer = step.estimator
        factors = transformer.transformer_weights or {}
        parts = [forms[:0]]
        for name, inner, _ in step.fitted("transformers_"):
            # No public attribute has the columns that a mask, a slice or a function selected.
            selected = transformer._transformer_to_input_indices[name]
            if len(selected) == 0 or (isinstance(inner, str) and inner == "drop"):
                continue
            part = self._follow(step.child(name, inner).flattened(), forms[selected])
            if factors.get(name) is not None:
                part = _rescaled(step, part, factor=factors[name])
            parts.append(part)
        return np.concatenate(parts)


def _new_forms(first_source: int, count: int) -> Forms:
    import numpy as np

    forms = np.zeros(count, dtype=FORM)
    forms["source"] = np.arange(first_source, first_source + count)
    forms["scale"] = 1.0
    return forms


def _rescaled(step: Step, forms: Forms, mean: Any = 0.0, divisor: Any = 1.0, factor: Any = 1.0) -> Forms:
    """The forms of `(column - mean) / divisor * factor`."""
    if forms["is_narrow"].any():
        raise step.refusal("scales floats of fewer than 64 bits, which round differently; encode with dtype=float")
    result = forms.copy()
    result["scale"] = forms["scale"] / divisor * factor
    result["offset"] = (forms["offset"] - mean) / divisor * factor
    result["shift"] = (forms["shift"] + abs(mean)) / divisor * abs(factor)
    result["is_raw"] = False
    return result


def _check_order(earlier: Step, step: Step) -> None:
    """We follow columns by position, but a ColumnTransformer that was fitted apart may find them by name."""
    names = getattr(step.estimator, "feature_names_in_", None)
    if names is not None and list(names) != list(earlier.estimator.get_feature_names_out()):
        raise step.refusal(f"was fitted on other columns than {earlier} gives; fit the pipeline as a whole")
