import re
import shutil
import tomllib
from pathlib import Path

import pytest

from secondear.features.run.run import SAMPLES
from secondear.records.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_python_example_runs(capsys):
    shutil.copytree(SAMPLES, "calls", ignore=shutil.ignore_patterns("call-0[1-9].*"))
    exec(blocks("workspace.md", "python")[0], {})
    assert capsys.readouterr().out.count("audio_clarity") == 3
    assert Path("report.html").exists()


def test_the_documented_defaults_are_the_defaults():
    assert Settings(**tomllib.loads(blocks("workspace.md", "toml")[0])) == Settings()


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
