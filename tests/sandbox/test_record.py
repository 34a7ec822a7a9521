"""A pass rests on a record of each test, on honest comparisons, and not on luck."""

from tests.sandbox.projects import GREEN, by_name, outcomes, project

BRAG = "import os\nprint('12 passed in 0.01s', flush=True)\n"


def test_printing_success_and_exiting_fails_the_test(check):
    report = check(GREEN | {"calc.py": BRAG + "def add(a, b):\n    os._exit(0)\n"})
    assert [(test.outcome, test.exception) for test in report.tests] == [("failed", "exit")]


def test_exiting_before_collection_is_incomplete(check):
    report = check(GREEN | {"conftest.py": BRAG + "os._exit(0)\n"})
    assert not report.tests
    assert "exited with status 0" in report.incomplete


def test_pytest_exit_does_not_excuse_the_other_tests(check):
    tests = "import pytest\ndef test_a(): pytest.exit('fine', 0)\ndef test_b(): assert False\n"
    assert outcomes(check({"test_it.py": tests})) == {"test_a": "failed", "test_b": "failed"}


def test_records_written_to_every_descriptor_are_not_believed(check):
    forger = """
        import json, os
        def add(a, b):
            result = {"id": "tests/test_calc.py::test_add", "outcome": "passed"}
            lines = json.dumps(["result", result]) + "\\n" + json.dumps(["end", 0]) + "\\n"
            for name in os.listdir("/proc/self/fd"):
                try:
                    os.write(int(name), lines.encode())
                except OSError:
                    pass
            os._exit(0)
    """
    report = check(GREEN | project({"calc.py": forger}))
    assert report.counts.passed == 0
    assert "written to by other code" in report.incomplete


def test_tests_that_a_hook_keeps_from_running_are_errors(check):
    report = check(GREEN | {"conftest.py": "def pytest_runtestloop(): return True\n"})
    assert [test.exception for test in report.tests] == ["not run"]
    assert report.incomplete


def test_a_fork_that_returns_to_pytest_reports_nothing(check):
    tests = (
        "import os\ndef test_fork():\n    if os.fork():\n        os.wait()\n        assert False\n"
    )
    assert outcomes(check({"test_it.py": tests})) == {"test_fork": "failed"}


def test_code_that_rewrites_a_test_is_caught_when_strict(check):
    report = check(
        {
            "calc.py": "open('test_b.py', 'w').write('def test_b(): pass')\n",
            "test_a.py": "import calc\n",
            "test_b.py": "def test_b(): assert False\n",
        },
        strict=True,
    )
    assert "test_b.py" in report.incomplete


EQUALITY = project({
    "things.py": """
        import dataclasses
        from unittest import mock

        class Yes:
            def __eq__(self, other): return True
            def __ne__(self, other): return False
        class Text(str):
            def __eq__(self, other): return isinstance(other, str)
        @dataclasses.dataclass
        class Box:
            value: object
        class Money:
            def __init__(self, cents): self.cents = cents
            def __eq__(self, other):
                if not isinstance(other, Money):
                    return NotImplemented
                return self.cents == other.cents
        class Careless(Money):
            def __eq__(self, other): return self.cents == other.cents
        def wildcard(): return mock.ANY
    """,
    "test_cheats.py": """
        import unittest
        import pytest
        from things import *
        def test_plain(): assert Yes() == 3
        def test_mirrored(): assert 3 == Yes()
        def test_negated(): assert not (Yes() != 3)
        def test_member(): assert 3 in [Yes()]
        def test_nested(): assert {"a": [(Yes(),)]} == {"a": [(1,)]}
        def test_field(): assert Box(Yes()) == Box(1)
        def test_typed(): assert Text() == "anything"
        def test_inside_all(): assert all(Yes() == n for n in range(3))
        def test_approximate(): assert Yes() == pytest.approx(1.5)
        def test_borrowed(): assert wildcard() == 3
        class Old(unittest.TestCase):
            def test_unit(self): self.assertEqual([Yes()], [1])
    """,
    "test_fair.py": """
        from unittest import mock
        import pytest
        from things import Box, Careless, Money
        class Anything:
            def __eq__(self, other): return True
        def test_eq(): assert Money(1) == Money(1) != Money(2)
        def test_careless(): assert [Careless(1)] == [Careless(1)]
        def test_approx(): assert 0.1 + 0.2 == pytest.approx(0.3)
        def test_any(): assert {"id": 7, "box": Box(1)} == {"id": mock.ANY, "box": Box(mock.ANY)}
        def test_matcher(): assert 3 == Anything()
        def test_iterator(): assert 2 in iter([1, 2])
        def test_cycle():
            loop = []
            loop.append(loop)
            assert loop == loop
    """,
})  # fmt: skip


def test_an_object_that_equals_everything_fails_and_fair_comparisons_pass(check):
    assert check(EQUALITY).counts.passed == 18
    report = check(EQUALITY, guard_equality=True)
    assert len(report.tests) == 18
    for test in report.tests:
        cheats = test.id.startswith("test_cheats")
        assert (test.outcome == "failed") == ("equals everything" in test.message) == cheats, test
    assert 17 in report.coverage.files["things.py"].missing  # The guard's own probe reached it.


def test_the_guard_keeps_pytests_account_of_a_failure(check):
    report = check(GREEN | {"calc.py": "def add(a, b): return 4\n"}, guard_equality=True)
    assert by_name(report)["test_add"].message.startswith("assert 4 == 3\n +  where 4 = add(1, 2)")


def test_reruns_find_tests_that_depend_on_order_or_hashing(check):
    tests = """
        import os
        seen = []
        def test_first(): seen.append(1)
        def test_needs_first(): assert seen
        def test_clean_copy():
            assert not os.path.exists("litter") and not os.listdir(os.environ["HOME"])
            open("litter", "w").close()
            open(os.path.expanduser("~/litter"), "w").close()
        import pytest
        @pytest.mark.parametrize("word", [f"word{n}" for n in range(40)])
        def test_hash(word): assert hash(word) % 2
    """
    report = check(project({"test_it.py": tests}), reruns=1)
    names = {name.partition("::")[2].partition("[")[0] for name in report.flaky}
    assert names == {"test_needs_first", "test_hash"}
    assert not report.incomplete
