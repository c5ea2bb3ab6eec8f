"""`from_sklearn`, which joins the other parts."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from .._commands import index
from .._errors import UsageError
from .._model import Model
from .._signatures import refuse_unknown
from .classifier import coefficients_of, sign_of
from .encoding import Encoding
from .step import Step

# The keywords of `index` that change neither the features nor their weights.
INDEX_KEYWORDS = (
    "negative_rate",
    "id_column",
    "label_column",
    "shows_column",
    "memory",
    "threads",
    "temp_dir",
    "progress",
)


def from_sklearn(
    pipeline: object,
    *,
    output: str | os.PathLike[str],
    positive_class: object = None,
    categorical: Sequence[str] | None = None,
    numeric: Sequence[str] | None = None,
    **keywords: Any,
) -> Model:
    """Writes a fitted scikit-learn pipeline as a model file, whose probabilities are `predict_proba`'s to 1e-12.

    Args:
        pipeline: A LogisticRegression, a LogisticRegressionCV or an SGDClassifier with the log loss, of two classes.
            It may end a Pipeline of DictVectorizer, OneHotEncoder, StandardScaler and ColumnTransformer steps.
        output: The path of the model file, which must not exist.
        positive_class: The class whose probability the model gives. The default is `classes_[1]`.
        categorical: The keys of a DictVectorizer that hold text, where its feature names leave a doubt.
        numeric: Its keys that hold numbers, likewise.
        **keywords: `negative_rate`, `id_column`, `label_column`, `shows_column`, `memory`, `threads`, `temp_dir` and
            `progress`, as for `index`.

    Raises:
        UsageError: A step cannot be reproduced. The message names it, and no file is written.

    >>> import pandas
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import OneHotEncoder
    >>> logs = pandas.DataFrame({"site": ["news", "shop", "news"]})
    >>> pipeline = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(logs, [1, 0, 1])
    >>> model = wj.from_sklearn(pipeline, output="sites.wj")
    >>> found = model.score(logs, columns=["probability"])["probability"].to_numpy()
    >>> bool(abs(found - pipeline.predict_proba(logs)[:, 1]).max() < 1e-12)
    True
    """
    refuse_unknown("from_sklearn", keywords, INDEX_KEYWORDS)
    steps = Step(pipeline).flattened()
    if not steps:
        raise UsageError("the pipeline has no classifier")
    classifier = steps.pop()
    coefficients, intercept = coefficients_of(classifier)
    encoding = Encoding(steps, classifier, _as_names(categorical), _as_names(numeric))
    sign = sign_of(classifier, positive_class)
    table, settings = encoding.weights(sign * coefficients, sign * intercept).for_index()
    return index(table, output=output, **settings, **keywords)


def _as_names(names: Sequence[str] | None) -> Sequence[str] | None:
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(names)
