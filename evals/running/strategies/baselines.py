"""What the team is measured against: one call, and one engineer with feedback."""

from greensand.evals.running.attempt import Attempt, Solution
from greensand.evals.running.strategies.coder import Coder


async def solo(attempt: Attempt) -> Solution:
    """One call. An unusable reply is not asked for again."""
    coder = Coder(attempt)
    async with coder.language.parsing(attempt.settings.sandbox):
        return Solution(files=await coder.write(retries=0))


async def loop(attempt: Attempt) -> Solution:
    """`solo`'s call, then fixes until the spec's examples and the engineer's own tests pass."""
    coder = Coder(attempt)
    async with coder.language.parsing(attempt.settings.sandbox):
        return await coder.mend(await coder.write(), attempt.settings.max_rounds)
