"""`update` does what a change of the spec asks for, and no more."""

import json
import shutil
from pathlib import Path

import pytest

from greensand.orchestrator import Settings, replay, resume, update
from greensand.orchestrator.stages.delivery import landing
from tests.support.changes import BUILD, HALF, LIMIT, LOWER, NO_DISCOUNT, TESTS, TO_HALF, change
from tests.support.model_server import Fault, ModelServer
from tests.support.team import (
    DISCOUNT,
    GOOD,
    MODULE,
    QUICK,
    REQUIREMENTS,
    SPEC,
    TOTAL,
    Team,
    block,
    qa_reply,
    ruling,
)
from tests.support.tool_team import CHECK, ToolTeam, calls, edit, shell, write


async def built(tmp_path, sandbox, replies=None, **settings):
    """As a fresh clone has it."""
    result = await Team(BUILD | (replies or {})).build(
        tmp_path / "first", sandbox, **{"safeguards": {"proofs": True}} | settings
    )
    assert result.status == "passed", result.reason
    ignore = shutil.ignore_patterns(".greensand")
    return shutil.copytree(tmp_path / "first", tmp_path / "shop", ignore=ignore)


@pytest.fixture
async def shop(tmp_path, sandbox, _clones={}):  # noqa: B006
    """One build serves all the tests of a process."""
    if not _clones:
        _clones.update(files_in(await built(tmp_path, sandbox)))
    for path, text in _clones.items():
        (tmp_path / "shop" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / path).write_text(text)
    return tmp_path / "shop"


def files_in(folder):
    paths = (p for p in folder.rglob("*") if p.is_file() and ".greensand" not in p.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


async def updated(team, folder, spec, sandbox, safeguards=None, kind="auto", **settings):
    with ModelServer(team) as server:
        chosen = team.settings(server, safeguards, **settings)
        return await update(folder, spec, chosen, kind=kind, sandbox=sandbox)


def script(replies):
    return Team(base=replies)


def changes(result):
    return [(change.id, change.kind) for change in result.changes]


async def test_a_changed_criterion_gets_new_tests_and_the_rest_stays(shop, sandbox):
    (shop / "prices.py").write_bytes(f"# By hand.\n{GOOD}".replace("\n", "\r\n").encode())
    (shop / ".env").write_text("KEY=1")
    with (shop / "conftest.py").open("a") as file:
        file.write("# By hand too.\n")
    before, team = files_in(shop), script(TO_HALF)
    result = await updated(team, shop, HALF, sandbox, {"proofs": True, "final_run": True})
    assert (result.status, result.out) == ("passed", str(shop)), result.reason
    assert changes(result) == [("R2.1", "changed")]
    assert [(c.id, c.state) for c in result.criteria] == [
        (id, "proved") for id in ("R1.1", "R2.1", "R2.2")
    ]
    assert "install" in [gate.name for gate in result.gates]
    assert result.usage.calls == 4
    wanted = f"# By hand.\n{GOOD}".replace("<= 100", "<= 50").replace("\n", "\r\n")
    assert (shop / "prices.py").read_bytes() == wanted.encode()
    after = files_in(shop)
    tests = "".join(text for path, text in after.items() if path.startswith("tests/"))
    assert ("r2c1_refuses" in tests, "r2c1_half" in tests, tests.count("r2c2")) == (False, True, 1)
    assert "pytest" not in after["tests/test_prices.py"]
    for path in (".env", "conftest.py", "pyproject.toml"):
        assert after[path] == before[path]
    assert after["docs/spec.md"] == HALF
    assert "- R2.1: refuses over 50\n- R2.2: lowers" in after["docs/requirements.md"]
    assert "A person edited conftest.py, prices.py" in team.prompts("engineer/")[0]
    assert "By hand" not in "".join(team.prompts("qa/") + team.prompts("product_manager/"))
    assert "Write new ones for R2.1." in team.prompts("qa/")[0]
    assert not shop.with_name("shop.update").exists()
    again = await replay(shop, shop.with_name("again"), sandbox=sandbox)
    assert (again.status, again.diverged, again.changes) == ("passed", False, result.changes)
    finished = await resume(shop, changes="Add VAT", sandbox=sandbox)
    assert finished.reason.endswith(f"greensand update {shop} --changes 'Add VAT'")


async def test_a_removed_feature_must_go_and_its_ids_are_not_used_again(shop, sandbox):
    hidden = change(DISCOUNT.strip(), DISCOUNT.replace("discount", "_off") + "discount = _off")
    gone = block(TOTAL) + "DONE"  # The team may drop its own helpers without quoting them.
    team = script(NO_DISCOUNT | {"engineer/write": hidden, "engineer/fix": gone})
    spec = SPEC.partition("`discount")[0]
    result = await updated(team, shop, spec, sandbox, kind="whole")
    assert (result.status, result.rounds) == ("passed", 1), result.reason
    assert changes(result) == [("R2.1", "removed"), ("R2.2", "removed")]
    assert "Remove discount: its old tests still pass" in team.prompts("engineer/fix")[0]
    assert not team.prompts("qa/")
    assert [path for path, text in files_in(shop).items() if "discount" in text] == [
        "docs/tasks.md"
    ]

    count = {"signature": "def count(prices: list[int]) -> int"}
    test = "from prices import count\ndef test_r3c1_counts():\n    assert count([5, 5]) == 2\n"
    replies = {
        "product_manager/revision": {"requirements": [{"units": ["3-4"], "text": "It counts."}]},
        "architect/redesign": {
            "modules": [MODULE | {"requirements": ["R3"], "interfaces": [count]}]
        },
        "qa/": qa_reply(test),
        "engineer/write": change(
            TOTAL.strip(), TOTAL + "def count(prices):\n    return len(prices)"
        ),
    }
    words = "Add `count(prices)`, which counts them.\n\n    >>> count([1])\n    1\n"
    result = await updated(script(replies), shop, words, sandbox)
    assert (result.status, changes(result)) == ("passed", [("R3.1", "added")]), result.reason
    stored = (shop / "docs/spec.md").read_text()
    assert stored.startswith(spec.strip()) and stored.endswith(words)
    assert "count([1])" in (shop / "tests/test_spec_examples.py").read_text()
    assert (shop / ".greensand/earlier/1/journal.jsonl").is_file()
    for same in (words, spec):  # The change is in the record, and stays there.
        result = await updated(script({}), shop, same, sandbox)
        assert (result.status, result.usage.calls) == ("passed", 0), result.reason
        assert (shop / "docs/spec.md").read_text() == stored


async def test_a_rewrapped_spec_needs_no_model_and_its_green_is_checked(shop, sandbox):
    wrapped = SPEC.replace(" A percent\noutside", "\nA  percent outside")
    (shop / "docs/spec.md").write_text(wrapped)
    (shop / "docs/design.md").write_text("My notes\n")
    settings = Settings(safeguards=QUICK | {"proofs": True})
    result = await update(shop, settings=settings, sandbox=sandbox)
    assert (result.status, result.changes, result.usage.calls) == ("passed", (), 0)
    assert [criterion.state for criterion in result.criteria] == ["proved"] * 3
    assert list(result.report.coverage.files) == ["prices.py"]
    assert any("Your edit of docs/design.md is not kept" in note for note in result.notes)
    assert (shop / "docs/spec.md").read_text() == wrapped
    (shop / "prices.py").write_text(GOOD.replace("100 - percent", "100 + percent"))
    broken = await update(shop, settings=settings, sandbox=sandbox)
    assert (broken.status, "verify --fix" in broken.reason) == ("failed", True)


async def test_until_green_the_project_is_untouched_and_no_edit_is_overwritten(shop, sandbox):
    before, attempt = files_in(shop), shop.with_name("shop.update")
    result = await updated(script(TO_HALF | {"engineer/write": Fault(401)}), shop, HALF, sandbox)
    assert (result.status, result.next_step) == ("provider_error", f"greensand resume {attempt}")
    assert files_in(shop) == before
    refused = await updated(script({}), shop, HALF, sandbox)
    assert (refused.status, f"resume {attempt}" in refused.reason) == ("invalid", True)

    (shop / "prices.py").write_text(f"{GOOD}# Meanwhile.\n")
    (shop / "notes.txt").write_text("Mine")
    before, team = files_in(shop), script(TO_HALF)
    result = await team.resume(attempt, sandbox)
    assert (result.status, "prices.py changed in" in result.reason) == ("failed", True)
    assert files_in(shop) == before
    assert [request.step for request in team.requests] == ["engineer/write/T1/turn-1"]

    merged = (attempt / "prices.py").read_text() + "# Meanwhile.\n"
    for folder in (attempt, shop):
        (folder / "prices.py").write_text(merged)
    result = await script({}).resume(attempt, sandbox)
    assert (result.status, result.out, attempt.exists()) == ("passed", str(shop), False)
    assert ((shop / "prices.py").read_text(), (shop / "docs/spec.md").read_text()) == (merged, HALF)
    assert any(note.startswith("notes.txt changed") for note in result.notes)


async def test_a_write_that_fails_half_way_is_undone(shop, sandbox, monkeypatch):
    before, real = files_in(shop), Path.replace

    def replace(source, target):
        if (
            source.parent.name == "landing"
            and Path(target).name == "test_prices.py"
            and source.name.startswith("new")
        ):
            raise PermissionError(13, "Permission denied", str(target))
        return real(source, target)

    monkeypatch.setattr(landing.Path, "replace", replace)
    result = await updated(script(TO_HALF), shop, HALF, sandbox)
    assert (result.status, "Permission denied" in result.reason) == ("failed", True)
    assert files_in(shop) == before


async def test_a_test_of_an_untouched_criterion_is_withdrawn_only_on_the_specs_words(shop, sandbox):
    both = TO_HALF["engineer/write"].removesuffix("DONE") + change(
        "    return sum(prices)", "    return sum(prices) if len(prices) < 3 else 0"
    )
    replies = {
        "engineer/write": both,
        "engineer/fix": "DISPUTE test_r1c1_sums: it is in my way",
        "product_manager/ruling": ruling("withdrawn"),
    }
    before = files_in(shop)
    result = await updated(script(TO_HALF | replies), shop, HALF, sandbox, max_rounds=1)
    assert (result.status, [r.decision for r in result.rulings]) == ("failed", ["upheld"])
    assert files_in(shop) == before


async def test_an_edit_at_odds_with_the_spec_is_not_undone_unasked(shop, sandbox):
    (shop / "prices.py").write_text(GOOD.replace("sum(prices)", "sum(prices[:2])"))
    team = script(TO_HALF)
    result = await updated(team, shop, HALF, sandbox)
    assert (result.status, team.prompts("engineer/")) == ("review", [])
    assert "test_r1c1_sums failed before any change" in result.reason


async def test_engineers_with_tools_keep_up_their_own_tests_and_the_readme(tmp_path, sandbox):
    own = "from prices import discount\ndef test_all():\n    assert discount(5, 100) == 0\n"
    files = [
        write("prices.py", GOOD),
        write("tests/test_own.py", own),
        write("README.md", "To 100\n"),
    ]
    turns = {
        "engineer/write": [calls(*files)],
        "qa/r1_to_r2$": [calls(write("tests/acceptance/test_a.py", TESTS))],
    }
    folder = tmp_path / "shop"
    result = await ToolTeam(turns, BUILD).build(folder, sandbox, safeguards={"proofs": True})
    assert result.status == "passed"
    (folder / "tests/test_mine.py").write_text("def test_mine():\n    assert 1 + 1 == 2\n")
    edits = [edit("prices.py", "<= 100", "<= 50"), edit("README.md", "100", "50")]
    turns = {
        "engineer/write": [
            calls(*edits, shell("rm tests/test_own.py"), write("tests/test_mine.py", ""), CHECK)
        ],
        "qa/r1_to_r2$": [calls(write("tests/acceptance/test_half.py", LIMIT), CHECK)],
    }
    team = ToolTeam(turns, base=TO_HALF)
    result = await updated(team, folder, HALF, sandbox)
    assert result.status == "passed", result.reason
    after = files_in(folder)
    assert sorted(Path(path).name for path in after if "/test_" in path) == [
        *("test_a.py", "test_half.py", "test_mine.py", "test_spec_examples.py")
    ]
    assert (after["README.md"], "1 + 1" in after["tests/test_mine.py"]) == ("To 50\n", True)
    assert GOOD.strip() in team.prompts("engineer/write")[0]
    assert (len(team.prompts("engineer/")), len(team.prompts("qa/"))) == (2, 1)


async def test_a_build_of_the_first_release_is_updated_from_its_journal(tmp_path, fake):
    folder = tmp_path / "shop"
    await Team().build(folder, fake)
    assert not (folder / "docs/greensand.json").exists()
    clone = shutil.copytree(folder, tmp_path / "clone", ignore=shutil.ignore_patterns(".greensand"))
    refused = await updated(script({}), clone, HALF, fake)
    assert (refused.status, "greensand verify SPEC" in refused.reason) == ("invalid", True)
    result = await updated(script(TO_HALF), folder, HALF, fake)
    assert (result.status, changes(result)) == ("passed", [("R2.1", "changed")]), result.reason
    assert json.loads((folder / "docs/greensand.json").read_text())["text"] == HALF


async def test_with_from_the_roles_see_the_earlier_spec_and_assumptions(tmp_path, fake):
    await Team().build(tmp_path / "shop", fake)
    team = Team({"product_manager/requirements": Fault(401)}, spec="Add VAT to each total.")
    await team.build(tmp_path / "out", fake, from_project=tmp_path / "shop")
    earlier = team.prompts("product_manager/")[0].partition("<earlier>")[2]
    assert SPEC in earlier and REQUIREMENTS["assumptions"][0] in earlier


@pytest.mark.parametrize(
    ("reply", "objection"),
    [
        ({"background": ["4"]}, "Put each of R2.1, R2.2 in"),
        ({"requirements": [LOWER]}, "Put each of R2.2 in"),
        ({"requirements": [LOWER | {"units": [], "kept": ["R2.2"]}]}, "Nothing accounts for §4"),
        ({"removed": [{"criteria": ["R2"]}], "background": ["4"]}, "Nothing accounts for §3"),
        ({"removed": [{"criteria": ["R7.1"]}]}, "no criterion R7.1"),
        ({"requirements": [LOWER | {"id": "R1"}]}, "R1 has no criterion R2.1"),
    ],
)
async def test_a_revision_that_passes_over_something_goes_back(shop, fake, reply, objection):
    team = script({"product_manager/revision": reply})
    result = await updated(team, shop, HALF, fake)
    assert (result.status, objection in team.prompts("product_manager/")[1]) == ("failed", True)


async def test_the_recorded_services_run_from_the_first_check_and_lost_tests_are_no_error(
    shop, fake
):
    record = json.loads((shop / "docs/greensand.json").read_text())
    record["design"]["services"] = ["redis"]
    (shop / "docs/greensand.json").write_text(json.dumps(record))
    (shop / "tests/test_prices.py").unlink()
    fake.real, check, asked = None, fake.check, []
    fake.check = lambda files, options: asked.append(options.services) or check(files, options)
    result = await updated(script({}), shop, None, fake)
    assert set(asked) == {("redis",)}
    assert (result.status, "not R2" in result.reason) == ("failed", True)


async def test_a_spec_that_may_be_either_whole_or_a_change_is_refused(shop, fake):
    result = await updated(script({}), shop, "# Prices\n\nNo discount over half.\n", fake)
    assert (result.status, "--as change" in result.reason) == ("invalid", True)


async def test_no_folder_of_the_users_choice_is_taken_for_an_attempt(shop, fake):
    result = await update(shop, out=shop.with_name("other.update"), sandbox=fake)
    assert (result.status, "Give -o another name" in result.reason) == ("invalid", True)
