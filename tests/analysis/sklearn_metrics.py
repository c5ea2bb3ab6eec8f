"""Prints as JSON what scikit-learn makes of the `shows clicks score` lines on stdin."""

import json
import math
import sys

from sklearn import metrics  # type: ignore[import-not-found, import-untyped, unused-ignore]

# A line is two samples: a click weighted by its clicks, and a miss weighted by its other shows.
labels, weights, scores = [], [], []
for line in sys.stdin:
    shows, clicks, score = map(float, line.split())
    labels += [1, 0]
    weights += [clicks, shows - clicks]
    scores += [score, score]

chances = [1 / (1 + math.exp(-score)) for score in scores]
zeros = [0] * len(labels)
actual, predicted = (metrics.mean_absolute_error(zeros, side, sample_weight=weights) for side in (labels, chances))
figures = {
    "auc": metrics.roc_auc_score(labels, scores, sample_weight=weights),
    "logloss": metrics.log_loss(labels, chances, sample_weight=weights),
    "mae": metrics.mean_absolute_error(labels, chances, sample_weight=weights),
    "rmse": metrics.root_mean_squared_error(labels, chances, sample_weight=weights),
    "actual_ctr": actual,
    "predicted_ctr": predicted,
    "copc": actual / predicted,
}
json.dump(figures, sys.stdout)
