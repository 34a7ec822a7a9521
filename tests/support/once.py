"""Runs each distinct check once for a whole test run, across its processes.

Scripted teams write the same few projects over and over, and a container costs most of a second.
"""

import hashlib
import json
import os

from greensand.sandbox.jobs import Jobs

_really_do = Jobs.do


def remembering_in(folder):
    """A `Jobs.do` that gives the engine's earlier reply to the same image, job and files."""
    folder.mkdir(exist_ok=True)

    async def do(self, tag, job, files, seconds):
        limits = self.settings.model_dump(mode="json", exclude={"ahead", "jobs"})
        asked = json.dumps([tag, job, limits, ascii(list(files.items()))], sort_keys=True)
        kept = folder / hashlib.sha256(asked.encode()).hexdigest()
        if not kept.exists():
            reply = await _really_do(self, tag, job, files, seconds)
            (draft := kept.with_suffix(f".{os.getpid()}")).write_text(json.dumps(reply))
            draft.replace(kept)
        return json.loads(kept.read_text())

    return do
