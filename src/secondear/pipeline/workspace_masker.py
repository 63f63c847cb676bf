"""Masking, outside a pipeline, that knows the number words of a workspace's languages."""

from collections.abc import Sequence

from secondear.formats.pattern_files import read_languages
from secondear.text.masking import Masker, masker_for
from secondear.workspace import Workspace


def workspace_masker(space: Workspace, patterns: Sequence[str]) -> Masker | None:
    languages = read_languages(space.folder / "languages")
    digits = {word: digit for language in languages for word, digit in language.digits.items()}
    return masker_for(patterns, digits)


def full_masker(space: Workspace) -> Masker:
    """Masks every ready-made pattern, and those in the settings."""
    masker = workspace_masker(space, ["all", *space.settings.mask])
    assert masker is not None
    return masker
