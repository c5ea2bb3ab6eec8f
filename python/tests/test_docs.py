"""Runs the examples of the docstrings and of the manual. Those of Spark are run by its own tests."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys

import pytest
import weightjoin as wj
from conftest import ROOT

MODULES = [module.name for module in pkgutil.walk_packages(wj.__path__, "weightjoin.")]
EXAMPLES = [
    test
    for name in ["weightjoin", *MODULES]
    if name not in ("weightjoin.spark", "weightjoin._native")
    for test in doctest.DocTestFinder().find(importlib.import_module(name), globs={"wj": wj})
    if test.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_docstring(example):
    module = importlib.import_module(
        next(name for name in [*MODULES[::-1], "weightjoin"] if example.name.startswith(name))
    )
    example.globs.update(vars(module))
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize(
    "name", ["score", "evaluate", "explain", "count", "pool", "top", "index", "dump", "check", "Model", "from_sklearn"]
)
def test_each_function_has_an_example(name):
    assert ">>> " in getattr(wj, name).__doc__


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/scikit-learn.md"])
def test_page(page):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_stub_describes_the_extension():
    checked = subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "weightjoin._native", "--mypy-config-file", ROOT / "pyproject.toml"],
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stdout
