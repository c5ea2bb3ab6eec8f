"""Shows a function's keywords in `help` and in a notebook's completions, and refuses any others."""

import difflib
import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from ._errors import UsageError
from ._inputs import is_frame

Function = TypeVar("Function", bound=Callable[..., Any])


def takes(options: type) -> Callable[[Function], Function]:
    """Lists the keys of the TypedDict `options` in a function's signature, in place of its `**options`."""

    def describe(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        more = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in options.__annotations__
        ]
        vars(function)["__signature__"] = signature.replace(parameters=own + more)
        return function

    return describe


def given_keywords(options: Mapping[str, object]) -> dict[str, Any]:
    """The keywords that are not None, in a form that can be read more than once."""
    return {keyword: _reusable(value) for keyword, value in options.items() if value is not None}


def _reusable(value: object) -> object:
    if type(value) in (list, tuple) or (isinstance(value, Iterator) and not is_frame(value)):
        return [_reusable(item) for item in value]  # type: ignore[attr-defined]
    return value


def refuse_unknown(function: str, given: Iterable[str], known: Collection[str]) -> None:
    for keyword in given:
        if keyword not in known:
            similar = difflib.get_close_matches(keyword, known, n=1)
            remedy = f"did you mean `{similar[0]}`?" if similar else "its `help` lists them"
            raise UsageError(f"`{function}` has no keyword `{keyword}`; {remedy}")
