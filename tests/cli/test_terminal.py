"""A person at a real terminal."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tests.cli.team import team


class Terminal:
    def __init__(self, keyboard):
        self._keyboard, self.screen, self._read = keyboard, b"", 0

    def wait_for(self, text):
        deadline = time.monotonic() + 180
        while (found := self.screen.find(text.encode(), self._read)) < 0:
            assert time.monotonic() < deadline, self.screen.decode(errors="replace")
            if select.select([self._keyboard], [], [], 1)[0]:
                self.screen += os.read(self._keyboard, 65536)
        self._read = found + len(text)

    def answer(self, question, words):
        self.wait_for(question)
        os.write(self._keyboard, f"{words}\n".encode())


@contextmanager
def at_a_terminal(*args, **variables):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120", "LINES": "40", **variables}
    command = [sys.executable, "-m", "greensand.cli", *args]
    with subprocess.Popen(
        command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, env=environment
    ) as process:
        os.close(theirs)
        try:
            yield process, Terminal(ours)
        finally:
            process.kill()
            os.close(ours)


def test_a_person_changes_edits_and_approves_the_plan_then_stops_the_run(model):
    stopped = threading.Event()

    def slow_coders(request):
        if request.step.startswith(("engineer", "qa")):
            stopped.wait(180)
        return team(request)

    model.script = slow_coders
    Path("editor").write_text('echo "Type hints are a must." >>"$2"')
    args = ("build", "spec.md", "-o", "out", "--review", "--json")
    with at_a_terminal(*args, VISUAL="sh editor", NO_COLOR="1") as (process, terminal):
        terminal.wait_for("Spent so far")
        terminal.answer("[q]uit?", "what")
        terminal.answer("[q]uit?", "c")
        terminal.answer("What should change?", "even for zero")
        terminal.wait_for("twice n, even for zero")
        terminal.answer("[q]uit?", "e")
        terminal.answer("[q]uit?", "a")
        terminal.wait_for("write/T1")
        process.terminate()
        terminal.wait_for("greensand resume out")
        result = json.loads(process.communicate(timeout=60)[0])
    stopped.set()
    assert (process.returncode, result["status"]) == (143, "interrupted")
    assert result["usage"]["tokens"] > 0
    assert any("Type hints are a must." in request.prompt for request in model.requests)
    assert not re.search(rb"\x1b\[(\d+;)*(3\d|9[0-7])[;m]", terminal.screen)
