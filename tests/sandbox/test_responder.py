import pytest

from greensand.sandbox import CheckOptions, SandboxError, SandboxSettings
from greensand.sandbox.responder import Responder

COUNTER = """
import json, sys
for count, line in enumerate(sys.stdin, 1):
    if (asked := json.loads(line)) == "always" or (asked, count) == ("once", 3):
        sys.exit("It broke.")
    print(json.dumps([count, asked]), flush=True)
"""


def test_one_container_answers_until_it_is_lost_or_let_go(engine):
    responder = Responder({"counter.py": COUNTER}, ("python", "counter.py"), CheckOptions())
    long = "😀\n" * 100_000
    with responder.held(SandboxSettings()):
        assert [responder.ask("a"), responder.ask(long)] == [[1, "a"], [2, long]]
        assert responder.ask("once") == [1, "once"]
    with responder.held(SandboxSettings()):
        assert responder.ask("a") == [1, "a"]
        with pytest.raises(SandboxError, match="ended in the sandbox: It broke"):
            responder.ask("always")
