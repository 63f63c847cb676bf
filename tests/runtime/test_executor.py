import multiprocessing
import os

import pytest

from secondear.runtime.processes import ProcessExecutor


def test_a_crash_or_an_error_fails_only_its_own_item():
    def work(number):
        return os._exit(1) if number == 3 else 12 // number

    with ProcessExecutor(2) as executor:
        results = dict(executor.map(work, range(8)))
    assert isinstance(results.pop(0), ZeroDivisionError)
    assert "crashed" in str(results.pop(3))
    assert results == {1: 12, 2: 6, 4: 3, 5: 2, 6: 2, 7: 1}


def test_workers_serve_the_next_job_unless_the_environment_has_changed(monkeypatch):
    def ask():
        with ProcessExecutor(1) as executor:
            return dict(executor.map(lambda name: (os.getpid(), os.getenv(name)), ["KEY"]))["KEY"]

    first = ask()
    assert ask() == first
    monkeypatch.setenv("KEY", "new")
    assert ask()[1] == "new"


@pytest.mark.slow
def test_spare_workers_do_not_hold_up_the_exit_of_a_multiprocessing_child():
    script = (
        "from secondear.runtime.processes import ProcessExecutor\n"
        "with ProcessExecutor(1) as executor: list(executor.map(abs, [1]))"
    )
    child = multiprocessing.get_context("spawn").Process(target=exec, args=(script, {}))
    child.start()
    child.join(15)  # idle workers would stay for 20 s
    child.kill()
    assert child.exitcode == 0
