"""Keeping a draft check among the workspace's rules or rubrics."""

import tomllib

from secondear.features.judges.files import version_of
from secondear.features.judges.rubrics import create_rubric
from secondear.features.judges.rules import rules_path, save_rule, saved_rules
from secondear.features.problem_drafts.downloads import unsaved_check
from secondear.records.errors import InputError
from secondear.workspace import Workspace


def save_check(space: Workspace, id: str, question: bool, shown: str) -> str | None:
    """Saves the draft if it is still the one that was shown. Returns the rubric's name, for a question."""
    draft = unsaved_check(space, id, question)
    if draft.text.split() != shown.split():  # a browser changes the line endings
        raise InputError("The problem has changed since this draft was shown. Reload the page.")
    document = tomllib.loads(draft.text)
    if draft.kind == "question":
        create_rubric(space, document["name"], document["sees"], document["dimensions"][0])
        return str(document["name"])
    (keys,) = document["rules"]
    earlier = next((rule for rule in saved_rules(space)[1] if rule.name == keys["name"]), None)
    if not earlier:
        save_rule(space, version_of(rules_path(space)), keys, None)
    elif earlier.must_never_say != keys["must_never_say"]:
        raise InputError(f"Another rule is saved as {earlier.name}. Rename or delete it under Judges first.")
    return None
