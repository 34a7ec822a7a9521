"""A scripted research team and its sources. All of it is model-written, and the town is made up."""

import re
from pathlib import Path

from greensand.orchestrator import research
from tests.support.model_server import Call, ModelServer
from tests.support.tool_team import ToolTeam, calls

QUESTION = "Did the cycle lanes of Ashby work, and what did they cost?"
SOURCES = {
    "council.md": """\
# Cycle lanes review

## Safety

Injuries on Mill Road fell by 18% in the year after the lanes opened. The lanes did not reduce
journey times for buses.

## Cost

The scheme cost £2.4 million, of which the county paid a third.
""",
    "gazette.html": "<h1>Lanes over budget</h1><p>The <a href='https://example.org/99'>scheme</a> "
    "cost £3.1 million, according to the auditor.</p>",
    "counts.csv": "year,road,cyclists\n2021,Mill,800\n2021,High,400\n2022,Mill,1100\n"
    "2022,High,450\n2023,Mill,1300\n2023,High,530\n",
}
SCRIPT = """\
import collections, csv, json

total = collections.Counter()
for row in csv.DictReader(open("tables/counts.csv")):
    total[row["year"]] += float(row["cyclists"])
growth = 100 * (total["2023"] / total["2021"] - 1)
print(json.dumps({"figure": "Growth in cyclists from 2021 to 2023, in percent", "value": growth}))
series = {"Cyclists": list(total.values())}
print(json.dumps({"chart": "Cyclists by year", "x": list(total), "series": series}))
"""
PARTS = [
    {"question": "Did safety and cycling change?", "compute": "The growth in cyclists."},
    {"question": "What did the scheme cost?"},
    {"question": "What became of the air?"},
]


def claim(text, *cited, figures=()):
    pairs = zip(cited[::2], cited[1::2], strict=True)
    return {
        "text": text,
        "citations": [{"passage": passage, "quote": quote} for passage, quote in pairs],
        "figures": list(figures),
    }


SAFER = claim("Injuries on Mill Road fell by 18%.", "S1.1", "Injuries on Mill Road fell by 18%")
BUSES = claim("The lanes did not reduce bus journey times.", "S1.1", "journey times for buses")
GROWTH = claim("Cycling grew by 52.5% from 2021 to 2023.", figures=["growth.1"])
COUNCIL = claim("The council puts the cost at £2.4 million.", "S1.2", "cost £2.4 million")
AUDITOR = claim("The auditor puts it at £3.1 million.", "S3.1", "The scheme cost £3.1 million")


def draft(*first, charts=(), summary=(SAFER,)):
    answers = [
        {"part": "P1", "claims": list(first), "charts": list(charts)},
        {"part": "P2", "disagreements": [{"sides": [COUNCIL, AUDITOR]}]},
        {"part": "P3", "unanswerable": "No source measures the air."},
    ]
    return {"summary": list(summary), "answers": answers}


def search(query):
    return Call("search", {"query": query})


def note(passage, quote, **more):
    return Call("note", {"finding": "It bears on it.", "passage": passage, "quote": quote, **more})


def run(script, name="growth"):
    return Call("run", {"name": name, "script": script})


def write_sources(folder, files=SOURCES):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


class ResearchTeam(ToolTeam):
    """Without a `script` the analyst computes nothing, so the `fake` sandbox will do."""

    def __init__(self, writer=None, script=None, turns=None, replies=None):
        honest = draft(BUSES, GROWTH, charts=["growth.2"]) if script else draft(BUSES)
        base = {
            "lead/parts": {"parts": PARTS},
            "writer/": writer or honest,
            "checker/": {"reason": "It says so.", "supported": True},
        }
        own = {
            "researcher/P1": [calls(search("injury")), calls(note("S1.1", "fell by 18%"))],
            "researcher/P2": [
                calls(search("cost of the scheme")),
                calls(note("S1.2", "cost £2.4 million", contradicts="S3.1")),
            ],
            "researcher/P3": [calls(search("air pollution")), "Nothing on the air."],
            "analyst/first": [calls(run(script))] if script else [],
        }
        super().__init__(own | (turns or {}), replies, base=base)

    def __call__(self, request):
        reply = super().__call__(request)
        return reply(request) if callable(reply) else reply

    def steps(self):
        return [re.sub(r"checker/\w+", "checker", request.step) for request in self.requests]

    async def research(self, folder: Path, sandbox, sources=None, **settings):
        """The run goes to `folder/out`."""
        sources = write_sources(folder / "papers") if sources is None else sources
        with ModelServer(self) as self.server:
            chosen = self.settings(self.server, **settings)
            return await research(QUESTION, sources, folder / "out", chosen, sandbox=sandbox)
