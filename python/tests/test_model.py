import multiprocessing
import os
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import oracle
import pyarrow as pa
import pytest
import weightjoin as wj
from oracle import ROLES


@pytest.fixture
def model(weights):
    return wj.index(weights, output="model.wj", **ROLES, bias=-2, id_column="request")


@pytest.fixture(scope="module")
def expected(logs, weights):
    return oracle.scores(logs, weights, -2)


def scores(model, frame, **options):
    return model.score(frame, **options)["score"].to_pylist()


@pytest.mark.parametrize("rows", [0, 1, 63, 64, 129, 1000, 4096, 4097, 10_000])
def test_any_number_of_rows_has_the_bits_of_a_job(model, logs, expected, rows):
    assert scores(model, logs[:rows]) == expected[:rows]
    assert scores(model, logs[:rows].to_reader(700)) == expected[:rows]
    options = {"keep": ["tags"], "columns": ["id", "probability", "matched", "missing"], "negative_rate": 0.1}
    assert model.score(logs[:rows], **options) == wj.score(logs, model, **options)[:rows]


def test_each_call_has_its_own_keywords_and_columns(model, logs, weights, expected):
    few = logs[:50]
    assert scores(model, few) == expected[:50]
    assert scores(model, few, bias=1) == oracle.scores(few, weights, 1)
    assert scores(model, few.select(few.column_names[::-1])) == expected[:50]
    assert scores(model, few, delta=pa.table({"feature": ["unused"], "weight": [1.0]})) == expected[:50]
    assert model.score(few, output="out")["counts"]["instances"] == 50
    with pytest.raises(wj.GateError, match="min_coverage"):
        model.score(few, min_coverage=1)
    with pytest.raises(wj.UsageError, match='`categorical="site"` matches no column'):
        model.score(few.drop_columns("site"))


def test_a_cache_that_fills_up_starts_again():
    signs = pa.array(range(0, 3_000_000, 3), pa.uint64())
    weights = pa.table({"feature": signs[::2], "weight": signs[::2].cast(pa.float64())})
    model = wj.Model(wj.index(weights, output="model.wj", features="sign"), memory="16M")
    assert scores(model, pa.table({"sign": signs})) == [sign * (sign % 2 == 0) for sign in signs.to_pylist()]


def test_threads_share_it(model, logs, expected):
    starts = range(0, len(logs), 250)
    with ThreadPoolExecutor(8) as pool:
        parts = pool.map(lambda start: scores(model, logs.slice(start, 250)), starts)
        assert [score for part in parts for score in part] == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_in_a_child_that_was_forked_during_calls(model, logs, expected):
    is_done = threading.Event()

    def keep_scoring():
        while not is_done.is_set():
            model.score(logs[:4000])

    def check():
        assert scores(model, logs) == expected
        assert scores(model, logs[:3]) == expected[:3]

    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(keep_scoring) for _ in range(2)]
        try:
            for _ in range(5):
                child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
                child.start()
                child.join(60)
                assert child.exitcode == 0
        finally:
            is_done.set()
        assert [future.result() for future in busy] == [None, None]


def test_it_pickles_as_its_path(model, logs, expected, monkeypatch):
    pickled = pickle.dumps(model)
    monkeypatch.chdir("examples")
    assert scores(pickle.loads(pickled), logs) == expected


def test_a_file_that_is_replaced_is_never_taken_for_it(model, logs, expected):
    pickled = pickle.dumps(model)
    os.replace(wj.index("examples/model.csv", output="other.wj", **ROLES).path, "model.wj")
    assert scores(model, logs, delta=None) == expected
    with pytest.raises(wj.FileError, match="not the model that was pickled"):
        pickle.loads(pickled)
    with pytest.raises(wj.FileError, match="replaced by another model"):
        wj.score(logs, model)


def test_a_file_that_is_overwritten_fails_every_call_that_needs_it(model, logs):
    shutil.copyfile(wj.index("examples/model.csv", output="other.wj").path, "model.wj")
    for _ in range(2):
        with pytest.raises(wj.FileError, match="changed"):
            model.score(logs[:100])


def test_a_damaged_page_is_noticed(weights):
    model = wj.index(weights, output="model.wj")
    damaged = bytearray(model.path.read_bytes())
    damaged[1000] ^= 1
    model.path.write_bytes(damaged)
    with pytest.raises(wj.DataError, match="damaged"):
        wj.Model("model.wj").score(weights, features="feature")


def test_a_column_that_finds_no_weight_is_told_once(model, logs):
    with pytest.warns(wj.JobWarning, match='"click"') as warned:
        for _ in range(3):
            model.score(logs[:200], categorical=["user", "click"])
    assert len(warned) == 1


def test_only_a_model_file_opens():
    with pytest.raises(wj.DataError, match=r"not a model file.*`wj\.index` builds one"):
        wj.Model("examples/model.csv")
    with pytest.raises(wj.FileError):
        wj.Model("absent.wj")


def test_a_few_rows_that_take_long_go_on_as_a_job():
    model = wj.index(pa.table({"feature": ["a=7^b=9"], "weight": [0.5]}), output="model.wj", cross=[("a", "b")])
    lists = [list(range(1000))] * 12
    assert scores(model, pa.table({"a": lists, "b": lists}), columns=iter(["score"])) == [0.5] * 12
