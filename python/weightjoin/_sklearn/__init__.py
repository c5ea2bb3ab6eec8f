"""Turns a fitted scikit-learn pipeline into a model file.

Start at `convert`. scikit-learn, NumPy and SciPy are optional, so only functions import them.
"""

from .convert import from_sklearn

__all__ = ["from_sklearn"]
