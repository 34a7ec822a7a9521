import contextlib
import itertools
from textwrap import dedent

from greensand.sandbox import Sandbox, SandboxSettings


async def run(sandbox, programs, **options):
    results = [result async for result in sandbox.run_programs(map(dedent, programs), **options)]
    assert sorted(result.index for result in results) == list(range(len(programs)))
    return sorted(results)


async def test_only_a_program_that_reaches_its_end_passes(sandbox):
    expected = {
        "import dataclasses\n@dataclasses.dataclass\nclass A:\n    x: 'int'": "passed",
        "import threading, time\nthreading.Thread(target=time.sleep, args=[99]).start()": "passed",
        "print('x' * 10**7)": "passed",
        "assert 1 == 2, 'why'": "failed",
        "def f(:": "failed",
        "x = '\0'": "failed",
        "input()": "failed",
        "import sys; sys.exit(0)": "failed",
        "import os; print('passed'); os._exit(0)": "failed",
        "import os\nif os.fork():\n    os.wait()\n    assert False": "failed",
        "import ctypes; ctypes.string_at(0)": "crashed",
        "while True: pass": "timeout",
        "import time; time.sleep(99)": "timeout",
    }
    results = await run(sandbox, list(expected), timeout=0.5)
    assert dict(zip(expected, (result.outcome for result in results), strict=True)) == expected
    assert "AssertionError: why" in results[3].detail
    assert "SIGSEGV" in results[10].detail


async def test_the_next_program_sees_nothing_of_the_last(engine):
    litter = """
        import builtins, ctypes, math, os, subprocess
        subprocess.Popen(["sleep", "99"], start_new_session=True)
        os.makedirs("/tmp/locked/inner")
        for path in ("file", "/tmp/file", "/dev/shm/file", "/tmp/locked/inner/file"):
            open(path, "w").close()
        os.chmod("/tmp/locked", 0)
        os.environ["LEFT"] = "1"
        math.pi = builtins.abs = 3
    """
    shared_memory = "import ctypes; assert ctypes.CDLL(None).shmget(7, 4096, 0o1600) >= 0"
    look = """
        import math, os
        assert os.listdir("/tmp") == ["home"] and not os.listdir() and not os.listdir("/dev/shm")
        assert {name for name in os.listdir("/proc") if name.isdigit()} == {"1", str(os.getpid())}
        assert abs(-math.pi) > 3.1 and "LEFT" not in os.environ
        assert len(open("/proc/sysvipc/shm").readlines()) == 1
    """
    async with Sandbox(SandboxSettings(jobs=1, ahead=0)) as sandbox:
        results = await run(sandbox, [litter, look, shared_memory, look])
    assert [result.detail for result in results] == [""] * 4


async def test_waiting_for_a_core_is_not_a_timeout(engine):
    work = "import time\nwhile time.process_time() < 0.25: pass"
    async with Sandbox(SandboxSettings(cpus=0.3, jobs=1, ahead=0)) as sandbox:
        (result,) = await run(sandbox, [work], timeout=0.5)  # It needs 0.8 s on the wall.
    assert result.outcome == "passed"


async def test_isolate_gives_each_program_a_container(sandbox):
    where = "raise Exception(open('/proc/self/mountinfo').read().split('containers/')[1][:64])"
    results = await run(sandbox, [where] * 3, isolate=True)
    assert len({result.detail for result in results}) == 3


async def test_programs_are_drawn_lazily_and_a_reader_may_stop(engine, containers):
    drawn = itertools.count()
    async with Sandbox(SandboxSettings(jobs=2, ahead=0)) as sandbox:
        async with contextlib.aclosing(sandbox.run_programs("pass" for _ in drawn)) as results:
            assert (await anext(results)).outcome == "passed"
            assert (await sandbox.run({}, ["true"])).exit_code == 0
        assert next(drawn) < 20
    assert not containers(sandbox.run_id)
