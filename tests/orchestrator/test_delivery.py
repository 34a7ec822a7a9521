"""The patch and the output folder both come to exactly the files that the project ends with."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.orchestrator.inputs.start import Existing, Start
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.roles.languages.choice import choose_language
from greensand.sandbox.files import File, Link
from greensand.sandbox.project import read_tree
from tests.support.team import TESTS, Team, block, qa_reply

PYTHON = choose_language()
SCRIPT = b"#!/bin/sh\n"
NAMES = ["a.txt", "é b.txt", 'say "a"\t\\.txt', "bin/run", "deep/er/x"]
PIECES = st.sampled_from([SCRIPT, b"a\n", b"b\r\n", b"\n", b"-- a\n", b"\0\xff", b"end"])
FILES = st.builds(File, st.lists(PIECES, max_size=3).map(b"".join), st.booleans())
LINKS = st.sampled_from([File(Link(b"main.py")), File(Link(b"./main.py"))])
TREES = st.fixed_dictionaries(
    {"main.py": st.just(File(b""))}, optional=dict.fromkeys(NAMES, FILES) | {"link": FILES | LINKS}
)


def git(folder, *arguments, **options):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, **options)


def put(folder, files):
    for path, file in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(file.content, Link):
            (folder / path).symlink_to(file.content.decode())
        else:
            (folder / path).write_bytes(file.content)
            (folder / path).chmod(0o755 if file.executable else 0o644)
    return folder


def seen(files):
    return {path: (*file, type(file.content)) for path, file in files.items()}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(TREES, TREES, st.sampled_from(["", "services/a b"]), st.booleans())
def test_any_project_becomes_any_other(tmp_path_factory, old, new, subfolder, rename):
    if rename and "a.txt" in old:
        new = {p: file for p, file in new.items() if p != "a.txt"} | {"moved/a.txt": old["a.txt"]}
    root, out = tmp_path_factory.mktemp("repository"), Workspace(tmp_path_factory.mktemp("out"))
    if subfolder:
        git(root, "init", "-q")
    project = put(root / subfolder, old)
    out.store(out.snapshot, Existing.read(project).snapshot())
    start = Existing.load(out.snapshot, PYTHON)
    out.deliver(start.as_delivered(start.files))
    out.deliver(start.as_delivered(new))

    delivered = read_tree(out.root)
    patch = delivered.pop("change.patch").content
    git(project, "apply", "--allow-empty", "--whitespace=nowarn", input=patch)
    assert seen(read_tree(project)) == seen(delivered) == seen(new)
    assert all(any(folder.iterdir()) for folder in out.root.glob("*/**"))


def test_modes_follow_files_and_shebangs():
    files = {"tool": b"\x7fELF\0", "run": b"echo\n", "sourced": SCRIPT, "a.py": b"", "old": b"x\n"}
    start = Existing(PYTHON, files, frozenset({"tool", "run"}))
    written = {"bin/tool": files["tool"], "run": "true\n", "sourced": "#!/bin/bash\n"}
    written |= {"a.py": "#!/usr/bin/python\n", "new": "#!/bin/sh\n", "notes": "#\n"}
    delivered = start.as_delivered(start.changed(written, removed=["tool", "old"]))
    executable = {path for path, file in delivered.items() if file.executable}
    assert executable == {"bin/tool", "run", "a.py", "new"}
    assert b"rename from tool\nrename to bin/tool\n" in delivered["change.patch"].content
    assert "old" not in delivered


def test_a_new_projects_script_is_executable(tmp_path):
    Workspace(tmp_path).deliver(Start(PYTHON).as_delivered({"run": "#!/bin/sh\n", "a": "a"}))
    assert read_tree(tmp_path) == {"run": File(SCRIPT, True), "a": File(b"a")}


@pytest.mark.parametrize("text", ["café", "a → b"])
def test_a_plain_document_grows_into_utf_8(text):
    start = Existing(PYTHON, {"README.md": b"Plain words.\n"})
    assert start.changed({"README.md": text}) == {"README.md": text.encode()}


async def test_a_change_through_a_link_in_a_subfolder_of_a_repository(tmp_path, sandbox, fake):
    old = b"#!/usr/bin/env python3\ndef fee(cents):\n    return 400\n\n\nCURRENCY = 'EUR'"
    files = {
        "common/ship.py": File(old, True),
        "ship.py": File(Link(b"common/ship.py")),
        "tests/test_ship.py": File(b"import ship\ndef test_euro():\n    assert ship.CURRENCY\n"),
    }
    git(tmp_path, "init", "-q")
    project, out = put(tmp_path / "services/ship", files), tmp_path / "out"
    spec = "The fee is a tenth of the order, rounded down."
    module = {"path": "ship.py", "requirements": ["R1"]}
    fixed = "    return math.floor(cents / 10)"
    replies = {
        "product_manager": {"requirements": [{"quotes": [spec], "text": spec}]},
        "architect/design/0/look": {"read": ["ship.py"]},
        "architect": {
            "name": "ship",
            "modules": [module | {"interfaces": [{"signature": "def fee(cents)"}]}],
        },
        "qa/r1$": qa_reply("from ship import fee\n\ndef test_r1():\n    assert fee(59) == 5\n"),
        "qa/": "NONE",
        "engineer/write": [
            block(f"def fee(cents):\n{fixed}", "ship.py") + "DONE",
            block(f"<<<<<<< SEARCH\n    return 400\n=======\n{fixed}\n>>>>>>> REPLACE", "ship.py")
            + "DONE",
        ],
    }
    team = Team(spec=spec, base=replies)
    result = await team.build(out, sandbox, from_project=project, gates={"coverage": 0})
    assert result.status == "passed", result.reason
    assert (await team.resume(out, fake)).status == "passed"

    git(project, "apply", out / "change.patch")
    new = old.replace(b"    return 400", fixed.encode()).replace(b"def", b"import math\ndef")
    for folder in (project, out):
        assert read_tree(folder)["common/ship.py"] == File(new, True)
        assert (folder / "ship.py").is_symlink()


async def test_screenshots_are_in_the_report_and_not_in_the_json(tmp_path, sandbox):
    shot = """
def test_r1_shot(tmp_path):
    (tmp_path / "page.png").write_bytes(b"\\x89PNG\\r\\n\\x1a\\n")
    assert total([1]) == 1
"""
    result = await Team({"qa/r1_to_r2$": qa_reply(TESTS + shot)}).build(tmp_path, sandbox)
    assert "data:image/png;base64,iVBORw0KGgo" in (tmp_path / ".greensand/report.html").read_text()
    assert "iVBORw0KGgo" not in result.model_dump_json()
