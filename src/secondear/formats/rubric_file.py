"""Finding a rubric by name or path."""

from pathlib import Path

from secondear.formats.tables import decode_text
from secondear.formats.toml_file import read_toml
from secondear.records.errors import InputError
from secondear.records.rubric import Rubric

BUILT_IN = Path(__file__).parents[1] / "rubrics"
_MOST_DOCUMENT_BYTES = 400_000  # of a rubric's documents together: about 100,000 tokens
_NOT_TEXT = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how PDF and Office files start


def rubric_path(name: str) -> Path:
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    if name.replace("-", "_") in built_in:
        name = name.replace("-", "_")
    if name not in built_in and not Path(name).is_file():
        raise InputError(f'--rubric "{name}" is no file; give a TOML file, or one of {", ".join(built_in)}')
    return built_in[name] if name in built_in else Path(name).absolute()


def read_rubric(name: str) -> Rubric:
    """Reads a rubric with the text of its documents, so that a stored copy needs no files."""
    path = rubric_path(name)
    rubric = read_toml(path, Rubric)
    if rubric.document_texts:
        raise InputError(f'{path}, document_texts: put each text in a file, and name it under "documents"')
    texts = {document: _document_text(path, document) for document in rubric.documents}
    if sum(len(text.encode()) for text in texts.values()) > _MOST_DOCUMENT_BYTES:
        raise _too_large(path)
    return rubric.model_copy(update={"document_texts": texts})


def _document_text(rubric_file: Path, name: str) -> str:
    path = rubric_file.parent / name
    place = f"{rubric_file}, documents: {path}"
    try:
        if not path.is_file():
            raise InputError(f"{place} is no file; give its path from the rubric's own folder")
        with path.open("rb") as file:
            content = file.read(_MOST_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise InputError(f"{place} cannot be opened: {error.strerror}") from error
    not_text = InputError(f"{place} is not plain text; save it as text, Markdown or CSV")
    if content.startswith(_NOT_TEXT):
        raise not_text
    if len(content) > _MOST_DOCUMENT_BYTES:
        raise _too_large(rubric_file)
    # Line ends differ between checkouts, and must not change the fingerprint.
    text = "\n".join(decode_text(content, str(path)).splitlines()).strip()
    if "\0" in text:
        raise not_text
    if not text:
        raise InputError(f"{place} is empty; fill it in, or take it off the list")
    return text


def _too_large(rubric_file: Path) -> InputError:
    return InputError(
        f"{rubric_file}, documents: they come to more than {_MOST_DOCUMENT_BYTES // 1000} kB, and are never "
        'cut. Keep only the parts that the questions need, or share them among rubrics with a "where" each.'
    )
