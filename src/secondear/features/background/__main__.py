"""The process that the server starts for a job. Its arguments: the workspace, the server's id and its URL."""

import os
import sys

from secondear.features.background.runner import run_next
from secondear.records.settings import Server
from secondear.workspace import Workspace

if __name__ == "__main__":
    folder, parent, public_url = sys.argv[1:]
    space = Workspace(folder)
    space.settings = space.settings.model_copy(update={"server": Server(public_url=public_url)})
    run_next(space, goes_on=lambda: os.getppid() == int(parent))
