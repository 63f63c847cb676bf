"""Records to JSON and back."""

from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

Record = TypeVar("Record")


class JsonForm(Generic[Record]):
    """Pydantic's adapter for a type, built on first use: each takes milliseconds, and a command needs few."""

    def __init__(self, record_type: type[Record]) -> None:
        self._type = record_type

    def read(self, text: str | bytes) -> Record:
        return self._adapter.validate_json(text)

    def write(self, record: Record, **options: Any) -> str:
        return self._adapter.dump_json(record, **options).decode()

    def from_column(self, value: Any) -> Record:
        """Reads what a JSON column holds, which the database's driver has parsed already."""
        return self._adapter.validate_python(value)

    def to_column(self, record: Record, **options: Any) -> Any:
        return self._adapter.dump_python(record, mode="json", **options)

    @cached_property
    def _adapter(self) -> TypeAdapter[Record]:
        return TypeAdapter(self._type)
