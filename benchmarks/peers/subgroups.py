"""pysubgroup's fastest search, DFS on bit sets, to depth 2."""

import sys

import pandas
import pysubgroup as ps

frame = pandas.read_csv(sys.argv[1], dtype="category")
frame["failed"] = frame["failed"] == "1.0"
space, target = ps.create_selectors(frame, ignore=["failed"]), ps.BinaryTarget("failed", True)
ps.DFS(ps.BitSetRepresentation).execute(
    ps.SubgroupDiscoveryTask(frame, target, space, ps.StandardQF(0.5), depth=2)
)
