"""A scripted team for a one-function spec. Its engineer is wrong once."""

import json

SPEC = "# Double\n\n`double(n)` in the module `doubling` returns twice `n`.\n\n>>> double(2)\n4\n"
WRONG = "def double(n: int) -> int:\n    return n + 2\n"
RIGHT = "def double(n: int) -> int:\n    return n * 2\n"
TESTS = "from doubling import double\n" + "".join(
    f"\n\ndef test_r1_case_{n}():\n    assert double({n}) == {2 * n}\n" for n in (0, 3, 5)
)
DESIGN = {
    "name": "doubling",
    "modules": [
        {
            "path": "doubling.py",
            "requirements": ["R1"],
            "interfaces": [{"signature": "def double(n: int) -> int"}],
        }
    ],
}


def team(request):
    role = request.step.partition("/")[0]
    if role == "product_manager":
        text = "double returns twice n" + ", even for zero" * ("even for zero" in request.prompt)
        quotes = ["`double(n)` in the module `doubling` returns twice `n`."]
        quotes += ["even for zero"] * ("even for zero" in request.prompt)
        return json.dumps({"title": "Double", "requirements": [{"quotes": quotes, "text": text}]})
    if role == "architect":
        return json.dumps(DESIGN)
    if role == "project_manager":
        return json.dumps({"tasks": [{"id": "T1", "files": ["doubling.py"]}]})
    if role == "qa":
        return f"```python\n{TESTS}```"
    return f"doubling.py\n```python\n{RIGHT if WRONG in request.prompt else WRONG}```"
