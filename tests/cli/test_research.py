import json
from pathlib import Path

from tests.support.research_team import QUESTION, SAFER, ResearchTeam, draft, write_sources


def test_research_ends_red_and_resumes_to_green(model, greensand, monkeypatch):
    model.script = ResearchTeam([draft(SAFER | {"text": "Injuries fell by 81%."}), draft(SAFER)])
    monkeypatch.setenv("GREENSAND_CONTEXT_WINDOW", "100000")
    write_sources(Path("papers"))
    Path("deck.key").write_bytes(bytes(range(256)))
    options = ("--source", "papers", "--source", "deck.key", "--tactics", "tools", "-o", "out")

    red = greensand("research", QUESTION, *options, "--max-rounds", "0", "--junit", "junit.xml")
    assert red.code == 1 and "split the question into 3 parts" in red.err
    for words in ("Failed: 3 of 4 claims held", "number 81", "deck.key is binary", "out/report.md"):
        assert words in red.out
    assert 'failures="1"' in Path("junit.xml").read_text()

    green = greensand("resume", "out", "--max-rounds", "1", "--json")
    assert (green.code, green.json["parts"][2]["state"]) == (0, "unanswerable")
    assert json.loads(Path("out/.greensand/result.json").read_text())["claims"][1]["checks"]
