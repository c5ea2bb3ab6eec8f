"""A class for each kind of error that the library has, and one for its warnings."""

import sys
import warnings
from types import FrameType

from . import _native
from ._wording import keyword_of, reword


class Error(Exception):
    """Any error of weightjoin. The message names the cause and the remedy."""

    keyword: str | None = None
    """The keyword that should change, if there is one."""


class UsageError(Error, ValueError):
    """The arguments cannot work."""


class DataError(Error, ValueError):
    """An input is not what the keywords say that it is, or a stream failed."""


class GateError(Error):
    """The result does not meet `min_coverage`, or a rule of `require`."""


class RequirementError(GateError):
    """The result does not meet a rule of `require`."""


class ResourceError(Error):
    """The job needs more memory, threads or file descriptors than it may have."""


class FileError(Error, OSError):
    """A file could not be found, read or written."""


class CorruptError(Error):
    """Data that weightjoin itself wrote was lost or damaged."""


class TaskError(Error):
    """A task of the emulator failed, or weightjoin has a bug."""


class CancelledError(Error):
    """The job was closed before its end."""


class JobWarning(UserWarning):
    """Something that does not fail a job, but may spoil its result."""


def error_of(failure: _native.Failure) -> Error:
    class_name, message, flag = failure.args
    error: Error = globals()[class_name](reword(message))
    error.keyword = flag and keyword_of(flag)
    return error


def warn(message: str) -> None:
    """Gives one of the library's warnings, at the line that called this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame = frame.f_back
        level += 1
    warnings.warn(reword(message), JobWarning, stacklevel=level)
