"""Messages are written for the terminal. This rewords them for the web app, which has no flags."""

import re

# Advice that needs more than a change of names, and what the app says instead.
_REWRITTEN = {
    'Make some with "secondear inject".': "Ask whoever runs this server to make some, or mix in none.",
    "add --readmit": "add them once more, and tick “Let in conversations that were forgotten earlier”",
    "add --judge MODEL --rubric outcome": "run a judge with the outcome rubric, on the Judges page",
    '"secondear run --judge MODEL"': "a rubric under Judges",
    "State the side with --agent-channel": "State the agent's side when you add them",
    "use --agent-channel, or": "state the agent's side when you add it, or use",
    "check --agent-channel,": "check the side given with the upload,",
    " (swap them as in --role AI=caller)": "",
}
_HOW_TO_PLANT = re.compile(r'Make some with "secondear inject CALLS.*')
_WHERE_CLIPS_COME_FROM = (
    "They are copies of your calls with known defects, and show which defects a judge can hear. Ask whoever "
    "runs this server to make some, or add ready clips with their manifest on the Add conversations page."
)
_WORKSPACE_PATH = re.compile(r"^The workspace .+? holds")

# Where each command's work is done in the app.
_PLACES = {
    "approvals": "the Gates page",
    "approve": "the Gates page",
    "audit": "“Store the audit” under Judges",
    "calibrate": "“Calibrate” under Judges",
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
    "recheck": "“Run again on the rated calls” under Judges",
    "revalidate": "“Run again on the rated calls” under Judges",
    "review": "the Review page",
    "round": "the Rounds page",
    "run": "the Add conversations page",
    "sensitivity": "“Store the planted-defect results” under Judges",
    "token": "the Access page",
    "validate": "“Store the verdicts” under Judges",
}
_COMMAND = re.compile(
    r"""(?P<verb>\b(?:[Rr]un|[Tt]ry):? )?"""
    r"""(?:(?P<quote>["`])secondear (?P<quoted>[a-z-]+)[^"`\n]*(?P=quote)"""
    rf"""|\bsecondear (?P<bare>{"|".join(_PLACES)})\b(?:(?!\.(?:\s|$))[^;\n])*)"""
)

# The flags that some form has a field for, and the fields that are not named as their flags are.
_WITH_FIELD = {
    *("where", "since", "until", "by", "max-cost", "transcribe", "hours"),
    *("baseline", "candidate", "metric", "margin", "better", "reason"),
    *("rater", "raters-per-item", "size", "sample", "planted", "practice", "rubric", "dimension", "tag"),
}
_FIELD_NAMES = {"by": "Split by", "max-cost": "Cost limit", "n": "Number"}
# --public-url stays as it is: only whoever starts the server can act on that message.
_FLAG = re.compile(r"(?<![\w-])--(?!public-url)([a-z][a-z0-9]*(?:-[a-z0-9]+)*)(?: [A-Z][A-Z_=]+\b)?")
_ADVICE_START = re.compile(r"--|(Add|Give|If|Name|Or|See|To|Use) ")
_CLAUSE_START = re.compile(r"(?=; |, or )")


def in_app(message: str) -> str:
    """Names each command as its page or button, and each flag as its field.

    Advice to use a flag that no form offers is left out.
    """
    for advice, wording in _REWRITTEN.items():
        message = message.replace(advice, wording)
    message = _HOW_TO_PLANT.sub(_WHERE_CLIPS_COME_FROM, message)
    message = _WORKSPACE_PATH.sub("This workspace holds", message)
    message = _COMMAND.sub(_place, message)
    message = _without_terminal_advice(message)
    return _FLAG.sub(_field, message)


def _place(command: re.Match[str]) -> str:
    name = command["quoted"] or command["bare"]
    place = _PLACES.get(name, f"the server's {name} step")
    if command["verb"]:
        return f"Use {place}" if command["verb"][0].isupper() else f"use {place}"
    before = command.string[: command.start()].rstrip()
    starts_sentence = not before or before.endswith(".")
    return place[0].upper() + place[1:] if starts_sentence else place


def _without_terminal_advice(message: str) -> str:
    """The first clause of a message is always kept, since it says what is wrong."""
    kept = []
    for number, sentence in enumerate(re.split(r"(?<=\.) +", message)):
        first_clause, *later_clauses = _CLAUSE_START.split(sentence.removesuffix("."))
        if number > 0 and _ADVICE_START.match(first_clause) and _needs_terminal(first_clause):
            continue
        clauses = [first_clause, *(clause for clause in later_clauses if not _needs_terminal(clause))]
        full_stop = "." if sentence.endswith(".") else ""
        kept.append("".join(clauses) + full_stop)
    return " ".join(kept)


def _needs_terminal(clause: str) -> bool:
    return any(flag not in _WITH_FIELD for flag in _FLAG.findall(clause))


def _field(flag: re.Match[str]) -> str:
    name = _FIELD_NAMES.get(flag[1]) or flag[1].replace("-", " ").capitalize()
    return f"“{name}”"
