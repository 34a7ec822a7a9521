"""Code that runs away is a failed check with a name, and what it may touch is little."""

import json
import socket
import tracemalloc

import pytest

from greensand.sandbox import ProjectError, Sandbox, SandboxSettings
from tests.sandbox.projects import by_name, outcomes, project, until

SPINS = project({
    "calc.py": "def f():\n    return 1\n",
    "test_spin.py": """
        import signal, subprocess
        import calc
        def test_before(): assert calc.f()
        def test_spins():
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            open("child", "w").write(str(subprocess.Popen(["sleep", "600"]).pid))
            print("so far")
            while True: pass
        def test_after():
            import os
            assert not os.path.exists("/proc/" + open("child").read())
    """,
})  # fmt: skip


def test_a_spinning_test_is_named_and_the_rest_still_run(check):
    report = check(SPINS, test_timeout=0.5)
    assert list(outcomes(report).values()) == ["passed", "failed", "passed"]
    spun = by_name(report)["test_spins"]
    assert (spun.exception, spun.output, spun.frames[-1].line) == ("time limit", "so far\n", 9)
    assert (report.incomplete, report.coverage.percent) == ("", 100)


def test_the_overall_limit_keeps_earlier_results(check):
    report = check(SPINS, timeout=3)
    assert [test.exception for test in report.tests] == ["", "time limit", "not run"]
    assert "test_spins" in report.incomplete


def test_a_test_that_blocks_every_signal_is_still_stopped(check):
    deaf = """
        import signal, time
        def test_deaf():
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            time.sleep(600)
        def test_next(): pass
    """
    report = check(project({"test_it.py": deaf}), test_timeout=0.3)
    assert [test.exception for test in report.tests] == ["time limit", ""]


def test_a_flood_of_output_is_cut_to_its_ends(check):
    flood = """
        import os
        def test_flood():
            os.write(1, b"head \\xff\\xfe")
            for _ in range(500):
                os.write(1, b"x" * 2**20)
            os.write(2, b"tail")
            raise ValueError("\\ud800" + "y" * 10**6)
    """
    tracemalloc.start()
    report = check(project({"test_it.py": flood}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    output = report.tests[0].output
    assert output.startswith("head \ufffd")
    assert output.endswith("tail")
    assert "bytes left out" in output
    assert peak < 5 * 2**20
    assert len(json.dumps(json.loads(report.model_dump_json()))) < 50_000


async def test_each_exhausted_limit_is_named(engine):
    greedy = """
        import ctypes, os, subprocess
        def test_memory():
            hoard = []
            while True: hoard.append(b"x" * 2**24)
        def test_segfault():
            ctypes.string_at(0)
        def test_scratch(tmp_path):
            try:
                (tmp_path / "big").write_bytes(b"x" * 2**25)
            finally:
                (tmp_path / "big").unlink()
        def test_modest(): pass
        def test_processes():
            while True: subprocess.Popen(["sleep", "600"])
    """
    settings = SandboxSettings(memory_mb=256, processes=32, scratch_mb=16, ahead=0)
    async with Sandbox(settings) as sandbox:
        report = await sandbox.check(project({"test_it.py": greedy}))
        with pytest.raises(ProjectError, match="scratch_mb"):
            await sandbox.check({"big.bin": b"x" * 2**25})
    assert {name: test.exception for name, test in by_name(report).items()} == {
        "test_memory": "memory limit",
        "test_segfault": "SIGSEGV",
        "test_scratch": "scratch limit",
        "test_modest": "",
        "test_processes": "process limit",
    }
    assert by_name(report)["test_segfault"].frames[-1].line == 7


def test_the_container_is_locked_down(check, monkeypatch, tmp_path):
    monkeypatch.setenv("A_SECRET_KEY", "1")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        report = check(project({"test_it.py": f"""
            import os, pathlib, signal, socket
            import pytest
            status = dict(line.split(":", 1) for line in open("/proc/self/status"))

            def test_user(): assert os.getuid() and os.getgid()
            def test_capabilities(): assert int(status["CapBnd"], 16) == 0
            def test_privileges(): assert int(status["NoNewPrivs"]) == 1
            def test_seccomp(): assert int(status["Seccomp"]) == 2
            def test_root(): assert os.statvfs("/").f_flag & os.ST_RDONLY
            def test_home(): pathlib.Path.home().joinpath("file").write_text("")
            def test_environment(): assert "A_SECRET_KEY" not in os.environ
            def test_host_files(): assert not os.path.exists({str(tmp_path)!r})
            def test_interfaces(): assert [name for _, name in socket.if_nameindex()] == ["lo"]
            def test_host_listener():
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection({listener.getsockname()})
            def test_the_runners_stream():
                with pytest.raises(PermissionError):
                    open("/proc/1/fd/1", "w")
            def test_the_runner_ignores_signals():
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGSTOP, signal.SIGKILL):
                    os.kill(1, number)
        """}))  # fmt: skip
    assert report.counts.passed == 12, [test for test in report.tests if test.outcome != "passed"]


async def test_the_engine_is_given_every_limit_and_no_mount(engine, containers):
    async with Sandbox(SandboxSettings(cpus=0.9, runtime="runc")) as sandbox:
        (first,) = await until(lambda: containers(sandbox.run_id, "running"))
        found = engine.api.inspect_container(first["Id"])
    host = found["HostConfig"]
    assert (host["NanoCpus"], host["PidsLimit"], host["Runtime"]) == (900_000_000, 256, "runc")
    assert host["Memory"] == host["MemorySwap"] == 2**31
    assert not found["Mounts"]
