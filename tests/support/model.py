"""A scripted model on loopback that speaks Anthropic's, OpenAI's and Gemini's wire formats.

It shows that the wiring works, and nothing about any real model's judgement.
"""

import itertools
import json
import shlex
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_replies import encode_reply, tool_names

# The word in the User-Agent header that identifies each program.
_CLIENTS = {"claude-cli": "claude", "codex": "codex", "geminicli": "gemini", "opencode": "opencode"}
_KEY_HEADERS = ("x-api-key", "x-goog-api-key", "authorization")
# gemini's router asks again and again until it gets this shape.
_SIDE_REPLY = json.dumps(
    {"complexity_reasoning": "-", "complexity_score": 1, "reasoning": "-", "model_choice": "flash"}
)


@dataclass(frozen=True)
class Status:
    """An HTTP error. `error` adds to the body's `error` object, and `body` replaces the body."""

    code: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    error: dict = field(default_factory=dict)
    body: dict | None = None


@dataclass(frozen=True)
class _Call:
    """A tool call for each program. It is made whether or not the program offers the tool."""

    by_program: dict


def answer(**opinion):
    """Return the tool call with which a judge gives its opinion."""
    return ("final_result", {"design_fidelity": 10, "notes": "Read it all.", **opinion})


def shell(command):
    return _Call(
        {
            "claude": ("Bash", {"command": command}),
            "codex": ("exec_command", {"cmd": command, "yield_time_ms": 30_000}),
            "gemini": ("run_shell_command", {"command": command}),
            "opencode": ("bash", {"command": command, "description": "Run it"}),
            None: ("shell", {"command": command}),
        }
    )


def read(path):
    return _Call(
        {
            **shell(f"cat {shlex.quote(str(path))}").by_program,
            "claude": ("Read", {"file_path": str(path)}),
            "gemini": ("read_file", {"file_path": str(path)}),
            "opencode": ("read", {"filePath": str(path)}),
        }
    )


def write(path, text):
    return _Call(
        {
            **shell(f"printf %s {shlex.quote(text)} > {shlex.quote(str(path))}").by_program,
            "claude": ("Write", {"file_path": str(path), "content": text}),
            "gemini": ("write_file", {"file_path": str(path), "content": text}),
            "opencode": ("write", {"filePath": str(path), "content": text}),
        }
    )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        # codex asks a subscription for its models, and tries again if that fails.
        self._send(200, "application/json", json.dumps({"models": []}), {})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        client = self.headers.get("User-Agent", "").lower()
        program = next((name for word, name in _CLIENTS.items() if word in client), None)
        step = self._step(request, program)
        while callable(step):
            step = step(request)
        if isinstance(step, _Call):
            step = step.by_program[program]
            if program == "codex" and "exec" in tool_names(request):
                # Its newer models reach every tool through a script.
                step = ("exec", f"text(await tools.{step[0]}({json.dumps(step[1])}))")
        if isinstance(step, int):
            step = Status(step)
        if isinstance(step, Status):
            error = {"code": step.code} if program == "gemini" else {}
            body = step.body or {"error": {**error, "message": step.message, **step.error}}
            self._send(step.code, "application/json", json.dumps(body), step.headers)
        else:
            self._send(200, *encode_reply(step, self.path, request, next(self.server.numbers)), {})

    def _step(self, request, program):
        server = self.server
        with server.lock:
            # A program's own turns offer tools. Its titles, routers and summaries do not.
            is_side_request = program and "refresh_token" not in request and not tool_names(request)
            if is_side_request or "count" in self.path.rpartition("/")[2]:
                server.side_requests.append(request)
                return _SIDE_REPLY
            server.requests.append(request)
            server.paths.append(self.path)
            keys = (self.headers.get(name, "").removeprefix("Bearer ") for name in _KEY_HEADERS)
            server.keys.update(key for key in keys if key)
            return server.steps.pop(0) if len(server.steps) > 1 else server.steps[0]

    def _send(self, status, kind, body, headers):
        # The client may have been ended while a step held its reply back.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body.encode())))
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model():
    """Run a model server that replies with its `steps` in turn, and repeats the last.

    A step is prose, a tool call as (name, arguments), `shell`, `read` or `write`, an HTTP status,
    a `Status`, or a function from the request to a step. `requests`, `paths` and `keys` keep what
    was sent for a step, and `side_requests` what a program asked on the side.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.steps, server.requests, server.side_requests = [], [], []
        server.paths, server.keys = [], set()
        server.lock, server.numbers = threading.Lock(), itertools.count(1)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
