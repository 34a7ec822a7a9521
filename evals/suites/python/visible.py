"""The tests that a strategy may run while it works: the spec's examples, and its own."""

from greensand.evals.suites.files import TextFiles
from greensand.evals.suites.tasks import TaskBrief
from greensand.orchestrator.inputs.spec import parse_spec
from greensand.roles.languages.python.examples import example_tests
from greensand.roles.languages.python.paths import module_name
from greensand.roles.languages.python.syntax import definitions, parse_or_empty

EXAMPLE_TESTS = "tests/test_spec_examples.py"


def with_examples(task: TaskBrief, files: TextFiles) -> TextFiles:
    """With no design to go by, each name is imported from the file that defines it."""
    if task.language != "python":
        return files
    homes = {
        name: module_name(path)
        for path, text in files.items()
        if path.endswith(".py") and path != "tests/test_own.py"
        for name, _ in definitions(parse_or_empty(text))
    }
    homes |= {name: module_name(task.paths[0]) for name in task.names}
    return {**files, EXAMPLE_TESTS: example_tests(parse_spec(task.spec), homes)}
