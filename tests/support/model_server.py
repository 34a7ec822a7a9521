"""A model endpoint on loopback that speaks OpenAI's, Anthropic's and Ollama's wire formats.

    with ModelServer(lambda request: "hello") as server:
        settings = Settings(**server.settings())

The script runs on the request's own thread. It returns the reply's text, a `Reply` or a `Fault`.
A token is four characters, and a reply is cut at the request's allowance, as a real one is.
"""

import json
import math
import socket
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@dataclass
class Reply:
    text: str | None
    finish: str = "stop"
    usage: bool = True
    prompt_tokens: int | None = None
    cached_tokens: int = 0
    pieces: int = 2
    pause: float = 0
    """Seconds before each piece of a stream."""
    cut: bool = False
    """End the stream before its last events. The whole reply is billed."""


@dataclass
class Fault:
    """An error response. Nothing is billed."""

    status: int = 500
    message: str = "Something went wrong"
    code: str | None = None
    retry_after: float | str | None = None
    body: str | None = None
    """Sent as it is, in place of an error object."""
    drop: bool = False
    """Close the connection without a response."""


@dataclass
class ModelRequest:
    wire: str
    body: dict
    headers: dict
    time: float = field(default_factory=time.monotonic)
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def step(self):
        return unquote(self.headers.get("x-greensand-step", ""))

    @property
    def messages(self):
        """Dicts of `role` and plain-text `content`, the system's first."""
        system = self.body.get("system")
        messages = [{"role": "system", "content": system}] if system else []
        messages += self.body["messages"]
        return [{"role": m["role"], "content": _text(m["content"])} for m in messages]

    @property
    def prompt(self):
        return "\n\n".join(message["content"] for message in self.messages)

    @property
    def schema(self):
        body = self.body
        wrapper = (
            body.get("response_format", {}).get("json_schema")
            or body.get("output_format")
            or body.get("output_config", {}).get("format")
            or {}
        )
        tool = body["tools"][0].get("input_schema") if body.get("tools") else None
        return wrapper.get("schema") or body.get("format") or tool

    @property
    def max_tokens(self):
        body = self.body
        ollama = body.get("options", {}).get("num_predict")
        return body.get("max_tokens") or body.get("max_completion_tokens") or ollama


class ModelServer:
    def __init__(self, script):
        self.script = script
        self.requests = []
        self.other_paths = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def settings(self, wire="openai", name="scripted"):
        """`model` and `api_base` for this server. Anthropic's client also needs a key set."""
        provider = {"ollama": "ollama_chat"}.get(wire, wire)
        base = f"{self.url}/v1" if wire == "openai" else self.url
        return {"model": f"{provider}/{name}", "api_base": base}

    @property
    def billed_tokens(self):
        return sum(r.prompt_tokens + r.completion_tokens for r in self.requests)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            return self.script(request)
        except Exception:
            traceback.print_exc()
            return Fault(400, f"The test's script failed on {request.step}")
        finally:
            with self._lock:
                self._at_once -= 1


def in_turn(*answers):
    """A script that gives these answers in order, and then the last one for ever."""
    waiting = list(answers)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        wire = next((wire for end, wire in _PATHS.items() if path.endswith(end)), None)
        if wire is None:
            self.server.owner.other_paths.append(self.path)
            return self.send_error(404)
        request = ModelRequest(wire, body, {k.lower(): v for k, v in self.headers.items()})
        answer = self.server.owner.answer(request)
        with suppress(ConnectionError):
            if isinstance(answer, Fault):
                self._fail(wire, answer)
            else:
                self._reply(request, answer if isinstance(answer, Reply) else Reply(answer))
        return None

    def _fail(self, wire, fault):
        if fault.drop:
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        error = {"message": fault.message, "type": fault.code or "api_error", "code": fault.code}
        body = {"error": fault.message} if wire == "ollama" else {"type": "error", "error": error}
        self._start(fault.status, "application/json", fault.retry_after)
        self.wfile.write((json.dumps(body) if fault.body is None else fault.body).encode())

    def _reply(self, request, reply):
        text, finish = reply.text, reply.finish
        if text and request.max_tokens and len(text) > 4 * request.max_tokens:
            text, finish = text[: 4 * request.max_tokens], "length"
        schema = json.dumps(request.schema) if request.schema else ""
        request.prompt_tokens = reply.prompt_tokens or math.ceil(len(request.prompt + schema) / 4)
        request.completion_tokens = math.ceil(len(text or "") / 4)
        size = max(1, math.ceil(len(text or "") / reply.pieces))
        pieces = [text[i : i + size] for i in range(0, len(text), size)] if text else [text]

        whole, events, ending = _FORMATS[request.wire](request, reply, text, pieces, finish)
        if not request.body.get("stream"):
            self._start(200, "application/json")
            self.wfile.write(json.dumps(whole).encode())
            return
        ollama = request.wire == "ollama"
        self._start(200, "application/x-ndjson" if ollama else "text/event-stream")
        for event in events:
            time.sleep(reply.pause)
            self.wfile.write(event.encode())
        if not reply.cut:
            self.wfile.write("".join(ending).encode())

    def _start(self, status, content_type, retry_after=None):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()


def _openai(request, reply, text, pieces, finish):
    base = {"id": "chatcmpl-1", "created": 1, "model": request.body["model"]}
    counts = {
        "prompt_tokens": request.prompt_tokens,
        "completion_tokens": request.completion_tokens,
        "total_tokens": request.prompt_tokens + request.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }
    usage = {"usage": counts} if reply.usage else {}

    def event(choices, **more):
        chunk = {**base, "object": "chat.completion.chunk", "choices": choices, **more}
        return f"data: {json.dumps(chunk)}\n\n"

    def delta(content, reason=None):
        return event([{"index": 0, "delta": content, "finish_reason": reason}])

    choice = {"index": 0, "message": {"role": "assistant", "content": text}}
    whole = {**base, "object": "chat.completion", "choices": [{**choice, "finish_reason": finish}]}
    events = [delta({"role": "assistant", "content": piece}) for piece in pieces]
    last = [event([], **usage)] if usage else []
    return {**whole, **usage}, events, [delta({}, finish), *last, "data: [DONE]\n\n"]


def _anthropic(request, reply, text, pieces, finish):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    counts = {
        "input_tokens": request.prompt_tokens - reply.cached_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "output_tokens": request.completion_tokens,
    }
    usage = counts if reply.usage else dict.fromkeys(counts, 0)
    stop = {"stop_reason": "max_tokens" if finish == "length" else "end_turn"}
    base = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"]}
    block = {"type": "text", "text": ""}
    deltas = [{"type": "text_delta", "text": piece or ""} for piece in pieces]
    if tools := request.body.get("tools"):
        block = {"type": "tool_use", "id": "toolu_1", "name": tools[0]["name"], "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": piece or ""} for piece in pieces]
    opening = {**base, "content": [], "usage": {**usage, "output_tokens": 0}}
    events = [
        event("message_start", message=opening),
        event("content_block_start", index=0, content_block=block),
        *(event("content_block_delta", index=0, delta=delta) for delta in deltas),
    ]
    ending = [
        event("content_block_stop", index=0),
        event("message_delta", delta=stop, usage={"output_tokens": usage["output_tokens"]}),
        event("message_stop"),
    ]
    whole = {**base, **stop, "content": [{"type": "text", "text": text or ""}], "usage": usage}
    return whole, events, ending


def _ollama(request, reply, text, pieces, finish):
    def line(content, **more):
        message = {"role": "assistant", "content": content or ""}
        return {"model": request.body["model"], "message": message, "done": False, **more}

    counts = {"prompt_eval_count": request.prompt_tokens, "eval_count": request.completion_tokens}
    done = {"done": True, "done_reason": finish, **(counts if reply.usage else {})}
    events = [json.dumps(line(piece)) + "\n" for piece in pieces]
    return line(text, **done), events, [json.dumps(line("", **done)) + "\n"]


def _text(content):
    if isinstance(content, list):
        return "".join(block.get("text", "") for block in content)
    return content or ""


_PATHS = {"/chat/completions": "openai", "/messages": "anthropic", "/api/chat": "ollama"}
_FORMATS = {"openai": _openai, "anthropic": _anthropic, "ollama": _ollama}
