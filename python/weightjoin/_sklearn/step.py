"""The steps of a pipeline, with the names that a refusal gives them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._errors import UsageError


@dataclass(frozen=True)
class Step:
    estimator: Any
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        kind = type(self.estimator).__name__
        return f"the step {'__'.join(self.path)!r} ({kind})" if self.path else f"the {kind}"

    def child(self, name: str, estimator: Any) -> Step:
        return Step(estimator, (*self.path, name))

    def refusal(self, reason: str) -> UsageError:
        return UsageError(f"{self} {reason}")

    def fitted(self, attribute: str) -> Any:
        """Returns an attribute that fitting sets."""
        if not hasattr(self.estimator, attribute):
            raise self.refusal("is not fitted; call fit first")
        return getattr(self.estimator, attribute)

    def check_width(self, width: int) -> None:
        expected = self.fitted("n_features_in_")
        if width != expected:
            raise self.refusal(f"was fitted on {expected} columns, but is given {width}; fit the pipeline as a whole")

    def flattened(self) -> list[Step]:
        """The steps that this one stands for, without nested pipelines and those that do nothing."""
        from sklearn.pipeline import Pipeline
        from sklearn.preprocessing import FunctionTransformer

        estimator = self.estimator
        if type(estimator) is Pipeline:
            return [step for name, inner in estimator.steps for step in self.child(name, inner).flattened()]
        # A fitted ColumnTransformer holds such a FunctionTransformer in place of "passthrough".
        is_identity = type(estimator) is FunctionTransformer and estimator.func is None and not estimator.validate
        is_passthrough = estimator is None or (isinstance(estimator, str) and estimator == "passthrough")
        return [] if is_identity or is_passthrough else [self]
