"""A loopback server that answers in the shapes recorded from Gemini, OpenAI and Anthropic."""

import base64
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def find(value, *keys):
    """Every value under one of these keys, at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from [item] if key in keys else find(item, *keys)
    elif isinstance(value, list):
        for item in value:
            yield from find(item, *keys)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    number: int
    at: float = field(default_factory=time.monotonic)

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def audio(self):
        found = [part["data"] for part in find(self.body, "inlineData", "input_audio")]
        return base64.urlsafe_b64decode(found[0].replace("+", "-").replace("/", "_")) if found else None

    def scores(self, score=4, moments=({"turn": 1, "start_s": 1.0, "end_s": 2.5},)):
        schema = next(find(self.body, "responseJsonSchema", "schema", "parameters", "input_schema"))
        answer = {"reason": "Because of the test.", "moments": moments, "score": score}
        return json.dumps(dict.fromkeys(schema["properties"], answer))


@dataclass
class Raw:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def reply_to(request, text, served=None):
    """1,000 tokens in, 800 of them audio if there is any, and 100 out."""
    audio_tokens, by_tool = 800 * bool(request.audio), "record_scores" in str(request.body.get("tools"))
    if "generateContent" in request.path:
        details = [
            {"modality": "TEXT", "tokenCount": 1000 - audio_tokens},
            {"modality": "AUDIO", "tokenCount": audio_tokens},
        ]
        parts = [{"text": "Let me think {", "thought": True}, {"text": text}]
        return {
            "candidates": [{"content": {"parts": parts, "role": "model"}, "finishReason": "STOP"}],
            "modelVersion": served or request.path.split("/")[-1].split(":")[0],
            "usageMetadata": {"promptTokenCount": 1000, "promptTokensDetails": details}
            | {"candidatesTokenCount": 60, "thoughtsTokenCount": 40, "totalTokenCount": 1100},
        }
    model = served or request.body["model"]
    if "/responses" in request.path:
        return responses_reply([responses_text(text)], model=model).body
    if "/messages" in request.path:
        block = {"type": "text", "text": text}
        if by_tool:
            block = {"type": "tool_use", "id": "t1", "name": "record_scores", "input": json.loads(text)}
        return {"id": "m1", "type": "message", "role": "assistant", "model": model, "content": [block]} | {
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1000, "output_tokens": 100},
        }
    call = {"id": "t1", "type": "function", "function": {"name": "record_scores", "arguments": text}}
    message = {"role": "assistant"} | (
        {"content": None, "tool_calls": [call]} if by_tool else {"content": text}
    )
    return {"id": "c1", "object": "chat.completion", "created": 1, "model": model} | {
        "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        | {"prompt_tokens_details": {"audio_tokens": audio_tokens}},
    }


def chat_reply(message, output_tokens=10):
    """OpenAI's answer with this message, which may be plain text."""
    message = {"content": message} if isinstance(message, str) else message
    calls = [
        {"id": f"c{n}", "type": "function"} | call for n, call in enumerate(message.get("tool_calls", ()))
    ]
    message = {"role": "assistant", "content": None} | message | ({"tool_calls": calls} if calls else {})
    return Raw(
        {"id": "c1", "object": "chat.completion", "created": 1, "model": "m"}
        | {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}
        | {
            "usage": {
                "prompt_tokens": 1000,
                "completion_tokens": output_tokens,
                "total_tokens": 1000 + output_tokens,
            }
        }
    )


def responses_text(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}


def responses_reply(output, **fields):
    """An answer of OpenAI's Responses API with these items."""
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 40}}
    usual = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return Raw(usual | {"output": output, "usage": usage} | fields)


class Provider(ThreadingHTTPServer):
    """`answer` takes a request, and gives the model's text or a whole Raw response."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = Request.scores
        self.served = None
        self.requests = []
        self.running = self.most_running = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def environment(self):
        keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), "test-key-123")
        urls = dict.fromkeys(
            ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"), self.url
        )
        return keys | urls | {"OPENAI_BASE_URL": f"{self.url}/v1"}

    def handle_error(self, request, client_address):
        pass  # clients that time out or are killed hang up


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            request = Request(
                self.path, {k.lower(): v for k, v in self.headers.items()}, body, len(server.requests)
            )
            server.requests.append(request)
            server.running += 1
            server.most_running = max(server.most_running, server.running)
        answer = server.answer(request)
        answer = answer if isinstance(answer, Raw) else Raw(reply_to(request, answer, server.served))
        with server.lock:
            server.running -= 1
        content = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(content),
            **answer.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def write_chats(path, count, metadata=lambda number: {}):
    with path.open("w") as file:
        for number in range(count):
            messages = [
                {"role": "user", "content": f"Where is order {number}?"},
                {"role": "assistant", "content": "Sent."},
            ]
            file.write(
                json.dumps({"id": f"chat-{number}", "messages": messages, "metadata": metadata(number)})
                + "\n"
            )
    return path
