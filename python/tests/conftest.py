"""The tests run against the installed package. WEIGHTJOIN_BIN names the folder of the executables to compare with."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test starts in a new folder that has only the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def runner():
    """Runs `local-runner`, and returns what it prints."""
    executable = Path(os.environ["WEIGHTJOIN_BIN"], "local-runner")
    return lambda *words: subprocess.run([executable, *words], check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="session")
def logs():
    pick = random.Random(1)
    rows = [
        {
            "request": number,
            "click": int(pick.random() < 0.3),
            "user": f"u{int(pick.paretovariate(0.5)) % 5000}",
            "site": pick.choice(["news", "shop", "a site with a long name", "two\nlines", "é", None]),
            "price": pick.choice([None, pick.lognormvariate(0, 3)]),
            "tags": pick.sample(["sport", "local", "weather", "music"], pick.randrange(4)),
        }
        for number in range(10_000)
    ]
    return pa.Table.from_pylist(rows)


@pytest.fixture(scope="session")
def weights():
    pick = random.Random(2)
    names = [f"user=u{number}" for number in range(0, 60_000, 2)]
    names += [
        "site=news",
        "site=a site with a long name",
        "site=two\nlines",
        "site=é",
        "price",
        "tags=sport",
        "tags=music",
    ]
    return pa.table({"feature": names, "weight": [pick.gauss(0, 1) * 10 ** pick.randint(-8, 0) for _ in names]})
