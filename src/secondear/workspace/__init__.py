"""The workspace: opening it, and selecting, exporting and forgetting what it holds."""

from secondear.workspace.workspace import PathLike, Workspace

__all__ = ["PathLike", "Workspace"]
