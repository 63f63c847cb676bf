"""Many very short calls in S3, so that all that shows is the driver's share of each."""

from pathlib import Path

import soundfile

from benchmarks import corpus
from benchmarks.processes import SECONDEAR, cost_of
from tests.cluster import Cluster, s3_server


def measure(times: int, folder: Path) -> None:
    (bucket := folder / "s3" / "calls").mkdir(parents=True)
    samples, rate_hz = soundfile.read(min(corpus.DATA.glob("harper-valley/calls/*.wav")))
    for number in range(count := 500 * times):
        soundfile.write(bucket / f"{number}.wav", samples[40 * number :][: 2 * rate_hz], rate_hz)
    job, words = f"{count:,} calls of 2 s in S3", ("run", "s3://calls", "--judge=none")
    with s3_server(bucket.parent) as env:
        with Cluster(env, workers=2) as cluster:
            cost = cost_of(SECONDEAR, *words, "--cluster", cluster.address, cwd=folder, env=env)
            cost.show(job, "`run --cluster`, its driver", f"{1000 * cost.cpu_s / count:.0f} ms of CPU a call")
        cost_of(SECONDEAR, *words, "--workspace=local", cwd=folder, env=env).show(job, "`run`")
