"""The functions have the commands' flags, and speak of them as keywords."""

import inspect
import pickle
import re

import pyarrow as pa
import pytest
import weightjoin as wj

COMMANDS = ["score", "evaluate", "explain", "count", "pool", "top", "index", "dump", "check"]
INSTANCES, WEIGHTS = "examples/instances.txt", "examples/weights.txt"


def test_every_command_has_a_function(runner):
    listed = re.findall(r"^  ([a-z]+)  ", runner("--help").split("Commands:")[1].split("\n\n")[0], re.MULTILINE)
    assert set(listed) - {"stream", "help"} == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_has_a_keyword(command, runner):
    flags = set(re.findall(r"^ +(?:-\w, )?--([a-z-]+)(?: <|$)", runner(command, "--help-all"), re.MULTILINE))
    keywords = {flag.replace("-", "_") for flag in flags} - {"help", "help_all", "version"}
    if command == "dump":
        keywords = keywords - {"weights"} | {"model"}
    assert {"memory", "temp_dir"} <= keywords
    assert keywords - set(inspect.signature(getattr(wj, command)).parameters) == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_keyword_is_read(command):
    function = getattr(wj, command)
    valid = {"instances": INSTANCES, "weights": WEIGHTS, "input": INSTANCES, "model": "model.wj", "output": "out"}
    parameters = inspect.signature(function).parameters
    for keyword in parameters.keys() - {"batches", "model"}:
        arguments = {name: value for name, value in valid.items() if name in parameters}
        with pytest.raises(wj.UsageError, match=f"^`{keyword}` takes"):
            function(**{**arguments, keyword: object()})


def test_an_unknown_keyword_gets_a_suggestion():
    with pytest.raises(wj.UsageError, match="no keyword `categoricals`; did you mean `categorical`"):
        wj.score(INSTANCES, WEIGHTS, categoricals=["site"])


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"memory": "1M"}, wj.UsageError, '`memory="1M"` is too small'),
        ({"memory": "lots"}, wj.UsageError, '`memory` cannot be "lots"'),
        ({"bias": 1, "bias_feature": "b"}, wj.UsageError, "`bias` and `bias_feature` both"),
        ({"bias": True}, wj.UsageError, "`bias` takes a number, not True"),
        ({"threads": -1}, wj.UsageError, "`threads` takes a whole number"),
        ({"columns": ["odds"]}, wj.UsageError, '`columns` takes one of "id"'),
        ({"header": True}, wj.UsageError, "`header` describes files; add `output`"),
        ({"group_by": "slot:1"}, wj.UsageError, "`group_by` needs `evaluate`"),
        ({"min_coverage": 0.99}, wj.GateError, "below `min_coverage=0.99`"),
        ({"evaluate": True, "require": "auc>2"}, wj.RequirementError, "auc>2"),
        ({"delta": []}, wj.UsageError, "`delta` is an empty list; if there may be no deltas, add `allow_no_deltas`"),
        ({"delta": "absent"}, wj.FileError, "add `allow_no_deltas`"),
        ({"bias_feature": "--memory"}, wj.DataError, 'the bias feature "--memory" has no weight; check `bias_feature`'),
        ({"output": "examples"}, wj.FileError, "already exists"),
        ({"output": "out", "batches": True}, wj.UsageError, "cannot go together"),
    ],
)
def test_errors_have_a_class_and_name_keywords(keywords, kind, words):
    with pytest.raises(kind) as raised:
        wj.score(INSTANCES, WEIGHTS, **keywords)
    assert isinstance(raised.value, wj.Error)
    assert words in str(raised.value)
    assert not re.search(r'(?<!")--[a-z]', str(raised.value))
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy), copy.keyword) == (kind, str(raised.value), raised.value.keyword)


def test_a_frame_with_no_roles_is_sent_to_check():
    with pytest.raises(wj.Error, match=r"with `categorical`, .* `wj.check` lists the columns"):
        wj.score(pa.table({"site": ["news"]}), WEIGHTS)


def test_values_may_be_spelled_as_python_would():
    roles = {"cross": [("site", "device")], "categorical": ("tags",), "list_column": {"tags": "|"}}
    scored = wj.score(
        "examples/logs.csv", "examples/model.csv", **roles, memory=64 << 20, weight_header=True, bias=None
    )
    assert scored["score"].to_pylist() == [0.75, 0, 0.5, -0.75, 0]
    assert wj.score(INSTANCES, WEIGHTS, slots=[1], columns="score")["score"][0].as_py() == 0.5


def test_an_output_that_is_named_for_another_format_gets_a_warning():
    with pytest.warns(wj.JobWarning, match="gets TSV whatever its name; add `output_format`"):
        wj.score(INSTANCES, WEIGHTS, output="scores.parquet")
