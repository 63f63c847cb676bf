"""The three providers' batch APIs on loopback, in the shapes of their SDKs' types."""

import json
from datetime import UTC, datetime

from tests.provider import Request, _Handler, reply_to


class BatchHandler(_Handler):
    """The server has `batches`, `deleted`, `expired` (requests of each batch) and `loses_receipt`."""

    def do_POST(self):
        server = self.server
        content = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/v1/files":
            server.upload = [json.loads(line) for line in content.splitlines() if line.startswith(b"{")]
            return self.answer({"id": "input"})
        order = json.loads(content)
        if "input_file_id" in order:
            label = order["metadata"]["label"]
            rows = [(row["custom_id"], row["url"], row["body"]) for row in server.upload]
        elif "batch" in order:
            label = order["batch"]["displayName"]
            path = self.path.replace("batchGenerate", "generate")
            given = order["batch"]["inputConfig"]["requests"]["requests"]
            rows = [(row["metadata"]["key"], path, row["request"]) for row in given]
        else:
            label = None
            rows = [(row["custom_id"], "/messages", row["params"]) for row in order["requests"]]
        bodies = {}
        for number, (name, path, body) in enumerate(rows):
            request = Request(path, {}, body, number)
            bodies[name] = None if number < server.expired else reply_to(request, request.scores())
        server.batches.append((label, bodies))
        if server.loses_receipt:
            return self.answer({}, 502)
        return self.answer(self.status(len(server.batches) - 1))

    def do_GET(self):
        parts = self.path.split("?")[0].split("/")
        if parts[-1] == "batches":
            listed = [self.status(number) for number in range(len(self.server.batches))]
            return self.answer({"data": listed, "operations": listed})
        if parts[-1].isdigit():
            return self.answer(self.status(int(parts[-1])))
        rows = []
        for name, body in self.server.batches[int(parts[-2])][1].items():
            if parts[-1] == "results":
                row = {"result": {"type": "succeeded", "message": body} if body else {"type": "expired"}}
            elif body:
                row = {"response": {"status_code": 200, "body": body}}
            else:
                row = {"response": None, "error": {"message": "expired"}}
            rows.append(json.dumps({"custom_id": name} | row))
        return self.answer("\n".join(reversed(rows)))

    def do_DELETE(self):
        self.server.deleted.append(self.path)
        self.answer({})

    def status(self, number):
        label, bodies = self.server.batches[number]
        if "v1beta" in self.path:
            rows = [
                {"metadata": {"key": name}}
                | ({"response": body} if body else {"error": {"message": "expired"}})
                for name, body in bodies.items()
            ]
            output = {"inlinedResponses": {"inlinedResponses": rows}}
            metadata = {"displayName": label, "state": "BATCH_STATE_SUCCEEDED", "output": output}
            return {"name": f"batches/{number}", "metadata": metadata}
        if "messages" in self.path:
            return {
                "id": str(number),
                "processing_status": "ended",
                "created_at": datetime.now(UTC).isoformat(),
                "request_counts": {"succeeded": len(bodies)},
            }
        state = "expired" if self.server.expired else "completed"
        return {
            "id": str(number),
            "status": state,
            "output_file_id": str(number),
            "metadata": {"label": label},
        }

    def answer(self, body, status=200):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
