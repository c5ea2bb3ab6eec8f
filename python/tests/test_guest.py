"""Whatever happens to a job, the interpreter goes on, and no file is left."""

import gc
import itertools
import os
import pty
import signal
import subprocess
import sys
import textwrap
import threading

import oracle
import pyarrow as pa
import pytest
import weightjoin as wj
from jupyter_client.manager import run_kernel
from oracle import ROLES

# A test that hangs fails after this many seconds. None is timed.
PATIENCE = 900
PRELUDE = """
import itertools, os, time
import pyarrow as pa
import weightjoin as wj
BATCH = pa.record_batch({"site": ["news"] * 20_000})
def stream(batches):
    return pa.RecordBatchReader.from_batches(BATCH.schema, batches)
def slowly(count):
    for _ in range(count):
        time.sleep(0.1)
        yield BATCH
"""


def python(code, **options):
    return subprocess.Popen([sys.executable, "-c", PRELUDE + textwrap.dedent(code)], text=True, **options)


def output_of(code):
    with python(code, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            output = process.communicate(timeout=PATIENCE)[0]
        finally:
            process.kill()
    assert process.returncode == 0, output
    return output


@pytest.mark.parametrize(
    "call",
    [
        'wj.score(stream(endless()), "examples/model.csv", categorical="site", output="out", temp_dir=".")',
        'wj.score(stream(stuck()), "examples/model.csv", categorical="site", output="out", temp_dir=".")',
        'wj.count(stream(endless()), categorical="site", output="out", temp_dir=".")',
        'wj.Model("examples/model.wj").score(stream(endless()))',
    ],
)
def test_ctrl_c_stops_a_job_that_would_never_end(call):
    wj.index("examples/model.csv", output="examples/model.wj", categorical="site")
    code = f"""
        def endless():
            yield from [BATCH] * 5
            print("running", flush=True)
            yield from itertools.repeat(BATCH)
        def stuck():
            yield BATCH
            print("running", flush=True)
            time.sleep(3600)
        try:
            {call}
        except KeyboardInterrupt:
            print(os.listdir())
    """
    with python(
        code, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=PATIENCE)[0] == "['examples']\n"
        finally:
            process.kill()
    assert process.returncode == 0


def test_other_threads_run_while_a_job_waits(weights):
    os.mkfifo("pipe")

    def write():
        with open("pipe", "w") as pipe:
            pipe.write("L1 1 0 price:1\n")

    threading.Timer(0.1, write).start()
    assert wj.score("pipe", weights)["id"].to_pylist() == ["L1"]


@pytest.mark.parametrize("side", ["instances", "weights"])
def test_a_stream_that_raises_fails_the_job_with_its_cause(side, logs, weights):
    sides = {"instances": logs, "weights": weights}
    table = sides[side]

    def halfway():
        yield from table.to_batches(1000)[:3]
        raise ZeroDivisionError("lost")

    sides[side] = pa.RecordBatchReader.from_batches(table.schema, halfway())
    with pytest.raises(wj.DataError, match=f"<{side}> failed before its end: ZeroDivisionError: lost") as raised:
        wj.score(**sides, **ROLES, output="out", temp_dir=".")
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert os.listdir() == ["examples"]


def test_a_stream_whose_columns_change_is_refused(logs, weights):
    batches = [logs.to_batches()[0], logs.select(logs.column_names[::-1]).to_batches()[0]]
    with pytest.raises(wj.DataError, match="schema"):
        wj.score(pa.RecordBatchReader.from_batches(logs.schema, batches), weights, **ROLES)


def test_a_panic_is_an_error(weights, capfd):
    keys_past_the_end = pa.DictionaryArray.from_arrays(pa.array([0, 7]), pa.array(["news"]), safe=False)
    model = wj.index(weights, output="model.wj", categorical="site")
    for score in (model.score, lambda frame: wj.score(frame, model)):
        with pytest.raises(wj.DataError, match="not valid Arrow data"):
            score(pa.table({"site": keys_past_the_end}))
    assert capfd.readouterr().err == ""


def test_a_result_that_is_dropped_stops_its_job(logs, weights):
    is_released = threading.Event()

    def endless():
        try:
            yield from itertools.cycle(logs.to_batches())
        finally:
            is_released.set()

    batches = wj.score(pa.RecordBatchReader.from_batches(logs.schema, endless()), weights, **ROLES, batches=True)
    assert next(batches)["score"].to_pylist()[:100] == oracle.scores(logs[:100], weights)
    del batches
    gc.collect()
    assert is_released.wait(PATIENCE)


def test_a_closed_result_never_looks_whole(logs, weights):
    batches = wj.score(logs, weights, **ROLES, batches=True)
    batches.close()
    with pytest.raises(wj.CancelledError):
        batches.read_all()


def test_the_interpreter_ends_with_a_result_unread():
    code = """
        import pandas
        frame = pandas.DataFrame({"price": [1.5] * 2_000_000})
        first = wj.score(stream(itertools.repeat(BATCH)), "examples/model.csv", categorical="site", batches=True)
        slow = wj.score(stream(slowly(1000)), "examples/model.csv", categorical="site", batches=True)
        def napping():
            while True:
                time.sleep(0.002)
                yield BATCH[:0]
        idle = wj.score(stream(napping()), "examples/model.csv", categorical="site", batches=True)
        second = wj.score(frame, "examples/model.csv", numeric="price", batches=True)
        del frame
        print("done")
    """
    assert output_of(code) == "done\n"


def test_a_stream_of_ten_times_the_memory_is_scored_within_it():
    code = """
        import pyarrow.compute as pc
        ROWS, COUNT = 20_000, 700
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10
        numbers = pa.array(range(ROWS))
        def names(part):
            return pc.binary_join_element_wise(f"a-long-name-{part}", numbers.cast(pa.string()), "-")
        def weights():
            for part in range(0, COUNT, 5):
                yield pa.record_batch({"feature": names(part), "weight": numbers.cast(pa.float64())})
        instances = stream(pa.record_batch({"site": names(part)}) for part in range(COUNT))
        assert names(100).nbytes * COUNT > 10 * (32 << 20)
        weights = pa.RecordBatchReader.from_batches(next(weights()).schema, weights())
        list(stream(pa.record_batch({"site": names(part)}) for part in range(5)))
        before = peak()
        batches = wj.score(instances, weights, features="site", columns="score", memory="32M", batches=True)
        print(int(sum(pc.sum(batch["score"]).as_py() for batch in batches)), peak() - before)
    """
    total, grown = map(int, output_of(code).split())
    assert total == 140 * sum(range(20_000))
    assert grown < 32 << 20


def test_a_dictionary_is_written_out_within_the_memory():
    code = """
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10
        entries = pa.array([*map(str, range(100)), "x" * 40_000])
        table = pa.table({"site": pa.DictionaryArray.from_arrays(pa.array([100] * 4096), entries)})
        weights = pa.table({"feature": entries[100:], "weight": [0.5]})
        model = wj.index(weights, output="m.wj", features="site", memory="24M")
        before = peak()
        print(int(sum(model.score(table)["score"].to_pylist())), peak() - before)
    """
    total, grown = map(int, output_of(code).split())
    assert total == 2048
    assert grown < 24 << 20


def test_importing_needs_only_pyarrow():
    code = """
        import sys
        print([name for name in ("pandas", "polars", "sklearn", "pyspark", "duckdb", "IPython") if name in sys.modules])
    """
    script = "import weightjoin\n" + textwrap.dedent(code)
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


LONG_JOB = 'wj.score(stream(slowly(15)), "examples/model.csv", categorical="site")'


def test_a_long_job_shows_progress_only_on_a_terminal():
    assert output_of(LONG_JOB) == ""
    reading, writing = pty.openpty()
    with python(LONG_JOB, stderr=writing) as process:
        assert process.wait(PATIENCE) == 0
    shown = os.read(reading, 1 << 16)
    assert b"\rscoring " in shown
    assert shown.endswith(b"\r\x1b[K")


def test_a_notebook_shows_progress_and_the_report():
    pages = []

    def keep_page(message):
        pages.append(message["content"].get("data", {}).get("text/html", ""))

    code = f'{PRELUDE}\n{LONG_JOB}\nwj.evaluate("examples/instances.txt", "examples/weights.txt")'
    with run_kernel(startup_timeout=PATIENCE) as kernel:
        reply = kernel.execute_interactive(code, output_hook=keep_page, timeout=PATIENCE)
    assert reply["content"]["status"] == "ok"
    assert any(page.startswith("<progress") for page in pages)
    assert any(page.startswith("<iframe") and "AUC" in page for page in pages)
