"""Questions, from the keyboard and from flags."""

import json
import signal

from tests.cli.team import team
from tests.cli.test_terminal import at_a_terminal

QUESTIONS = [
    {
        "units": [1],
        "question": f"What of {what}?\x1b]0;title\x07",
        "default": f"{what} are doubled.",
    }
    for what in ("floats", "strings", "lists")
]


def asks(request):
    if request.step.startswith("product_manager"):
        units = "1-5" if "| Question |" in request.prompt else "1-2"
        items = [{"units": [units], "text": "double returns twice n"}]
        return json.dumps({"title": "Double", "requirements": items, "questions": QUESTIONS})
    return team(request)


def test_ctrl_c_at_a_question_keeps_the_answers_so_far(model, greensand):
    model.script = asks
    with at_a_terminal("build", "spec.md", "-o", "out", "--review", "--json") as (
        process,
        terminal,
    ):
        terminal.wait_for("Default: floats are doubled.")
        terminal.answer("Your answer:", "Refuse them")
        terminal.wait_for("Your answer:")
        process.send_signal(signal.SIGINT)
        terminal.wait_for("greensand resume out")
        result = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 130
    assert [question["answer"] for question in result["questions"]] == ["Refuse them", None, None]
    assert b"\x1b]0" not in terminal.screen

    for wrong, error in (("Yes", "give its number"), ("1=Yes", "These do: 2, 3")):
        ran = greensand("resume", "out", "--answer", wrong)
        assert (ran.code, error in ran.err) == (2, True)
    ran = greensand("resume", "out", "--answer", "3=a=b", "--json")
    answers = [question["answer"] for question in ran.json["questions"]]
    assert answers == ["Refuse them", "strings are doubled.", "a=b"]
    assert ran.json["next_step"] == "greensand resume out --approve"
