"""Messages are written for the terminal. This rewords them for the web app, which has no flags."""

import re

_PAGES = {
    "approve": "the Gates page",
    "audit": "the Audit page",
    "calibrate": "the Judges page",
    "challenge": "the Challenges page",
    "cohorts": "the Cohorts page",
    "estimate": "the Averages page",
    "forget": "the conversation's page",
    "gate": "the Gates page",
    "import": "the Add conversations page",
    "improve": "the Judges page",
    "monitor": "the Monitor page",
    "problem": "the Problems page",
    "problems": "the Problems page",
    "recheck": "the Judges page",
    "revalidate": "the Judges page",
    "review": "the Review page",
    "round": "the Rounds page",
    "run": "the Add conversations page",
    "sensitivity": "the Planted defects page",
    "token": "the Access page",
    "validate": "the Judges page",
}
# No page plants defects, so the advice says where clips come from.
NO_PLANTED_CLIPS = (
    "There are no planted clips in this workspace yet. They are copies of your calls with known defects, "
    "and show which defects a judge can hear. Ask whoever runs this server to make some, or add ready "
    "clips with their manifest on the Add conversations page."
)
_ADVICE = {
    'Make some with "secondear inject".': "Ask whoever runs this server to make some, or mix in none.",
    "add --readmit": "add them once more, and tick “Let in conversations that were forgotten earlier”",
    "add --judge MODEL --rubric outcome": "run a judge with the outcome rubric, on the Judges page",
    "State the side with --agent-channel": "State the agent's side when you add them",
    "use --agent-channel, or": "state the agent's side when you add it, or use",
    "check --agent-channel,": "check the side given with the upload,",
    " (swap them as in --role AI=caller)": "",
}
_FIELDS = {"where": "Conditions", "by": "Split by", "max-cost": "Cost limit", "n": "Number"}
_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z0-9]*(?:-[a-z0-9]+)*)(?: [A-Z][A-Z_=]+\b)?")
_COMMAND = re.compile(
    r"""(?P<verb>\b(?:[Rr]un|[Tt]ry):? )?"""
    r"""(?:(?P<quote>["`])secondear (?P<quoted>[a-z-]+)[^"`\n]*(?P=quote)"""
    rf"""|\bsecondear (?P<bare>{"|".join(_PAGES)})\b(?:(?!\.(?:\s|$))[^;\n])*)"""
)


def in_app(message: str) -> str:
    """Returns the message with each command named as its page, and each flag as its field."""
    for advice, wording in _ADVICE.items():
        message = message.replace(advice, wording)
    return _FLAG.sub(_field, _COMMAND.sub(_page, message))


def _page(command: re.Match[str]) -> str:
    name = command["quoted"] or command["bare"]
    page = _PAGES.get(name, f"the server's {name} step")
    if command["verb"]:
        return f"{'Use' if command['verb'][0].isupper() else 'use'} {page}"
    before = command.string[: command.start()].rstrip()
    return page[0].upper() + page[1:] if not before or before.endswith(".") else page


def _field(flag: re.Match[str]) -> str:
    return f"“{_FIELDS.get(flag[1]) or flag[1].replace('-', ' ').capitalize()}”"
