"""Reads the last step of a pipeline, which must be a logistic regression of two classes."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from .._errors import JobWarning, UsageError
from .step import Step

if TYPE_CHECKING:
    from numpy.typing import NDArray


def coefficients_of(step: Step) -> tuple[NDArray[Any], float]:
    """Returns the coefficients and the intercept for `classes_[1]`."""
    import numpy as np
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier

    classifier = step.estimator
    # A subclass may predict in another way.
    if type(classifier) not in (LogisticRegression, LogisticRegressionCV, SGDClassifier):
        remedy = "end the pipeline in a LogisticRegression, a LogisticRegressionCV or an SGDClassifier(loss='log_loss')"
        if hasattr(classifier, "best_estimator_"):
            remedy = "pass its best_estimator_"
        raise step.refusal(f"is not a classifier that weightjoin can reproduce; {remedy}")
    matrix = step.fitted("coef_")
    classes = step.fitted("classes_")
    if len(classes) != 2:
        raise step.refusal(f"has {len(classes)} classes, but a model file has two; fit one class against the rest")
    if matrix.dtype != np.float64:
        raise step.refusal(f"computes in {matrix.dtype}, which rounds differently; fit it on float64")
    coefficients = np.ravel(matrix.toarray() if sparse.issparse(matrix) else matrix)
    intercept = float(np.ravel(classifier.intercept_)[0])
    if not (np.isfinite(coefficients).all() and np.isfinite(intercept)):
        raise step.refusal("has a coefficient that is not finite; fit it again")
    if not _is_logistic(classifier, coefficients, intercept):
        raise step.refusal("has no predict_proba that is the logistic function of its score; fit it with the log loss")
    return coefficients, intercept


def _is_logistic(classifier: Any, coefficients: NDArray[Any], intercept: float) -> bool:
    """Tries `predict_proba` on a few rows, since what it does depends on the options and on scikit-learn's version."""
    import numpy as np
    from scipy import sparse, special

    if not hasattr(classifier, "predict_proba"):
        return False
    # Scores near 0 are where two links differ most.
    scores = np.array([-2.0, -0.5, 0.25, 3.0])
    strongest = int(np.abs(coefficients).argmax())
    weight = coefficients[strongest]
    values = (scores - intercept) / weight if weight else np.zeros_like(scores)
    places = (np.arange(len(scores)), np.full(len(scores), strongest))
    rows = sparse.csr_matrix((values, places), shape=(len(scores), len(coefficients)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        found = classifier.predict_proba(rows)[:, 1]
    return bool(np.abs(found - special.expit(values * weight + intercept)).max() < 1e-9)


def sign_of(step: Step, positive_class: object) -> float:
    """1 if the probability is to be that of `classes_[1]`, and -1 for `classes_[0]`."""
    classes = step.estimator.classes_.tolist()
    if positive_class is None:
        if classes not in ([0, 1], [-1, 1]):
            warnings.warn(
                f"the classes are {classes[0]!r} and {classes[1]!r}, and the model gives the probability of "
                f"{classes[1]!r}; say which you mean with positive_class=",
                JobWarning,
                stacklevel=3,
            )
        return 1.0
    if positive_class not in classes:
        raise UsageError(f"positive_class={positive_class!r} is not among the classes of {step}, which are {classes}")
    return 1.0 if positive_class == classes[1] else -1.0
