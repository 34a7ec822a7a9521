"""What becomes of a spec's sample data in a run."""

import subprocess

from tests.orchestrator.test_spec_files import CSV, write
from tests.support.team import DESIGN, GOOD, SPEC, TESTS, TOTAL, Team, block, qa_reply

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
