"""How a command ends when it goes wrong. CI reads exit code 1 as a hold, so nothing else may end with it."""

import errno
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress

import typer

from secondear.cli.output import EXIT_BAD_INPUT, EXIT_INTERRUPTED, fail
from secondear.records.errors import InputError

EXIT_CRASHED = 70  # EX_SOFTWARE in sysexits.h
EXIT_OUTPUT_CLOSED = 141  # as a shell reports SIGPIPE
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def run_guarded(command: Callable[[], object]) -> None:
    threading.excepthook = lambda crash: _report(crash.exc_value)
    if not sys.warnoptions and not os.environ.get("SECONDEAR_DEBUG"):
        warnings.simplefilter("ignore")  # they are for programmers; what a user must know is a note
    try:
        _run(command)
    except SystemExit as stop:
        sys.exit(_exit_code(stop))
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except BaseException as error:  # a panic in a Rust library is no Exception
        _report(error)
        sys.exit(EXIT_CRASHED)


def _run(command: Callable[[], object]) -> None:
    """Runs the command, and explains the errors that the user can mend."""
    try:
        command()
        return
    except InputError as error:
        fail(str(error))
    except OSError as error:
        if error.errno in _DISK_FULL:
            fail(f"{error}. Free some disk space and run it again: all that was finished is kept.")
        elif error.filename:
            fail(f"{error.filename}: {error.strerror}. Check the path and its permissions.")
        else:
            raise
    sys.exit(EXIT_BAD_INPUT)


def _exit_code(stop: SystemExit) -> int:
    """Keeps a code of 1 only if a command chose it. Libraries use that code for any mishap."""
    cause = stop.__context__
    if stop.code is None:
        return 0
    if isinstance(stop.code, int) and (stop.code != 1 or isinstance(cause, typer.Exit)):
        return stop.code
    if isinstance(cause, typer.Abort):  # Ctrl-C or Ctrl-D at a question
        return EXIT_INTERRUPTED
    if isinstance(cause, BrokenPipeError):
        return EXIT_OUTPUT_CLOSED
    _report(stop)
    return EXIT_CRASHED


def _report(error: BaseException | None) -> None:
    """Prints the error's type and places. Its message is left out, since it can quote a conversation."""
    if error is None:
        return
    with suppress(OSError):  # stderr itself may be what failed
        if os.environ.get("SECONDEAR_DEBUG"):
            traceback.print_exception(error)
            return
        print(
            f"Error: secondear stopped on an unexpected {type(error).__name__}. All that was finished is "
            "kept. Please report it, with the places below. Set SECONDEAR_DEBUG=1 to see the details, which "
            "can quote your conversations.",
            file=sys.stderr,
        )
        for frame in traceback.extract_tb(error.__traceback__):
            print(f"  {frame.filename}:{frame.lineno} in {frame.name}", file=sys.stderr)
