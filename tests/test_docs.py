import re
import tomllib
from pathlib import Path

import pytest

from secondear.records.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_example_runs(capsys):
    exec(blocks("workspace.md", "python")[0], {})
    assert capsys.readouterr().out.count("audio_clarity") == 3
    assert Path("report.html").exists()


def test_the_documented_defaults_are_the_defaults():
    assert Settings(**tomllib.loads(blocks("workspace.md", "toml")[0])) == Settings()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_gate_examples_run():
    assert len(Settings(**tomllib.loads(blocks("gate.md", "toml")[0])).gate.rules) == 3
    rows = (f"{agent},{task},1" for agent in ("old", "new") for task in range(200))
    Path("runs.csv").write_text("\n".join(["agent,task,reward", *rows]))
    exec(blocks("gate.md", "python")[0], names := {})
    names["test_the_candidate_may_ship"]()
