import json
import os
import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import secondear
from secondear.features.run.run import SAMPLES
from secondear.store import conversations
from secondear.workspace import Workspace
from secondear.workspace.playback import playable

CHAT = {"id": "chat", "messages": [{"role": "user", "content": "Where is my parcel?"}]}
FILES = {
    "secondear.toml": 'time_zone = "Europe/Madrid"',
    "rubrics/a.txt": "rubric",
    "judges/j/judge.json": "{}",
}


def fill():
    folder = Path(".secondear")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "recordings").mkdir()
    secondear.import_data(shutil.copy(SAMPLES / "call-01.opus", folder / "recordings"), CHAT)
    secondear.create_token("viewer", "ana")


def contents(workspace=None):
    scored = Workspace(workspace).all_scored()
    return [(c.conversation.key, c.scores) for c in scored], secondear.tokens(workspace=workspace)


@pytest.fixture
def saved():
    secondear.import_data(CHAT)
    return secondear.backup("saved.zip").file


def test_a_backup_restores_whole_to_another_folder(either_database, request, monkeypatch):
    fill()
    before = contents()
    with Workspace().database.writing() as db:  # a writer is at work, and its change is not yet stored
        conversations.remove(db, [key for key, _ in before[0]])
        result = secondear.backup("saved.zip")
    assert (result.conversations, result.files, result.warnings) == (2, 4, [])
    assert result.file.stat().st_mode & 0o077 == 0
    shutil.rmtree(".secondear")
    places = {"on sqlite": ""}
    if "SECONDEAR_DATABASE_URL" in os.environ:
        with pytest.raises(secondear.InputError, match="already holds"):
            secondear.restore("saved.zip", workspace="on a server")
        places["on a server"] = request.getfixturevalue("postgres").new_database(with_tables=True)
    for folder, url in places.items():
        monkeypatch.setenv("SECONDEAR_DATABASE_URL", url)
        secondear.restore("saved.zip", workspace=folder)
        assert contents(folder) == before
        assert {name: Path(folder, name).read_text() for name in FILES} == FILES
        assert Path(folder, "secondear.db").exists() != bool(url)
        space = Workspace(folder)
        with closing(space.database):
            assert playable(space, space.one("call-01")).stat().st_size > 100_000


@pytest.mark.slow
def test_a_running_server_is_backed_up_and_the_copy_serves_audio(serve):
    fill()
    server = serve("--workers", "0")
    assert server.admin.post("/api/conversations", json=CHAT | {"id": "live"}).is_success
    assert secondear.backup("saved.zip").conversations == 3
    server.kill()
    shutil.rmtree(".secondear")
    secondear.restore("saved.zip", workspace="new")
    restored = serve("--workers", "0", "--workspace", "new")
    assert restored.admin.get("/conversations/call-01/audio").content.startswith(b"RIFF")


def test_recordings_that_lie_elsewhere_are_reported():
    secondear.import_data(SAMPLES / "call-01.opus")
    assert "call-01.opus" in secondear.backup("saved.zip").warnings[0]


def test_nothing_but_a_backup_is_overwritten(saved):
    secondear.backup(saved)
    Path("notes.txt").write_text("mine")
    with pytest.raises(secondear.InputError, match="not a backup"):
        secondear.backup("notes.txt")
    with pytest.raises(secondear.InputError, match="inside the workspace"):
        secondear.backup(".secondear/saved.zip")
    with pytest.raises(secondear.InputError, match="never overwrites"):
        secondear.restore(saved)


@pytest.mark.parametrize("name", ["../out", "a/../../out", "..\\out", "{here}/out"])
def test_an_archive_that_leaves_its_folder_is_refused(saved, name):
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr(name.format(here=Path.cwd()), "text")
    with pytest.raises(secondear.InputError, match="lead out"):
        secondear.restore(saved, workspace="new")
    assert not Path("new").exists()
    assert not Path("out").exists()


def test_a_damaged_archive_leaves_nothing(saved):
    data = bytearray(saved.read_bytes())
    data[len(data) // 2] ^= 0xFF
    saved.write_bytes(data)
    with pytest.raises(secondear.InputError, match="damaged"):
        secondear.restore(saved, workspace="new")
    assert not list(Path("new").glob("*"))


def test_a_newer_backup_is_refused():
    with zipfile.ZipFile("newer.zip", "w") as archive:
        archive.writestr("secondear.db", "")
        manifest = {"format": 2, "made_at": "2030-01-01T00:00:00Z", "folders": []}
        archive.writestr("secondear-backup.json", json.dumps(manifest))
    with pytest.raises(secondear.InputError, match="newer"):
        secondear.restore("newer.zip")
