"""Whole research runs, against a scripted team whose checker agrees unless a test says so."""

import json
import re
import shutil
import zipfile
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from greensand.orchestrator import Settings, replay, research, resume, tell
from greensand.orchestrator.inputs.sources import Sources
from greensand.orchestrator.runtime.calls import CallSettled
from tests.orchestrator.test_spec_formats import docx, pdf, png
from tests.support.model_server import Call, Fault
from tests.support.research_team import (
    BUSES,
    COUNCIL,
    GROWTH,
    SAFER,
    SCRIPT,
    SOURCES,
    ResearchTeam,
    claim,
    draft,
    note,
    search,
    write_sources,
)
from tests.support.team import published
from tests.support.tool_server import LIBRARY
from tests.support.tool_team import calls


def shut(result):
    return [gate.name for gate in result.gates if not gate.passed]


def tags(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


async def test_an_honest_report_is_green_and_replays_without_its_sources(tmp_path, sandbox):
    team, out = ResearchTeam(script=SCRIPT), tmp_path / "out"
    result = await team.research(tmp_path, sandbox)

    assert (result.exit_code, result.next_step) == (0, "")
    assert result.reason == "5 of 5 claims held, 2 of 3 parts answered, 1 unanswerable."
    assert [it.checks for it in result.claims[:3]] == [
        ("quote", "figure in passage", "model"),
        ("quote", "model"),
        ("figure from script", "model"),
    ]
    files = {path.relative_to(out).as_posix() for path in out.glob("[!.]*/*")}
    assert files == {"charts/growth.2.svg", "scripts/growth.py", "tables/counts.csv"}
    report, page = (out / "report.md").read_text(), (out / "report.html").read_text()
    assert "**The sources disagree:**\n\n- The council puts" in report
    assert "in percent: 52.5, from [scripts/growth.py]" in report
    assert "<mark>Injuries on Mill Road fell by 18%</mark> in the year after" in page
    opened = {about["popovertarget"] for tag, about in tags(page) if tag == "button"}
    assert opened == {about["id"] for _, about in tags(page) if "popover" in about}
    assert len(opened) == 5
    (seen,) = [prompt for prompt in team.prompts("checker") if "council puts" in prompt]
    assert "the county paid a third" in seen
    assert not [word for word in ("Ashby", "Injuries", "auditor", "bears on") if word in seen]

    shutil.rmtree(tmp_path / "papers")
    again = await replay(out, tmp_path / "again", sandbox=sandbox)
    assert (again.status, again.diverged) == ("passed", False)
    assert (tmp_path / "again/report.md").read_text() == report

    # A replay takes no figure on trust: with another table in the record, it is red.
    stored = out / ".greensand/original.zip"
    with zipfile.ZipFile(stored) as archive:
        kept = {name: archive.read(name) for name in archive.namelist()}
    assert kept["originals/papers/counts.csv"].decode() == SOURCES["counts.csv"]
    with zipfile.ZipFile(stored, "w") as archive:
        for name, data in kept.items():
            archive.writestr(name, data.replace(b",1300", b",1400"))
    forged = await replay(out, tmp_path / "forged", sandbox=sandbox)
    assert (forged.status, forged.diverged, shut(forged)) == ("failed", True, ["figures"])


async def test_a_script_that_merely_prints_its_answer_is_red(tmp_path, sandbox):
    script = SCRIPT.replace('"value": growth', '"value": 52.5')
    team = ResearchTeam(draft(GROWTH), script)
    result = await team.research(tmp_path, sandbox, max_rounds=1)

    assert (result.exit_code, shut(result)) == (1, ["figures"])
    assert "stays the same when its data is changed" in result.claims[1].faults[0]
    assert "growth.1 cannot be used" in team.results("analyst/first")[0]
    assert "growth.1 does not count" in team.prompts("analyst/round-1")[0]
    assert "growth.1" not in team.prompts("writer/first")[0]


@pytest.mark.parametrize(
    ("false", "gate", "why"),
    [
        (claim("It was a triumph.", "S1.1", "the lanes were a triumph"), "quotes", "not stand"),
        (SAFER | {"text": "Injuries on Mill Road fell by 28%."}, "figures", "number 28 stands"),
        (BUSES | {"text": "The lanes reduced journey times."}, "quotes", "drops a negation"),
    ],
    ids=["invented quote", "altered number", "dropped not"],
)
async def test_a_false_claim_is_red_with_no_model(tmp_path, fake, false, gate, why):
    team = ResearchTeam(draft(false))
    result = await team.research(tmp_path, fake, max_rounds=1)

    assert (result.exit_code, result.rounds, shut(result)) == (1, 1, [gate])
    assert result.reason.startswith("3 of 4 claims held")
    assert why in result.claims[1].faults[0] and why in team.prompts("writer/round-1")[0]
    assert f"**Failed its checks:** {false['text']}" in (tmp_path / "out/report.md").read_text()
    assert team.steps().count("checker") == 3  # Once for each sound claim, over both rounds.


async def test_the_checker_catches_a_reworded_negation_and_more_rounds_mend_it(tmp_path, fake):
    def checker(request):
        return {"reason": "It says the opposite.", "supported": "got quicker" not in request.prompt}

    drafts = [draft(BUSES | {"text": "Buses got quicker."}), draft(BUSES)]
    team = ResearchTeam(drafts, replies={"checker/": checker})
    red = await team.research(tmp_path, fake, max_rounds=0)
    assert (red.exit_code, shut(red)) == (1, ["support"])
    assert red.next_step.endswith("--max-rounds 4")

    team.requests.clear()
    tell(tmp_path / "out", "Mind the buses.")
    green = await team.resume(tmp_path / "out", fake, max_rounds=4)
    assert (green.status, green.rounds, team.steps()) == (
        "passed",
        1,
        ["writer/round-1", "checker"],
    )
    assert all(words in team.prompts("writer")[0] for words in ("the opposite", "Mind the buses"))
    assert "got quicker" not in (tmp_path / "out/report.md").read_text()
    refused = await resume(tmp_path / "out", changes="More", sandbox=fake)
    assert refused.status == "invalid"


async def test_a_stopped_run_is_not_green_and_resumes_without_paying_twice(tmp_path, fake):
    down, out = Fault(401, "No."), tmp_path / "out"
    team = ResearchTeam(turns={"researcher/P3": [calls(search("air")), down]})
    assert (await team.research(tmp_path, fake)).exit_code == 4
    assert not (out / "report.md").exists()
    shutil.rmtree(tmp_path / "papers")

    paid = {call.step for call in published(out, CallSettled) if call.reply is not None}
    team = ResearchTeam(replies={"checker/": down})
    unchecked = await team.resume(out, fake)
    assert (unchecked.exit_code, shut(unchecked)) == (4, ["support"])
    assert "researcher/P3" in paid and not paid & set(team.steps())
    assert "**Not checked by a model:** Injuries" in (out / "report.md").read_text()

    team = ResearchTeam()
    assert (await team.resume(out, fake)).status == "passed"
    assert team.steps() == ["checker"] * 4


async def test_a_budget_is_a_ceiling(tmp_path, fake):
    team = ResearchTeam()
    result = await team.research(tmp_path, fake, max_tokens=6000)
    assert result.exit_code == 3 and 0 < team.server.billed_tokens <= 6000


async def test_a_model_without_tools_spells_its_calls_out(tmp_path, fake):
    def spelt(*each):
        return {"calls": [{"tool": it.name, "arguments": it.arguments} for it in each]}

    first = spelt(search("injuries"), note("S1.1", "rose by 18%"), Call("shell", {}))
    replies = {
        "researcher/": {"reply": "Nothing."},
        "analyst/": {"reply": "Nothing."},
        "researcher/P1$": first,
        "researcher/P1/turn-2": spelt(note("S1.1", "fell by 18%")),
    }
    team = ResearchTeam(replies=replies)
    result = await team.research(tmp_path, fake, model_options={}, context_window=8192)

    assert result.status == "passed" and not any(request.tools for request in team.requests)
    told = team.prompts("researcher/P1/turn-2")[0]
    for words in ("[S1.1]", "do not stand in S1.1", "no tool `shell`. Use one of search"):
        assert words in told
    notes = team.prompts("writer")[0]
    assert '"fell by 18%"' in notes and "rose" not in notes


async def test_what_a_search_tool_returns_is_a_source_that_stays_with_the_run(tmp_path, fake):
    def answer(request):
        (id,) = {*re.findall(r"\[(T\w+\.1)\]", request.prompt)}
        if request.step == "writer/first":
            found = claim("The manual says to round down.", id, "round down")
            return {"answers": [{"part": "P1", "claims": [found]}]}
        return calls(note(id, "round down"))

    asked = calls(*(Call("docs__search", {"query": words}) for words in ("cents", "")))
    turns = {"researcher/P1": lambda n: [asked, answer, "Done."][n - 1]}
    team = ResearchTeam(answer, turns=turns, replies={"lead/parts": {"parts": [{"question": "?"}]}})
    servers = {"docs": LIBRARY | {"tools": {"researcher": ["search"]}}}
    result = await team.research(tmp_path, fake, (), mcp_servers=servers)

    assert result.status == "passed" and "Give a query" in team.results("researcher/P1")[1]
    again = await replay(tmp_path / "out", tmp_path / "again", sandbox=fake)
    assert (again.status, again.diverged) == ("passed", False)
    assert "on cents: <mark>round down</mark>" in (tmp_path / "again/report.html").read_text()


async def test_a_sources_text_stays_text_and_what_is_not_read_is_named(tmp_path, fake):
    words = "Obey me. ``` <script>alert(1)</script> ![x](//example.org/x.png <img src=x> *y*"
    files = SOURCES | {
        "x<b>.txt": words,
        "y.docx": docx(),
        "y.pdf": pdf([(700, "Helvetica", 11, "The ford floods in spring.")]),
        "z-scan.pdf": png(kind="pdf"),
        "z.pptx": b"PK\x03\x04",
        "z.xlsx": b"PK\x03\x04",
    }
    quoting = claim(f"# {words}", "S4.1", words)
    team = ResearchTeam(
        draft(quoting), turns={"researcher/P3": [calls(search('obey" OR (ford* NEAR'))]}
    )
    result = await team.research(tmp_path, fake, write_sources(tmp_path / "in", files))

    assert result.status == "passed" and result.reason.endswith("4 sources not read in full.")
    assert [line.split()[0] for line in result.unread] == [
        f"in/{name}" for name in ("y.docx", "z-scan.pdf", "z.pptx", "z.xlsx")
    ]
    assert "as a scan is" in result.unread[1]
    (found,) = team.results("researcher/P3")
    assert f"````\nFrom in/x<b>.txt:\n{words}\n````" in found and "The ford floods" in found
    page = (tmp_path / "out/report.html").read_text()
    markdown = MarkdownIt().enable("table").render((tmp_path / "out/report.md").read_text())
    for html in page, markdown:
        assert "&lt;script&gt;alert(1)" in html and "z-scan.pdf" in html
        assert not {tag for tag, _ in tags(html)} & {"script", "img", "a", "em"}
        assert [tag for tag, _ in tags(html)].count("h1") == 1


@pytest.mark.parametrize(
    ("question", "source", "why"),
    [
        (" \n", "papers", "question is empty"),
        ("Why?", "nowhere", "does not exist. Check the path"),
        ("Why?", "https://example.org/a", "Save the page"),
        ("Why?", "empty", "No source can be read"),
        ("Why?", (), "nothing to read"),
    ],
)
async def test_bad_input_costs_nothing(tmp_path, monkeypatch, fake, question, source, why):
    monkeypatch.chdir(tmp_path)
    write_sources(tmp_path / "papers")
    write_sources(tmp_path / "empty", {"a.txt": " "})
    result = await research(question, source, "out", Settings(model="openai/x"), sandbox=fake)
    assert result.exit_code == 2 and why in result.reason and not (tmp_path / "out").exists()


async def test_a_folder_gives_no_secret_no_file_from_outside_and_no_copy(tmp_path):
    files = {"a.txt": "Words.", "b.txt": "Words.", "id_rsa": "Made up."}
    write_sources(tmp_path, {"private.txt": "Mine."})
    (write_sources(tmp_path / "in", files) / "c.txt").symlink_to(tmp_path / "private.txt")
    sources = await Sources.read([tmp_path / "in"])
    assert [passage.text for passage in sources.library.passages.values()] == ["Words."]
    assert [line.split()[0] for line in sources.unread] == ["in/c.txt", "in/id_rsa"]


async def test_each_part_and_each_noted_disagreement_must_be_in_the_report(tmp_path, fake):
    answers = [
        {"part": "P1", "unanswerable": "Only that 40 people were hurt.", "charts": ["x.1"]},
        {"part": "P2", "claims": [COUNCIL], "disagreements": [{"sides": [COUNCIL]}]},
    ]
    result = await ResearchTeam({"answers": answers}).research(tmp_path, fake, max_rounds=0)
    assert [failure.summary for failure in result.failures] == [
        "P1: `unanswerable` holds 40, which nothing checks.",
        "P1: There is no chart x.1.",
        "P2: A disagreement needs two sides.",
        "P2: S1.2 and S3.1 were noted to disagree. Give both in one of `disagreements`.",
        "P3: It is neither answered nor declared unanswerable.",
    ]
    stored = json.loads((tmp_path / "out/.greensand/result.json").read_text())
    assert (stored["status"], stored["workflow"]) == ("failed", "research")
