import errno
import sys
import threading
from pathlib import Path

import pytest
import typer
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from secondear.cli.crashes import run_guarded
from secondear.workspace import Workspace

SAID = "my card is 4111"


@pytest.fixture
def exit_code(monkeypatch):
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)

    def run(error):
        app = typer.Typer()

        @app.command()
        def fail():
            raise error

        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            for name in ("stdout", "stderr"):  # typer replaces them when a pipe breaks
                patch.setattr(sys, name, getattr(sys, name))
            run_guarded(lambda: app([]))
        return stop.value.code

    return run


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (typer.Exit(1), 1),
        (KeyError(SAID), 70),
        (BaseException(SAID), 70),
        (SystemExit(SAID), 70),
        (SystemExit(1), 70),
        (typer.Abort(), 130),
        (BrokenPipeError(errno.EPIPE, "Broken pipe"), 141),
        (PermissionError(errno.EACCES, "Permission denied", "page.html"), 2),
    ],
)
def test_only_a_hold_exits_1_and_a_crash_quotes_nobody(exit_code, capsys, error, code):
    assert exit_code(error) == code
    printed = capsys.readouterr().err
    assert SAID not in printed and "Traceback" not in printed
    assert (Path(__file__).name in printed) == (code == 70)


def test_the_details_of_a_crash_can_be_asked_for(exit_code, capsys, monkeypatch):
    monkeypatch.setenv("SECONDEAR_DEBUG", "1")
    assert exit_code(KeyError(SAID)) == 70
    assert SAID in capsys.readouterr().err


def test_a_database_error_holds_no_parameters(either_database):
    with pytest.raises(IntegrityError) as caught, Workspace().database.writing() as db:
        for _ in range(2):
            db.execute(text("INSERT INTO streams VALUES ('name', :said)"), {"said": SAID})
    assert SAID not in str(caught.value)
