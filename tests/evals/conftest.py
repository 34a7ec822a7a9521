import os
from pathlib import Path

import pytest

from tests.cli.conftest import _own_folder, greensand
from tests.support.gateways import quick_models

__all__ = ["_own_folder", "greensand", "quick_models"]

_DATA = os.environ.get("GREENSAND_TEST_DATA")


@pytest.fixture
def data():
    if not _DATA:
        pytest.skip("GREENSAND_TEST_DATA does not name a folder with the public benchmarks")
    return Path(_DATA)
