import re
from typing import NamedTuple


class PlanError(Exception):
    def __init__(self, message, line=None):
        super().__init__(message)
        self.line = line


class Job(NamedTuple):
    duration: int
    needs: tuple[str, ...]


def parse(text):
    jobs, lines = {}, {}
    for number, raw in enumerate(text.splitlines(), start=1):
        line = raw.partition("#")[0].strip()
        if not line:
            continue
        match = re.fullmatch(r"(\w+)\s+([1-9]\d*)\s*(?::([\w\s]*))?", line)
        if not match or match[1] in jobs:
            raise PlanError("malformed or repeated job", number)
        jobs[match[1]] = Job(int(match[2]), tuple((match[3] or "").split()))
        lines[match[1]] = number
    for name, job in jobs.items():
        if set(job.needs) - jobs.keys():
            raise PlanError("unknown need", lines[name])
    return jobs
