import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from secondear.cli import app
from secondear.features.run.run import SAMPLES
from secondear.records.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = ["first-calls", "platforms", "what-was-said", "trusting-a-judge", "releasing", "team"]
EVIDENCE_ID = r"\bg[0-9a-f]{15}\b"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_python_example_runs(capsys):
    shutil.copytree(SAMPLES, "calls", ignore=shutil.ignore_patterns("call-0[1-9].*"))
    exec(blocks("workspace.md", "python")[0], {})
    assert capsys.readouterr().out.count("audio_clarity") == 3
    assert Path("report.html").exists()


def test_the_example_of_settings_is_valid():
    assert Settings(**tomllib.loads(blocks("settings.md", "toml")[0])) != Settings()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w-]", "", one.lower().replace(" ", "-")) for one in headings]


def test_the_gate_examples_run():
    assert len(Settings(**tomllib.loads(blocks("gate.md", "toml")[0])).gate.rules) == 3
    rows = (f"{agent},{task},1" for agent in ("old", "new") for task in range(200))
    Path("runs.csv").write_text("\n".join(["agent,task,reward", *rows]))
    exec(blocks("gate.md", "python")[0], names := {})
    names["test_the_candidate_may_ship"]()


def shows(shown, printed):
    """Whether these are the printed lines, whole and in order. "..." skips lines, or the end of one."""

    def lines(text):  # a column's width depends on rows that a guide leaves out
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    def pattern(line):
        if line == "...":
            return r"(?:.*\n)*"
        return re.escape(line.removesuffix("...")) + (r".+\n" if line.endswith("...") else r"\n")

    return bool(re.fullmatch("".join(map(pattern, lines(shown))), "\n".join([*lines(printed), ""])))


def test_a_guide_must_show_whole_lines_in_order_and_mark_what_it_leaves_out():
    printed = "Hold: v2.\nIt is   worse.\n\nId: 7\n"
    assert shows("Hold: v2.\n...\nId: ...", printed) and shows("...\nIt is worse.\n...", printed)
    for shown in ("Hold\n...", "Hold: v2.\nId: 7", "...\nId: 7\n...\nHold: v2.\n...", "Hold: v2."):
        assert not shows(shown, printed)


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_commands_print_what_it_shows(guide):
    shutil.copytree(ROOT / "docs/guides/samples", "samples")
    page = f"guides/{guide}.md"
    steps = re.split(r"^\$ secondear ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]
    assert steps
    evidence = ""
    for step in steps:
        line, _, shown = step.partition("\n")
        done = CliRunner().invoke(
            app, shlex.split(re.sub(EVIDENCE_ID, evidence, line), comments=True), catch_exceptions=False
        )
        assert done.exit_code == line.endswith("# exits 1"), f"{line}\n{done.output}"
        evidence = next(iter(re.findall(EVIDENCE_ID, done.output)), evidence)
        assert shows(re.sub(EVIDENCE_ID, evidence, shown), done.output), f"{line}\n{done.output}"


def test_the_guide_shows_the_rules_that_it_runs():
    assert blocks("guides/what-was-said.md", "toml") == [
        (ROOT / "docs/guides/samples/rules.toml").read_text()
    ]
