import gc
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import certifi
import pytest

from benchmarks.corpus import DATA
from secondear.runtime import processes
from secondear.store.database import Database
from tests.browser import HIDDEN_UNTIL_LOADED
from tests.cluster import MODELS
from tests.postgres import Postgres, programs
from tests.provider import Provider
from tests.server import Server, free_port

NO_DATA = "the public data is not beside this checkout"
# Many tests set these, and only the driver reads them.
NOT_FOR_WORKERS = (
    "PYTEST_",
    "SECONDEAR_DATABASE",
    "OPENAI_",
    "ANTHROPIC_",
    "GOOGLE_",
    "SIP_",
    "VAPI_",
    "RETELL_",
    "TWILIO_",
    "ELEVENLABS_",
)
# A test that needs one of these is slow, with no need of a mark.
SLOW_FIXTURES = {"browser", "llama_server", "minilm", "piper", "rclone", "torch_python", "whisper"}
gc.set_threshold(50_000)  # as the command line does


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything but the data, so there any other skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("SECONDEAR_TEST_STRICT") and NO_DATA not in str(report.longrepr):
        report.outcome = "failed"
    return report


def pytest_xdist_auto_num_workers():
    return os.cpu_count() + 1  # for the calls in real time, which mostly wait


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    is_a_call = pyfuncitem.get_closest_marker("xdist_group") == pytest.mark.xdist_group("real time").mark
    if hasattr(pyfuncitem.config, "workerinput") and not is_a_call:
        os.nice(19)  # those calls are handed out first, and must keep up with the clock


def pytest_itemcollected(item):
    if SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or every full collection would scan all the imported modules


@pytest.fixture(scope="session", autouse=True)
def lasting_workers():
    """One pool of workers serves test after test, since starting one takes seconds."""

    def environment():
        return {name: value for name, value in os.environ.items() if not name.startswith(NOT_FOR_WORKERS)}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "_environment", environment)
        patch.setattr(processes, "_IDLE_S", 600)
        yield


@pytest.fixture(scope="session", autouse=True)
def one_certificate(tmp_path_factory):
    """Each HTTP client would load a whole bundle of them, although the tests' servers use no TLS."""
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----\n")
    path = tmp_path_factory.mktemp("certificates") / "one.pem"
    path.write_text(first + end)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(path))
        yield


@pytest.fixture(scope="session")
def empty_sqlite_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "empty.db"
    Database(path).close()
    return path.read_bytes()


@pytest.fixture(autouse=True)
def copied_tables(request, empty_sqlite_file, monkeypatch):
    """A workspace's new SQLite file is a copy of a migrated one, unless the test is marked `migrates`."""

    def open_copy(place):
        if isinstance(place, Path):
            with suppress(OSError), place.open("xb") as file:
                file.write(empty_sqlite_file)
        return Database(place)

    if not request.node.get_closest_marker("migrates"):
        monkeypatch.setattr("secondear.workspace.workspace.Database", open_copy)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test gets its own default workspace, and none of the developer's settings or keys."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(
            (
                "SECONDEAR_TOKEN",
                "SECONDEAR_AGENT",
                "AWS_",
                "ELEVENLABS_",
                "SECONDEAR_WORKSPACE",
                "SECONDEAR_DATABASE",
                "OPENAI_",
                "ANTHROPIC_",
                "GOOGLE_",
                "GEMINI_",
                "VAPI_",
                "RETELL_",
                "TWILIO_",
            )
        ):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        pytest.skip("PostgreSQL is not installed")
    with Postgres(durable=False) as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def either_database(request, own_folder, monkeypatch):
    """The place of the default workspace's database."""
    if request.param == "sqlite":
        Path(".secondear").mkdir()
        yield Path(".secondear/secondear.db").absolute()
        return
    server = request.getfixturevalue("postgres")
    url = server.new_database(with_tables=not request.node.get_closest_marker("migrates"))
    monkeypatch.setenv("SECONDEAR_DATABASE_URL", url)
    yield url
    server.drop(url)


@pytest.fixture
def calls(tmp_path):
    (tmp_path / "calls").mkdir()
    return tmp_path / "calls"


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(NO_DATA)
    return DATA


def prepared(path):
    @pytest.fixture(scope="session")
    def fixture():
        if not (MODELS / path).exists():
            pytest.skip(f"run scripts/prepare_test_models.sh for {path}")
        return MODELS / path

    return fixture


whisper, minilm, smollm, piper = map(prepared, ("whisper-tiny", "minilm", "smollm2", "piper"))
segmentation_model = prepared("segmentation/onnx/model.onnx")
rclone = prepared("rclone/bin/rclone")
pipecat_python, torch_python = prepared("pipecat/bin/python"), prepared("torch/bin/python")
livekit_python = prepared("livekit/bin/python")


@pytest.fixture(scope="session")
def voices(piper):
    return sorted(map(str, piper.glob("**/*.onnx")))


@pytest.fixture
def closed_address():
    """Held by the test but not listening, so that a guard which fails reaches nobody else."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="session")
def ffmpeg():
    return shutil.which("ffmpeg") or pytest.skip("ffmpeg is not installed")


@pytest.fixture(scope="session")
def sox():
    return shutil.which("sox") or pytest.skip("sox is not installed")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or pytest.skip("Chromium is not installed")
    )
    with sync_playwright() as playwright:
        microphone = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        yield playwright.chromium.launch(executable_path=path, args=microphone)


@pytest.fixture
def open_page(browser):
    """Opens a file, and fails the test on any script error or any request for something else."""
    page, problems = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "blob:")) or problems.append(request.url)
    )

    def open_(path):
        page.goto(Path(path).absolute().as_uri())
        return page

    yield open_
    page.close()
    assert not problems


@pytest.fixture
def provider(own_folder, monkeypatch):
    monkeypatch.setattr("secondear.llm.dispatcher._FIRST_DELAY_S", 0.01)  # before a retry
    with Provider() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


@pytest.fixture
def serve(own_folder):
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def llama_server(monkeypatch):
    program = shutil.which("llama-server") or shutil.which(MODELS / "llama.cpp/bin/llama-server")
    if not program or not (MODELS / "smollm2.gguf").exists():
        pytest.skip("run scripts/prepare_test_models.sh for llama-server and its model")
    port = free_port()
    words = [
        program,
        "-m",
        MODELS / "smollm2.gguf",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-t",
        "1",
        "-c",
        "8192",
    ]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        for _ in range(300):
            try:
                urlopen(f"http://127.0.0.1:{port}/health").close()
                break
            except OSError:
                time.sleep(0.2)
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
        yield
        server.terminate()


@pytest.fixture
def visit(browser):
    """Each visitor has their own cookies. Any script error, or breach of the policy, fails the test."""
    problems, contexts = [], []

    def visit_(link):
        contexts.append(browser.new_context())
        contexts[-1].set_default_timeout(180_000)  # a busy machine is slow, not wrong
        contexts[-1].add_init_script(HIDDEN_UNTIL_LOADED)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "console", lambda message: "Content Security" in message.text and problems.append(message.text)
        )
        page.goto(link)
        return page

    yield visit_
    for context in contexts:
        context.close()
    assert not problems
