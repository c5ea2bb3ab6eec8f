"""Rewords the library's messages for Python. The library spells options as flags, and commands as a shell does."""

import json
import re
import shlex

from ._options import ALL_KEYWORDS

_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
_CHOICE = (
    r"(?:tsv|csv|parquet|direct|emulator|batched|secondary-sort|salted|indexed|liblinear|libsvm|paddle[a-z-]*|change)"
)
_LIST = r"\w+(?:,\w+)+"
_VALUE = rf"{_QUOTED}|'[^'\n]*'|(?:{_LIST}|{_NUMBER}[KMGT]?|{_CHOICE})(?![\w-])"
_PHRASES = {
    "repeat the flag": "give a list",
    "the two flags": "the two keywords",
    "these flags": "these keywords",
    "your flags": "your keywords",
    "such as site,device": 'such as [("site", "device")]',
}
# The first branch steps over users' own text, which the library always quotes.
_PARTS = re.compile(
    rf"{_QUOTED}"
    rf"|(?<![\w/.=-])--(?P<flag>[a-z][a-z-]*)(?: \(-n\))?(?:[ =](?P<value>{_VALUE}))?"
    r"|`local-runner (?P<command>[a-z]+)`"
    rf"|(?P<phrase>{'|'.join(_PHRASES)})"
)
_SUGGESTED_COMMAND = re.compile(r"^(command +)(local-runner score.*)$", re.MULTILINE)


def keyword_of(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def reword(message: str) -> str:
    """Spells flags as keywords, and commands as functions.

    >>> print(reword('--memory 8M is too small for "--memory"; raise it, or lower --threads'))
    `memory="8M"` is too small for "--memory"; raise it, or lower `threads`
    """
    return _PARTS.sub(_reword_part, message)


def _reword_part(part: re.Match[str]) -> str:
    if part["phrase"]:
        return _PHRASES[part["phrase"]]
    if part["command"]:
        return f"`wj.{part['command']}`"
    keyword = keyword_of(part["flag"] or "")
    if keyword not in ALL_KEYWORDS:
        return part[0]
    value = part["value"]
    if value is None:
        return f"`{keyword}`"
    is_literal = value[0] in "\"'" or re.fullmatch(_NUMBER, value)
    return f"`{keyword}={value if is_literal else json.dumps(value)}`"


def reword_check(report: str) -> str:
    """As `reword`, for the report of `check`, which may suggest a whole command."""
    return reword(_SUGGESTED_COMMAND.sub(lambda line: line[1] + _as_call(line[2]), report))


def _as_call(command: str) -> str:
    values: dict[str, list[str]] = {}
    words = iter(shlex.split(command)[2:])
    for word in words:
        flag, has_value, value = word.partition("=")
        values.setdefault(keyword_of(flag), []).append(value if has_value else next(words))
    values.pop("weights", None)
    keywords = [
        f"{keyword}={json.dumps(given[0] if len(given) == 1 else given, ensure_ascii=False)}"
        for keyword, given in values.items()
    ]
    return f"wj.score({', '.join(['instances', 'weights', *keywords])})"
