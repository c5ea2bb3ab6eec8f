"""Shows the progress of a long job, in a notebook or on a terminal, and removes it at the end."""

import html
import sys
import time
from typing import Any

_FIRST_DELAY = 1.0
_INTERVAL = 0.2
_BAR_WIDTH = 30


class _Terminal:
    def show(self, phase: str, share: float | None, seconds: float) -> None:
        bar = "" if share is None else f"[{'#' * int(share * _BAR_WIDTH):<{_BAR_WIDTH}}] {share:4.0%} "
        print(f"\r{phase:<20} {bar}{seconds:.0f} s\x1b[K", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class _Notebook:
    def __init__(self) -> None:
        self._handle: Any = sys.modules["IPython.display"].DisplayHandle()
        self._handle.display({"text/plain": ""}, raw=True)

    def show(self, phase: str, share: float | None, seconds: float) -> None:
        value = "" if share is None else f' value="{share:.3f}"'
        text = f"{phase}, {seconds:.0f} s"
        self._handle.update(
            {"text/plain": text, "text/html": f"<progress{value}></progress> {html.escape(text)}"}, raw=True
        )

    def clear(self) -> None:
        self._handle.update({"text/plain": "", "text/html": ""}, raw=True)


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    """With `is_wanted` as None, it shows itself wherever somebody is watching."""

    def __init__(self, is_wanted: bool | None) -> None:
        if is_wanted is None:
            is_wanted = _is_in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
        self._is_wanted = is_wanted
        self._started = time.monotonic()
        self._next_at = self._started + _FIRST_DELAY
        self._display: _Terminal | _Notebook | None = None

    def is_due(self) -> bool:
        return self._is_wanted and time.monotonic() >= self._next_at

    def show(self, phase: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        self._next_at = now + _INTERVAL
        self._display = self._display or (_Notebook() if _is_in_notebook() else _Terminal())
        self._display.show(phase or "starting", min(done / total, 1.0) if total else None, now - self._started)

    def clear(self) -> None:
        if self._display:
            self._display.clear()
            self._display = None
