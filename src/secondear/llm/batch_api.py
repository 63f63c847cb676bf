"""The batch APIs of OpenAI, Anthropic and Gemini, behind one interface."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import httpx2

from secondear.llm.connect import key_for, without_keys
from secondear.llm.faults import Fault, http_fault
from secondear.llm.models import ModelName

_CLOCK_ERROR_S = 300

Bodies = Mapping[str, dict[str, Any]]  # by custom_id


class NotFound(Fault):
    """The provider knows no such address or batch."""


@dataclass(frozen=True, kw_only=True)
class Ended:
    """A batch that will change no more. A request may be in neither mapping."""

    state: str
    bodies: dict[str, Any] = field(default_factory=dict)  # by custom_id
    errors: dict[str, str] = field(default_factory=dict)
    leftovers: tuple[str, ...] = ()  # the addresses of what the provider still holds


@dataclass(frozen=True)
class Label:
    """Our name for a batch, by which it is found if its receipt is lost."""

    sent_ms: int
    size: int
    token: str

    @classmethod
    def parse(cls, text: str) -> "Label":
        _, sent_ms, size, token = text.split("-")
        return cls(int(sent_ms), int(size), token)

    def __str__(self) -> str:
        return f"secondear-{self.sent_ms}-{self.size}-{self.token}"


class BatchApi(ABC):
    most_requests = 10_000  # under every provider's limit, and few enough to store in one transaction
    most_bytes = 100_000_000

    def __init__(self, model: ModelName, http: httpx2.Client) -> None:
        self.model = model
        self._http = http

    @abstractmethod
    def submit(self, label: Label, bodies: Bodies) -> str:
        """Returns the provider's id of the new batch."""

    @abstractmethod
    def find(self, label: Label, known: Collection[str | None]) -> str | None:
        """Returns the id of a batch whose receipt was lost, or None if it never arrived."""

    @abstractmethod
    def outcome(self, batch: str) -> Ended | None:
        """Returns None while the batch is under way."""

    @abstractmethod
    def _access(self) -> tuple[str, dict[str, str]]:
        """Returns the root address and the headers."""

    def call(self, method: str, path: str, **options: Any) -> httpx2.Response:
        root, headers = self._access()
        try:
            response = self._http.request(method, f"{root}/{path}", headers=headers, **options)
        except httpx2.HTTPError as error:
            raise Fault("unreachable", without_keys(f"{self.model.host}: {error}")) from None
        if response.status_code in (404, 405, 501):
            raise NotFound(
                "misconfigured",
                f"{self.model.host} has no batch API for this model (HTTP {response.status_code}); "
                "check the model's name, or leave out --batch",
            )
        if not response.is_success:
            raise http_fault(response.status_code, response.headers, without_keys(response.text))
        return response

    def _rows(self, path: str) -> Iterator[dict[str, Any]]:
        return (json.loads(line) for line in self.call("GET", path).content.splitlines() if line.strip())

    def _listed(self, path: str, cursor: str) -> Iterator[dict[str, Any]]:
        query: dict[str, Any] = {"limit": 100}
        while True:
            page = self.call("GET", path, params=query).json()
            yield from page["data"]
            if not (page.get("has_more") and page["data"]):
                return
            query[cursor] = page["data"][-1]["id"]


class OpenAIBatches(BatchApi):
    def _access(self) -> tuple[str, dict[str, str]]:
        root = (self.model.base_url or f"https://{self.model.host}/v1").rstrip("/")
        return root, {"authorization": f"Bearer {key_for(self.model)}"}

    def submit(self, label: Label, bodies: Bodies) -> str:
        url = "/v1/responses" if self.model.uses_responses else "/v1/chat/completions"
        rows = (
            {"custom_id": name, "method": "POST", "url": url, "body": body} for name, body in bodies.items()
        )
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        file = self.call(
            "POST", "files", data={"purpose": "batch"}, files={"file": (f"{label}.jsonl", content)}
        )
        order = {
            "input_file_id": file.json()["id"],
            "endpoint": url,
            "completion_window": "24h",
            "metadata": {"label": str(label)},
        }
        return str(self.call("POST", "batches", json=order).json()["id"])

    def find(self, label: Label, known: Collection[str | None]) -> str | None:
        listed = self._listed("batches", "after")
        return next((b["id"] for b in listed if (b.get("metadata") or {}).get("label") == str(label)), None)

    def outcome(self, batch: str) -> Ended | None:
        status = self.call("GET", f"batches/{batch}").json()
        if status["status"] not in ("completed", "failed", "expired", "cancelled"):
            return None
        reasons = [str(error.get("message")) for error in (status.get("errors") or {}).get("data") or ()]
        outputs = [status[name] for name in ("output_file_id", "error_file_id") if status.get(name)]
        ended = Ended(
            state=": ".join([status["status"], *reasons[:1]]),
            leftovers=tuple(f"files/{file}" for file in (status.get("input_file_id"), *outputs) if file),
        )
        for row in (row for file in outputs for row in self._rows(f"files/{file}/content")):
            response = row.get("response") or {}
            if response.get("status_code") == 200:
                ended.bodies[row["custom_id"]] = response["body"]
            else:
                ended.errors[row["custom_id"]] = _message(row.get("error") or response.get("body"))
        return ended


class AnthropicBatches(BatchApi):
    def _access(self) -> tuple[str, dict[str, str]]:
        root = (self.model.base_url or f"https://{self.model.host}").rstrip("/")
        return f"{root}/v1/messages", {"x-api-key": key_for(self.model), "anthropic-version": "2023-06-01"}

    def submit(self, label: Label, bodies: Bodies) -> str:
        requests = [
            {"custom_id": name, "params": {key: value for key, value in body.items() if key != "stream"}}
            for name, body in bodies.items()
        ]
        return str(self.call("POST", "batches", json={"requests": requests}).json()["id"])

    def find(self, label: Label, known: Collection[str | None]) -> str | None:
        """Anthropic's batches take no label, so this is the one of the same size that is nearest in time."""
        candidates = []
        for batch in self._listed("batches", "after_id"):  # newest first
            later_s = datetime.fromisoformat(batch["created_at"]).timestamp() - label.sent_ms / 1000
            if later_s < -_CLOCK_ERROR_S:
                break
            if batch["id"] not in known and sum(batch["request_counts"].values()) == label.size:
                candidates.append((abs(later_s), str(batch["id"])))
        return min(candidates)[1] if candidates else None

    def outcome(self, batch: str) -> Ended | None:
        if self.call("GET", f"batches/{batch}").json()["processing_status"] != "ended":
            return None
        ended = Ended(state="ended", leftovers=(f"batches/{batch}",))
        for row in self._rows(f"batches/{batch}/results"):
            result = row["result"]
            if result["type"] == "succeeded":
                ended.bodies[row["custom_id"]] = result["message"]
            else:
                ended.errors[row["custom_id"]] = _message(result.get("error") or result["type"])
        return ended


class GeminiBatches(BatchApi):
    most_bytes = 19_500_000  # requests that go inline must stay under 20 MB

    def _access(self) -> tuple[str, dict[str, str]]:
        root = (self.model.base_url or f"https://{self.model.host}").rstrip("/")
        return f"{root}/v1beta", {"x-goog-api-key": key_for(self.model)}

    def submit(self, label: Label, bodies: Bodies) -> str:
        requests = [{"request": body, "metadata": {"key": name}} for name, body in bodies.items()]
        order = {"batch": {"displayName": str(label), "inputConfig": {"requests": {"requests": requests}}}}
        path = f"models/{self.model.name.removeprefix('models/')}:batchGenerateContent"
        return str(self.call("POST", path, json=order).json()["name"])

    def find(self, label: Label, known: Collection[str | None]) -> str | None:
        query: dict[str, Any] = {"pageSize": 100}
        while True:
            page = self.call("GET", "batches", params=query).json()
            for batch in page.get("operations", ()):
                if batch.get("metadata", {}).get("displayName") == str(label):
                    return str(batch["name"])
            if not page.get("nextPageToken"):
                return None
            query["pageToken"] = page["nextPageToken"]

    def outcome(self, batch: str) -> Ended | None:
        status = self.call("GET", batch).json()
        state = status["metadata"].get("state", "").rpartition("_")[2].lower()
        if state not in ("succeeded", "failed", "cancelled", "expired"):
            return None
        if status.get("error"):
            state += f": {_message(status['error'])}"
        ended = Ended(state=state, leftovers=(batch,))
        output = status["metadata"].get("output") or status.get("response") or {}
        for row in output.get("inlinedResponses", {}).get("inlinedResponses", ()):
            if "response" in row:
                ended.bodies[row["metadata"]["key"]] = row["response"]
            else:
                ended.errors[row["metadata"]["key"]] = _message(row.get("error"))
        return ended


def batch_api(model: ModelName, http: httpx2.Client) -> BatchApi:
    if model.provider == "google":
        return GeminiBatches(model, http)
    return AnthropicBatches(model, http) if model.provider == "anthropic" else OpenAIBatches(model, http)


def _message(error: Any) -> str:
    while isinstance(error, dict) and (inner := error.get("message") or error.get("error")):
        error = inner
    return without_keys(str(error))[:300]
