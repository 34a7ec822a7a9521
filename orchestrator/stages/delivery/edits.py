"""Takes up what the user changed in the output folder before a resume."""

import base64
import difflib
from pathlib import Path

from greensand.orchestrator.inputs.later_spec import without_answers
from greensand.orchestrator.inputs.spec import read_record
from greensand.orchestrator.inputs.text_files import read_text
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.stages import pages
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.participants import USER, note
from greensand.orchestrator.stages.project import Project
from greensand.roles.documents.source import FilesKept, SourceChanged
from greensand.roles.documents.spec import Amendment, Spec
from greensand.roles.documents.tests import GivenTests
from greensand.roles.spec_parts import without_examples
from greensand.roles.spec_sections import ANSWERS, as_record
from greensand.roles.state import State
from greensand.sandbox.project import read_tree


def take_edits(pool: Pool[State], project: Project, workspace: Workspace, step: str) -> None:
    """Publish what the user changed in the output folder since the run stopped."""
    state, start, paths = project.state, project.start, project.language.paths
    is_code, is_test = project.language.syntax.is_code, paths.is_test
    added = [path for path in read_tree(workspace.root) if is_code(path) or is_test(path)]
    expected = project.with_documents()
    edits = workspace.edits(expected, added)
    derived = start.as_delivered(expected).keys() - expected
    texts = {path: start.decode(path, new) for path, new in edits.items() if path not in derived}
    source, tests, data, kept = {}, {}, {}, {}
    record = f"{start.docs_folder}/spec.md"
    for path, text in texts.items():
        folder, _, name = path.rpartition("/")
        if path == record or path in state.plan.spec.placed(f"{start.docs_folder}/spec"):
            _edit_spec(pool, f"{step}/spec", workspace.root / record)
        elif (
            folder == start.docs_folder
            and name in ("requirements.md", "design.md")
            and not state.plan.graph.tasks
        ):
            _amend(
                pool, project, f"{step}/{name}", name, read_text(workspace.root / path, "document")
            )
        elif project.is_own_test(path) and text is not None:
            source[path] = text
        elif is_test(path) and not is_code(path):
            data[path] = base64.b64encode(edits[path]).decode()
        elif text is None:
            raise InvalidInput(
                f"Your edit of {path} is not UTF-8 text. Save it as UTF-8, then resume."
            )
        elif is_test(path) and (folder or paths.is_collected(path)):
            tests[path] = text
        elif path in (*state.plan.design.paths, *state.source.files) or (
            is_code(path) and not paths.off_limits(path)
        ):
            source[path] = text
        else:
            kept[path] = text
    if project.examples_path in tests:
        note(pool, "You edited the tests of the spec's examples, so that file now stands for them.")
    if source:
        pool.publish(
            USER, step, SourceChanged(files=source, cause="edited", round=len(state.loop.rounds))
        )
    if tests or data:
        pool.publish(USER, step, GivenTests(files=tests, binary=data))
    if kept:
        pool.publish(USER, step, FilesKept(files=kept))


def _edit_spec(pool: Pool[State], step: str, path: Path) -> None:
    stored, state = read_record(path), pool.state
    spec, (_, found, answers) = without_answers(stored), as_record(stored.text).partition(ANSWERS)
    answers = _in_words(state.plan.answers.strip(), answers.strip()) if found else ""
    if state.plan.graph.tasks and (answers or _words(spec) != _words(state.plan.spec)):
        if not state.loop.contradictions:
            raise InvalidInput(
                f"The words of {path} have changed, but the old ones are being built. Move the "
                "file away and resume, then ask for the change with `greensand update`."
            )
        note(pool, "You edited the spec after the requirements were drawn from it.")
    if not state.plan.graph.tasks and state.plan.requirements.requirements:
        pool.publish(USER, step, Amendment(text=answers))  # Even an empty one has the plan redrawn.
    pool.publish(USER, step, spec)


def _words(spec: Spec) -> object:
    return without_examples(spec.text).split(), spec.attachments


def _amend(pool: Pool[State], project: Project, step: str, name: str, text: str) -> None:
    """An edited document becomes words of the user's, which its author must then follow."""
    if changes := _in_words(
        pages.documents(project.state.plan, project.language).get(name, ""), text
    ):
        document = "design" if name == "design.md" else "requirements"
        pool.publish(USER, step, Amendment.model_validate({"text": changes, "document": document}))


def _in_words(was: str, text: str) -> str:
    old, new = was.split("\n"), text.split("\n")
    changes = []
    for kind, a1, a2, b1, b2 in difflib.SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        before, after = " ".join(old[a1:a2]).strip(), " ".join(new[b1:b2]).strip()
        if kind == "equal" or before.split() == after.split():
            continue
        heading = next((line for line in reversed(new[:b1]) if line.startswith("## `")), "")
        place = f"In {heading[3:]}: " if heading else ""
        replaced = f'Instead of "{before}": ' if before else ""
        changes.append(f"- {place}{replaced}{after}" if after else f"- {place}Leave out: {before}")
    return "\n".join(changes)
