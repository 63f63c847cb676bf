import json
import shutil
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.features.run.run import SAMPLES
from secondear.runtime import cluster as cluster_module
from secondear.runtime.cluster import ClusterExecutor
from secondear.workspace import Workspace
from tests.calls import command, exchange, write
from tests.cluster import Cluster, s3_server
from tests.provider import write_chats


def results(*words):
    done = command("run", *words, "--json")
    assert done.returncode == 4, done.stderr
    return {key: value for key, value in json.loads(done.stdout).items() if key != "report"}


def test_a_cluster_reads_s3_and_gives_what_a_local_run_gives(rclone, monkeypatch):
    (bucket := Path("s3/calls").absolute()).mkdir(parents=True)
    for name in ("call-08.opus", "call-08.json", "call-11.flac", "call-11.json"):
        shutil.copy(SAMPLES / name, bucket)
    write(bucket / "march" / "a call.wav", exchange())
    write(bucket / "two.caller.wav", exchange()[:, 0])
    write(bucket / "two.agent.wav", exchange()[:, 1])
    (bucket / "broken.wav").write_text("no audio")
    (bucket / "calls.csv").write_text("file,region\na call,north\n")
    with s3_server(bucket.parent) as environment, Cluster(environment, workers=1) as cluster:
        cluster.workers.append(cluster.add_worker(threads=2))
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        remote = results("s3://calls", "--cluster", cluster.address, "--workspace=remote")
        assert remote == results("s3://calls", "--workspace=local")
        assert [one["source"] for one in remote["failed"]] == ["s3://calls/broken.wav"]
        assert len(remote["conversations"]) == 4 and all(one["judged"] for one in remote["conversations"])

        chats = secondear.run(write_chats(Path("chats.jsonl"), 2100), cluster=cluster.address)
        assert chats.summary.conversations == 2100 and not chats.failed
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        refused = command("run", "s3://calls")
        assert (
            refused.returncode == 2 and "s3://calls" in refused.stderr and "Traceback" not in refused.stderr
        )


@pytest.mark.slow
def test_a_lost_worker_loses_nothing_and_a_lost_scheduler_keeps_what_was_done(calls, monkeypatch):
    for number in range(24):
        write(calls / f"{number:02}.wav", exchange(0.3 + number / 20))
    with Cluster() as cluster:

        def run(victim, **options):
            def kill(progress):
                if progress.done == 4:
                    victim.kill()

            return secondear.run(calls, judge="none", cluster=cluster.address, on_progress=kill, **options)

        with monkeypatch.context() as patch:
            patch.setattr(ClusterExecutor, "_own_code", "another")
            with pytest.raises(InputError, match="another version"):
                secondear.run(calls, cluster=cluster.address)

        whole = run(cluster.workers[0], workspace="whole")
        assert cluster.workers[0].poll() is not None and not whole.failed
        with pytest.raises(InputError, match=r"scheduler .* was lost"):
            run(cluster.scheduler)
    kept = Workspace().require_conversations()
    finished = secondear.run(calls, judge="none")
    assert 4 <= kept == finished.reused < 24
    assert [one.scores for one in whole.conversations] == [one.scores for one in finished.conversations]


@pytest.mark.slow
def test_an_item_that_kills_workers_fails_alone(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with Cluster(workers=3) as cluster, ClusterExecutor(cluster.address) as executor:
        found = dict(executor.map(eval, ["1 + 1", "__import__('os')._exit(1)", "1 / 0", "3"]))
    assert (found["1 + 1"], found["3"], type(found["1 / 0"])) == (2, 3, ZeroDivisionError)
    assert "crashed" in str(found["__import__('os')._exit(1)"])


def test_no_scheduler_is_a_clear_error(calls, closed_address, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_S", 0.2)
    write(calls / "one.wav", exchange())
    for address in (f"tcp://{closed_address}", f"nonsense://{closed_address}", ""):
        with pytest.raises(InputError, match="--cluster"):
            secondear.run(calls, cluster=address)
