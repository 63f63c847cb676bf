"""The workspace's rules, as forms change them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from secondear.features.judges.files import text_of, text_without, unchanged, update
from secondear.formats.rubric_editing import write_rubric
from secondear.formats.rule_file import read_rules, rules_from
from secondear.records.errors import NotFound
from secondear.records.rules import Rule
from secondear.workspace import Workspace

READY_MADE = {
    "recording_notice": "The agent says that the call is recorded",
    "identity_before_details": "The agent checks who is calling before it gives account details",
    "read_back_numbers": "The agent reads long numbers back",
    "no_card_numbers": "Nobody says a card number",
}


def rules_path(space: Workspace) -> Path:
    return Path(space.settings.rules or space.folder / "rubrics" / "rules.toml")


def saved_rules(space: Workspace) -> tuple[list[str], list[Rule]]:
    """Returns the ready-made rules that are ticked, and the others."""
    path = rules_path(space)
    if not path.is_file():
        return [], []
    rules = read_rules(path).rules
    ticked = _ticked(tomlkit.parse(text_of(path)).unwrap())
    return ticked, list(rules[len(ticked) :])


def tick_rules(space: Workspace, version: str, names: Sequence[str]) -> None:
    with unchanged(space, rules_path(space), version) as document:
        update(document, {"use": list(names)})
        _write(space, tomlkit.dumps(document))


def save_rule(space: Workspace, version: str, keys: Mapping[str, Any], was: str | None) -> None:
    [rule] = rules_from([keys]).rules
    values = rule.model_dump(mode="json", exclude_defaults=True)
    if rule.use:
        values["role"] = rule.role  # its default depends on the ready-made rule
    with unchanged(space, rules_path(space), version) as document:
        if was:
            table = document["rules"][_index(document, was)]
            update(table, dict.fromkeys(table) | values)
        else:
            document.setdefault("rules", tomlkit.aot())
            document["rules"].append(values)
        _write(space, tomlkit.dumps(document))


def delete_rule(space: Workspace, version: str, name: str) -> None:
    with unchanged(space, rules_path(space), version) as document:
        _write(space, text_without(document, "rules", _index(document, name)))


def _ticked(document: Mapping[str, Any]) -> list[str]:
    names = document.get("use", [])
    return [names] if isinstance(names, str) else list(names)


def _index(document: Any, name: str) -> int:
    names = [table.get("name", table.get("use")) for table in document.get("rules", [])]
    if name not in names:
        raise NotFound(f'There is no rule "{name}". Reload the page.')
    return names.index(name)


def _write(space: Workspace, text: str) -> None:
    document = tomlkit.parse(text).unwrap()
    rules_from([*({"use": name} for name in _ticked(document)), *document.get("rules", [])])
    write_rubric(rules_path(space), text)
