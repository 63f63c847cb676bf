"""Messages are written for the terminal. This rewords them for the web app, which has no flags.

`in_app` suits any page. `on_judge_pages` and `without_flags` are for pages that have their own buttons and
fields for a command, so that naming the page would not help.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from secondear.records.errors import InputError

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
_NO_PLANTED_CLIPS = (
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
_JUDGE_BUTTONS = {
    "validate": "Store the verdicts",
    "revalidate": "Run again on the rated calls",
    "recheck": "Run again on the rated calls",
    "calibrate": "Calibrate",
    "audit": "Store the audit",
    "sensitivity": "Store the planted-defect results",
    "run": "Run on the stored calls",
}
_QUOTED_COMMAND = re.compile(r'(Run |run |Use )?"secondear ([a-z-]+)[^"]*"')
_TERMINAL_ONLY = re.compile(r'(?<![\w-])--[a-z]|"secondear [a-z]')
_FLAG_ADVICE = re.compile(r"(If the agent does not cause that, add --|--topic-model ).*")
_COMMAND_CLAUSE = re.compile(r'[;.] [^;.]*"secondear [^"]*"[^.]*')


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


def on_judge_pages(message: str) -> str:
    """Names the button for each command, and drops the clauses that only a terminal can follow."""
    if not _TERMINAL_ONLY.search(message):
        return message
    if message.startswith("There are no planted clips here"):
        return _NO_PLANTED_CLIPS
    message = re.sub(r"^The workspace .+? holds", "This workspace holds", message)
    kept = []
    for sentence in re.split(r"(?<=\.) +", _QUOTED_COMMAND.sub(_button, message)):
        clauses = [part for part in re.split(r"; |, (?=or )", sentence) if not _TERMINAL_ONLY.search(part)]
        if clauses and not clauses[0].startswith("or "):
            kept.append("; ".join(clauses).rstrip(".") + ".")
    return " ".join(kept) or re.sub(r"--([a-z-]+)", _flag_as_words, message)


def _button(command: re.Match[str]) -> str:
    verb, name = command.groups()
    if name in _JUDGE_BUTTONS:
        choose = "" if not verb else "choose " if verb.islower() else "Choose "
        return f"{choose}“{_JUDGE_BUTTONS[name]}” under Judges"
    return f"{verb or ''}{_PAGES[name]}" if name in ("round", "import") else command[0]


@contextmanager
def errors_on_judge_pages() -> Iterator[None]:
    """Rewords any InputError that is raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(on_judge_pages(str(error))) from error


def without_flags(message: object) -> str:
    """Drops advice to run a command, and writes each flag as plain words, as a form's fields are named."""
    words = _COMMAND_CLAUSE.sub("", _FLAG_ADVICE.sub("", str(message)))
    return re.sub(r"(?<![\w-])--([a-z][a-z-]+)", _flag_as_words, words).strip()


def _flag_as_words(flag: re.Match[str]) -> str:
    return flag[1].replace("-", " ")
