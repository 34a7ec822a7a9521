"""Projects and specs that are many times the size of the other tests'."""

import cProfile

from tests.support.large import large_team, source


async def test_forty_modules_are_built_and_mended_in_an_8k_window(tmp_path, sandbox):
    # The crash also fails the tests of the seven modules that rest on tariff 5.
    team = large_team(40, slips={5: "surcharge //= amount - amount", 33: "surcharge += 1"})
    result = await team.build(tmp_path, sandbox, context_window=8192, small_steps=False)
    assert (result.status, result.tests.passed, result.rounds) == ("passed", 80, 1), result.reason
    fixes = {request.step for request in team.requests if "/fix/" in request.step}
    assert fixes == {"engineer/fix/T5/round-1", "engineer/fix/T33/round-1"}
    assert all((tmp_path / f"tariffs/tariff_{n}.py").read_text() == source(n) for n in range(1, 41))
    assert max(request.prompt_tokens + request.max_tokens for request in team.requests) <= 8192
    [prompt] = team.prompts("engineer/write/T7$")
    assert "def scale_3(" in prompt and "def scale_30(" not in prompt


async def test_examples_add_little_work_to_a_long_spec(tmp_path, fake):
    """Counted in function calls, which vary little from run to run. The ratio is near 1.2."""

    async def calls(size, examples):
        out, team = tmp_path / f"{size}-{examples}", large_team(size, examples=examples)
        with cProfile.Profile() as profile:
            result = await team.build(out, fake)
        assert (result.status, result.tests.passed) == ("passed", size * (2 + examples))
        return sum(entry.callcount for entry in profile.getstats())

    await large_team(1, examples=True).build(tmp_path / "imports", fake)
    assert await calls(25, examples=True) < 1.3 * await calls(25, examples=False)
