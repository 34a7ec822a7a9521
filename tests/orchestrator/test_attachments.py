"""What becomes of a spec's sample data, images and ids in a run."""

import io
import re
import subprocess
from base64 import b64decode

import pytest
from PIL import Image

from greensand.orchestrator.runtime.calls import CallReserved
from greensand.roles.documents.plan import Design
from greensand.roles.pictures import data_url
from greensand.roles.ports import Picture, Request, Turn
from tests.orchestrator.test_providers import CLAUDE, GEMINI, GPT, GPT_RESPONSES
from tests.orchestrator.test_spec_files import CSV, write
from tests.orchestrator.test_spec_formats import png
from tests.support.gateways import quick_models, rig  # noqa: F401
from tests.support.model_server import in_turn
from tests.support.team import DESIGN, GOOD, SPEC, TESTS, TOTAL, Team, block, published, qa_reply

READS_IT = f"""
def test_r1_sample():
    with open("docs/spec/sample.log", "rb") as file:
        data = file.read()
    assert data == {CSV!r}
    assert total([len(data), 1]) == {len(CSV) + 1}
"""
# Were the file not beside the stubs, this could not be collected, and would be refused.
AT_IMPORT = "\nimport os\n\nSIZE = os.path.getsize('docs/spec/sample.log')\n"


def spec_in(tmp_path):
    text = f"{SPEC}\nPrices come as in [this](sample.log), and [that](https://example.com/a).\n"
    return write(tmp_path / "spec", {"spec.md": text, "sample.log": CSV})


async def test_sample_data_reaches_every_sandbox_and_a_clone(tmp_path, sandbox):
    replies = {
        "qa/r1_to_r2$": qa_reply(TESTS + AT_IMPORT + READS_IT),
        "engineer/write": [block(GOOD) + block("Name", "docs/spec/sample.log"), block(GOOD)],
    }
    team, out = Team(replies, spec=spec_in(tmp_path)), tmp_path / "out"
    result = await team.build(out, sandbox)
    assert result.status == "passed", result.reason
    assert any("test_r1_sample" in test.id for test in result.report.tests)
    assert "may not change docs/spec/sample.log" in team.prompts("engineer/write")[1]
    assert any("https://example.com/a" in note for note in result.notes)
    assert all("Kühlschrank;3" in request.prompt for request in team.requests)
    git = ["git", "-c", "core.autocrlf=input", "-C", out]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "add", "."], check=True)
    assert subprocess.check_output([*git, "show", ":docs/spec/sample.log"]) == CSV


async def test_a_patch_carries_the_data_and_an_edit_of_it_is_an_edit_of_the_spec(tmp_path, fake):
    project = write(tmp_path / "project", {"prices.py": TOTAL})
    team, out = Team({"architect": DESIGN}, spec=spec_in(tmp_path)), tmp_path / "out"
    assert (await team.build(out, fake, from_project=project, review=True)).exit_code == 6
    (out / ".greensand/docs/spec/sample.log").write_bytes(CSV + b"\r\nTee;5")
    await team.resume(out, fake, approve=True, max_rounds=0)
    assert "Tee;5" in team.prompts("engineer/write")[0]
    subprocess.run(["git", "apply", out / "change.patch"], cwd=project, check=True)
    assert (project / "docs/spec/sample.log").read_bytes() == CSV + b"\r\nTee;5"


async def test_a_kit_binds_the_architect_and_keeps_its_ids(tmp_path, fake):
    text = "- **FR-001**: `total` sums.\n- **FR-002**: `discount` takes a percent off.\n"
    files = {"spec.md": text, "plan.md": "One file, and no Redis.", "tasks.md": "- [ ] T001 Start"}
    cited = [{"units": [n], "text": "It works.", "criteria": [f"§{n} is right"]} for n in (1, 2)]
    replies = {"product_manager/requirements": {"requirements": cited}}
    team, out = Team(replies, spec=write(tmp_path / "001-prices", files)), tmp_path / "out"
    result = await team.build(out, fake, review=True, safeguards={"proofs": True})
    assert [(r.id, r.spec_ids) for r in result.requirements] == [
        ("R1", ("FR-001",)),
        ("R2", ("FR-002",)),
    ]
    assert "R2.1: [FR-002] is right" in (out / "docs/requirements.md").read_text()
    assert "Begin a criterion with the unit" in team.prompts("product_manager")[0]
    assert "bind you" in team.prompts("architect")[0]
    assert published(out, Design)[0].services == ()


@pytest.mark.parametrize("sees", [True, False])
async def test_images_go_to_a_model_that_takes_them_or_are_named(tmp_path, fake, sees):
    files = {"spec.md": f"{SPEC}\n![Page](page.png)", "page.png": png((4000, 30)), "b.png": "No."}
    team, out = Team(spec=write(tmp_path / "spec", files)), tmp_path / "out"
    options = {"openai/scripted": {"sees_images": sees}}
    result = await team.build(out, fake, model_options=options)
    assert result.status == "passed"
    (said,) = (note for note in result.notes if "were not shown" in note)
    assert ("page.png" in said, "b.png" in said) == (not sees, True)
    sent = {url for r in team.requests for url in re.findall(r"base64,([^']+)", str(r.body))}
    assert [Image.open(io.BytesIO(b64decode(url))).size for url in sent] == [(1568, 12)] * sees
    journal = (out / ".greensand/journal.jsonl").read_text()
    assert not any(url in journal for url in sent)
    reserved = [call.prompt_tokens for call in published(out, CallReserved)]
    assert (min(reserved) > Picture.MOST_TOKENS) == sees


@pytest.mark.usefixtures("quick_models")
@pytest.mark.parametrize("model", [CLAUDE, GPT, GPT_RESPONSES, GEMINI])
async def test_each_provider_gets_an_image_in_its_own_form(tmp_path, model):
    url, turns = data_url(png()), (Turn("system", "Look."), Turn("user", "What is it?"))
    with rig(tmp_path, in_turn("good"), *model) as r:
        seeing = r.gateway.model_for("qa")
        assert seeing.sees_images
        await seeing.ask(Request("a", turns, shared=1, pictures=(Picture("a.png", url),)), str)
        assert str(r.server.requests[0].body).count(url.partition(",")[2]) == 1


async def test_a_kits_plan_chooses_the_language(tmp_path, fake):
    files = {"spec.md": "- **FR-001**: It sums.", "plan.md": "**Language/Version**: Rust 1.75"}
    result = await Team(spec=write(tmp_path / "spec", files)).build(tmp_path / "out", fake)
    assert (result.status, "asks for Rust" in result.reason) == ("invalid", True)
