"""Coverage, from counters that are written into the source. They go wherever the source goes:
through any runner or build, into other processes, and into a browser."""

import codecs
import contextlib
import json
import subprocess
from collections import defaultdict
from collections.abc import Sequence

from ..supervisor.planting import Fault
from ..supervisor.process import RunnerCrashed
from ..supervisor.project import read
from ..supervisor.suites import coverage
from ..supervisor.wire import Json
from . import beacons, layout
from .marks import Marks
from .paths import HITS, NODE, SCRIPTS
from .project import NodeCopy


class Counters:
    def __init__(self, project: NodeCopy, options: Json, *, with_faults: bool) -> None:
        self.lines: dict[str, list[int]] | None = options["lines"]
        source = options["source"]
        source = filter(layout.is_product, project.files) if source is None else source
        self._sources = {
            path: project.files[path].removeprefix(codecs.BOM_UTF8)
            for path in source
            if layout.can_run(path) and path in project.files
            if self.lines is None or path in self.lines
        }
        self.measured = list(self._sources)
        self.tests_by_line: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._hit: set[int] = set()
        job = {"strict": options["strict"], "faults": with_faults}
        job["port"] = beacons.PORT if "browser" in options["services"] else None
        self._found = _analyse(job, self._sources)
        self.counted = {path: it["text"].encode() for path, it in self._found.items()}
        """The sources with their counters."""

    def read(self, marks: Marks, tests: Sequence[str]) -> None:
        """Take in what the run has left. What ran outside of any test is credited to ""."""
        places = {c["id"]: (p, c["line"]) for p, it in self._found.items() for c in it["counters"]}
        named = defaultdict(list)
        for test in tests:  # A mark cannot tell tests of one name apart.
            for name in {test, test.rpartition(" [")[0]}:
                named[name].append(test)
        for row in set((read(HITS, 2**28) or b"").splitlines()):
            with contextlib.suppress(ValueError, KeyError):
                moment, counter = map(int, row.split())
                path, line = places[counter]
                self._hit.add(counter)
                running = [n for n in marks.running_at(moment) if layout.JOIN in n]
                self.tests_by_line[path][line].update(
                    [t for n in running for t in named[n]] or [""]
                )

    def report(self) -> Json:
        return coverage({path: self._of_file(path) for path in self.measured})

    def faults(self, path: str, *, plausible: bool) -> list[Fault]:
        return [
            Fault(
                path,
                f["line"],
                range(*f["lines"]),
                f["start"],
                f["end"],
                f["text"].encode(),
                f["about"].encode(),
            )
            for f in self._found.get(path, {}).get("faults", ())
            if f["plausible" if plausible else "mutant"]
        ]

    def _of_file(self, path: str) -> Json:
        # Of a file that does not parse, nothing is known to have run.
        written = enumerate(self._sources[path].splitlines(), 1)
        whole = [{"id": -1, "line": n, "last": n} for n, line in written if line.strip()]
        counters = self._found[path]["counters"] if path in self._found else whole
        if self.lines is not None:
            wanted = set(self.lines[path])
            counters = [c for c in counters if wanted.intersection(range(c["line"], c["last"] + 1))]
        lines = [(c["line"], c["id"] in self._hit) for c in counters if "to" not in c]
        arms = [((c["line"], c["to"]), c["id"] in self._hit) for c in counters if "to" in c]
        executed = {line for line, ran in lines if ran}
        return {
            "executed": sorted(executed),
            "missing": sorted({line for line, _ in lines} - executed),
            "executed_branches": sorted(arm for arm, ran in arms if ran),
            "missing_branches": sorted(arm for arm, ran in arms if not ran),
        }


def _analyse(job: Json, sources: dict[str, bytes]) -> dict[str, Json]:
    texts = {}
    for path, source in sources.items():
        with contextlib.suppress(UnicodeError):
            texts[path] = source.decode()
    if not texts:
        return {}
    done = subprocess.run(
        ["node", f"{SCRIPTS}/analyse.cjs"],
        input=json.dumps(job | {"texts": texts}).encode(),
        capture_output=True,
        env={"PATH": f"{NODE}/bin"},
        check=False,
    )
    if done.returncode:
        raise RunnerCrashed(f"The sources could not be parsed: {done.stderr[-1500:]!r}")
    return dict(json.loads(done.stdout))
