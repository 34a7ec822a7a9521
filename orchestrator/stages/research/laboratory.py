"""Runs each script in fresh containers: on its data, and then on changed data."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.stages.research.altering import CHANGES, altered
from greensand.roles.languages.python.scripts import script_command, script_path
from greensand.roles.participant import Participant
from greensand.roles.ports import Unusable
from greensand.roles.research.documents import Calculation, Output, Recalculated
from greensand.roles.research.dossier import Dossier, key_of
from greensand.roles.research.outputs import moves, read_outputs
from greensand.sandbox.errors import PackageError, ProjectError
from greensand.sandbox.results import CommandResult
from greensand.sandbox.runner import Runner

_PARTICIPANT = Participant("sandbox", (), (Recalculated,))
_CLEARLY = 0.1  # A smaller change may be lost when the writer rounds.


@dataclass(frozen=True)
class SandboxLaboratory:
    pool: Pool[Dossier]
    runner: Runner
    packages: Sequence[str]
    timeout: float

    async def prepare(self) -> None:
        """So that a package which cannot be had stops the run before it costs anything."""
        await self.runner.prepare(self.packages)

    async def run(
        self, calculation: Calculation, data: Mapping[str, str] | None = None
    ) -> CommandResult:
        files = {
            **(data or self._data(calculation)),
            script_path(calculation.name): calculation.script,
        }
        command = script_command(calculation.name)
        try:
            return await self.runner.run(
                files, command, packages=self.packages, timeout=self.timeout
            )
        except PackageError:
            raise
        except ProjectError as error:
            return CommandResult(command=tuple(command), exit_code=None, limit=str(error))

    async def recalculate(self, calculation: Calculation) -> Recalculated:
        key, data = key_of(calculation), self._data(calculation)
        if key not in self.pool.state.recalculated:
            again, others = await self._outputs(calculation, data), tuple[Output, ...]()
            for way in range(len(CHANGES)) if data and again else ():
                changed = {p: await asyncio.to_thread(altered, p, data[p], way) for p in data}
                others += await self._outputs(calculation, changed)
                if all(moves(output, others, _CLEARLY) for output in again):
                    break
            # With no data to change, it is the same on any.
            runs = Recalculated(key=key, again=again, altered=others if data else again)
            self.pool.publish(_PARTICIPANT, f"script/{calculation.name}/{key}", runs)
        return self.pool.state.recalculated[key]

    def _data(self, calculation: Calculation) -> dict[str, str]:
        return {path: self.pool.state.data(path) or "" for path in calculation.data}

    async def _outputs(
        self, calculation: Calculation, data: Mapping[str, str]
    ) -> tuple[Output, ...]:
        """A crash is no other answer, but what was printed before it counts."""
        with suppress(Unusable):
            return read_outputs((await self.run(calculation, data)).output)
        return ()
