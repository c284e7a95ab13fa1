"""A scripted model on loopback that speaks OpenAI's and Anthropic's wire formats.

It shows that the wiring works, and nothing about any real model's judgement.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def answer(**opinion):
    return ("final_result", {"design_fidelity": 10, "notes": "Read it all.", **opinion})


def _openai(step):
    message = {"role": "assistant", "content": step if isinstance(step, str) else None}
    if isinstance(step, tuple):
        call = {"name": step[0], "arguments": json.dumps(step[1])}
        message["tool_calls"] = [{"id": "call", "type": "function", "function": call}]
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return {
        "id": "r",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [choice],
    }


def _anthropic(step):
    """As a stream of events."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": "r",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    block = {"type": "tool_use", "id": "call", "name": step[0], "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ], {**message, "content": [{**block, "input": step[1]}], "stop_reason": "tool_use"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        step = server.steps.pop(0) if len(server.steps) > 1 else server.steps[0]
        status, kind = 200, "application/json"
        if isinstance(step, int):
            status, body = step, json.dumps({"error": {"message": "scripted failure"}})
        elif "chat/completions" in self.path:
            body = json.dumps(_openai(step))
        elif request.get("stream"):
            kind = "text/event-stream"
            body = "".join(
                f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _anthropic(step)[0]
            )
        else:
            body = json.dumps(_anthropic(step)[1])
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model():
    """Set `steps`: a tool call as (name, arguments), prose, or an HTTP status. The last repeats."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.steps, server.requests = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
