import os
from pathlib import Path

import pytest
import pytest_asyncio

from greensand.sandbox import SandboxError, SandboxSettings
from tests.support.fake_sandbox import FakeSandbox
from tests.support.guard import sitecustomize as guard
from tests.support.team import FLAWS


def pytest_addoption(parser):
    parser.addoption(
        "--real-sandbox",
        action="store_true",
        help="Check each answer of the fake sandbox against the real one.",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "docker: needs an engine; `make quick` leaves it out")
    config.addinivalue_line("markers", "afresh: the same check may give another report")
    # Importing the guard armed it here. Child processes find it on their path.
    paths = [str(Path(guard.__file__).parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    # Dask's profiler can deadlock Python 3.11: python/cpython#106883.
    os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        del os.environ[name]


def pytest_itemcollected(item):
    if "engine" in getattr(item, "fixturenames", ()):
        item.add_marker("docker")


@pytest.fixture(scope="session")
def engine():
    """A real engine with the image built. In CI its absence fails: a skip would look green."""
    from greensand.sandbox.engine import connect
    from greensand.sandbox.image import ensure_image

    try:
        found = connect(SandboxSettings())
    except SandboxError as error:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{error} scripts/start-engine sets one up.")
    ensure_image(found, SandboxSettings())
    yield found
    found.api.close()


@pytest.fixture(autouse=True)
def _each_check_once(request, tmp_path_factory):
    """The sandbox's own tests, and those marked `afresh`, get a container for every check."""
    item = request.node
    is_about_runs = item.path.parent.name != "sandbox" and not item.get_closest_marker("afresh")
    with pytest.MonkeyPatch.context() as patch:
        if is_about_runs and item.get_closest_marker("docker"):
            from tests.support.once import Jobs, remembering_in

            own = tmp_path_factory.getbasetemp()
            shared = own.parent if hasattr(request.config, "workerinput") else own
            patch.setattr(Jobs, "do", remembering_in(shared / "checks"))
        yield


@pytest_asyncio.fixture
async def sandbox(engine):
    from greensand.sandbox import Sandbox

    # With a test on each core, containers that start ahead only take time from the other.
    async with Sandbox(SandboxSettings(ahead=0)) as opened:
        yield opened


@pytest.fixture(scope="session")
def typescript_parser(engine):
    """One container for all the tests of a process, where each run would start its own."""
    from greensand.roles.languages.typescript.outlines import PARSER

    with PARSER.held(SandboxSettings()):
        yield


@pytest.fixture
def fake(request):
    real = request.config.getoption("--real-sandbox") and request.getfixturevalue("sandbox")
    return FakeSandbox(FLAWS, real)
