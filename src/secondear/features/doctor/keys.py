"""Checks of the keys in the environment. Only their names are ever shown."""

import os
from collections.abc import Iterable, Iterator

from secondear.features.doctor.findings import Checkup
from secondear.formats.vendors.registry import APIS, WEBHOOKS
from secondear.llm.connect import KEYS
from secondear.llm.models import ModelName
from secondear.records.errors import InputError
from secondear.records.token import SHORTEST_SAFE_SECRET


def checks(live_judge: str | None) -> Iterator[Checkup]:
    yield _listed("model keys", (name for names in KEYS.values() for name in names), "a model as a judge")
    yield _listed("platform keys", (name for api in APIS.values() for name in api.keys), "importing calls")
    yield _listed("webhook secrets", (hook.secret_name for hook in WEBHOOKS.values()), "signed webhooks")
    for vendor, api in APIS.items():
        missing = [name for name in api.keys if not _value(name)]
        if 0 < len(missing) < len(api.keys):
            yield Checkup("platform keys", "warning", f"To import from {vendor}, set {missing[0]} too.")
    if (file := _value("GOOGLE_APPLICATION_CREDENTIALS")) and not os.path.isfile(file):  # noqa: PTH113
        yield Checkup("model keys", "warning", "GOOGLE_APPLICATION_CREDENTIALS does not name a file.")
    if 0 < len(_value("SECONDEAR_TOKEN")) < SHORTEST_SAFE_SECRET:
        advice = f"use {SHORTEST_SAFE_SECRET} random characters or more"
        yield Checkup("admin token", "warning", f"SECONDEAR_TOKEN is short enough to guess; {advice}.")
    if live_judge:
        yield _live_judge(live_judge)


def _value(name: str) -> str:
    return os.environ.get(name, "").strip()


def _listed(title: str, names: Iterable[str], purpose: str) -> Checkup:
    if present := [name for name in dict.fromkeys(names) if _value(name)]:
        return Checkup(title, "ok", f"These are set, and were not tried: {', '.join(present)}.")
    return Checkup(title, "unused", f"None is set. They are needed only for {purpose}.")


def _live_judge(name: str) -> Checkup:
    try:
        model = ModelName.parse(name, "[monitor] judge", "")
    except InputError as error:
        return Checkup("live judge", "problem", str(error))
    if not any(map(_value, KEYS[model.provider])):
        return Checkup(
            "live judge", "problem", f"{name} needs a key. Set {' or '.join(KEYS[model.provider])}."
        )
    return Checkup("live judge", "ok", f"{name} has a key, and would be asked at {model.host}.")
