"""A scripted team that builds one small web app whatever the idea, and makes one change to it.

    python -m tests.support.guest_book    serves it as a model, and prints the variables to set

The replies are model-written fixtures, not a model's output.
"""

import json
import re
import shlex
import signal
import time

from tests.support.model_server import ModelServer
from tests.support.tool_team import CHECK, ToolTeam, calls, edit, shell, write

IDEA = "A guest book for our party. Guests sign it on a web page, and it welcomes them by name."
CHANGE = "Show how many guests have signed."

SOURCE = '''\
"""A guest book on a web page."""

import html
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

STYLE = "body{font:18px sans-serif;max-width:28rem;margin:3rem auto}input,button{font:inherit}"


def welcome(name):
    if not name.strip():
        return "Welcome, stranger!"
    return "Welcome, " + name.strip() + "!"


def page(names):
    guests = "".join(f"<li>{html.escape(welcome(name))}</li>" for name in names)
    form = '<form method="post"><input name="name" aria-label="Name"> <button>Sign</button></form>'
    return f"<style>{STYLE}</style><h1>Guest book</h1>{form}<ul>{guests}</ul>"


def make_server(port):
    names = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(page(names).encode())

        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            names.append(form.get("name", [""])[0])
            self.send_response(303)
            self.send_header("Location", "/")
            self.end_headers()

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def main():
    if sys.argv[1:] == ["serve"]:
        make_server(8123).serve_forever()
    print(welcome(" ".join(sys.argv[2:])))
'''
TESTS = """\
import threading
from urllib.request import urlopen

from guestbook import make_server, welcome


def test_r1c1_by_name():
    assert welcome(" Ana ") == "Welcome, Ana!"


def test_r1c2_no_name():
    assert welcome("  ") == "Welcome, stranger!"


def test_r2c1_signing():
    with make_server(0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        shown = urlopen(url, b"name=Bo").read().decode()
        server.shutdown()
    assert "<li>Welcome, Bo!</li>" in shown
"""
COUNT_TESTS = """\
from guestbook import page


def test_r3c1_counts():
    assert "<p>2 signed</p>" in page(["Ana", "Bo"])
"""
FAULTS = {
    "R1.1": ('name.strip() + "!"', 'name + "!"'),
    "R1.2": ('"Welcome, stranger!"', '"Welcome, !"'),
    "R2.1": ("page(names).encode()", "page([]).encode()"),
    "R3.1": ("{len(names)}", "{len(names) + 1}"),
}
QUESTION = {
    "units": [1],
    "question": "May a guest sign without a name?",
    "default": "A guest with no name is welcomed as a stranger.",
}
MODULE = {
    "path": "guestbook.py",
    "purpose": "The page and its server",
    "requirements": ["R1", "R2"],
    "interfaces": [
        {"signature": "def welcome(name: str) -> str"},
        {"signature": "def page(names: list[str]) -> str"},
        {"signature": "def make_server(port: int) -> object"},
        {"signature": "def main() -> None"},
    ],
}
DESIGN = {
    "name": "guestbook",
    "summary": "A web page on which guests sign, and are welcomed by name.",
    "modules": [MODULE],
    "contract": ["GET / shows the book, and POST / with `name` signs it."],
    "commands": [{"name": "guestbook", "target": "guestbook:main"}],
    "smoke": ["guestbook", "welcome", "Ana"],
    "usage": ["guestbook serve", "guestbook welcome Ana"],
}


def requirements(request):
    spec = request.prompt.partition("<spec>")[2].partition("</spec>")[0]
    units = re.findall(r"§(\d+)", spec)
    questions = [QUESTION] * ("questions: often" in request.prompt)
    # A question's default becomes a criterion by itself.
    criteria = ["A guest is welcomed by name", *([] if questions else [QUESTION["default"]])]
    items = [
        {"units": units, "text": "The book welcomes each guest.", "criteria": criteria},
        {
            "units": units[:1],
            "text": "Guests sign on a web page.",
            "criteria": ["Whoever signs appears on the page"],
        },
    ]
    return {"title": "Guest book", "requirements": items, "questions": questions}


def revision(request):
    units = re.findall(r"New §(\d+)", request.prompt)
    if "R3.1" in request.prompt:
        return {"background": units}
    criteria = [{"id": "", "text": "The page says how many have signed"}]
    return {"requirements": [{"units": units, "text": "It counts guests.", "criteria": criteria}]}


def faults(request):
    wanted = re.findall(r"(?m)^(R\d\.\d) ", request.prompt.rpartition("Write a fault for:")[2])
    keys = ("criterion", "path", "old", "new")
    return {
        "faults": [dict(zip(keys, (id, "guestbook.py", *FAULTS[id]), strict=True)) for id in wanted]
    }


class GuestBookTeam(ToolTeam):
    def __init__(self):
        replies = {
            "product_manager/requirements": requirements,
            "product_manager/revision": revision,
            "architect/design": DESIGN,
            "architect/design/0/look": {"read": ["guestbook.py"]},
            "architect/redesign": {"modules": [{"path": "guestbook.py", "requirements": ["R3"]}]},
            "inspector/faults": faults,
            "reviewer/": {"objections": []},
        }
        super().__init__(replies=replies)

    def __call__(self, request):
        if not request.tools:
            return super().__call__(request)
        self.requests.append(request)
        is_change = "R3.1" in request.prompt
        if request.step.startswith("qa"):
            name, tests = ("count", COUNT_TESTS) if is_change else ("book", TESTS)
            turns = [calls(write(f"tests/acceptance/test_{name}.py", tests))]
        elif is_change:
            counting = edit("guestbook.py", "{form}<ul>", "{form}<p>{len(names)} signed</p><ul>")
            turns = [calls(counting, CHECK)]
        else:
            trial = shell("python -c 'import guestbook; print(guestbook.welcome(\"Ana\"))'")
            turns = [calls(write("guestbook.py", SOURCE), trial)]
        return turns[request.turn] if request.turn < len(turns) else "Done."


def variables(server):
    """For a greensand that is to use this server as a model with tools and a price."""
    settings = server.settings(tools=True) | {"context_window": 100_000}
    settings["prices"] = {settings["model"]: {"input": 3, "output": 15}}
    return {
        f"GREENSAND_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
        for name, value in settings.items()
    }


if __name__ == "__main__":
    team = GuestBookTeam()
    with ModelServer(lambda request: time.sleep(2) or team(request)) as server:
        for name, value in variables(server).items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        signal.pause()
