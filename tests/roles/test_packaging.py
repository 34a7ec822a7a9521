"""Engineers' packaging is kept, completed, and never decides how they are judged."""

import tomllib

import pytest

from greensand.roles.documents.plan import Design, Extra, Module
from greensand.roles.languages.python import layout, pyproject

DESIGN = Design(name="shop", modules=(Module(path="src/shop/core.py"),))
SOURCE = {"src/shop/__init__.py": "", "src/shop/core.py": "", "src/shop/page.html": ""}


def completed(files, packages=(), design=DESIGN):
    return pyproject.completed(design, SOURCE | files, packages, ())


def test_missing_packaging_has_the_layout_the_version_and_the_extras():
    extras = (Extra(name="yaml", packages=("PyYAML",)),)
    design = DESIGN.model_copy(update={"version": "3.9", "extras": extras})
    made = tomllib.loads(completed({}, ["flask", "pyyaml"], design))
    assert made["project"]["requires-python"] == ">=3.9"
    assert made["project"]["dependencies"] == ["flask"]
    assert made["project"]["optional-dependencies"]["yaml"] == ["PyYAML"]
    assert made["tool"]["setuptools"]["package-data"] == {"shop": ["page.html"]}


def test_their_text_stays_and_a_forgotten_dependency_is_added():
    theirs = '[build-system]\nrequires = []\n[project]\n# Ours.\ndependencies = ["Flask>=3"]\n'
    assert completed({"pyproject.toml": theirs}, ["flask"]).startswith(theirs)
    made = tomllib.loads(completed({"pyproject.toml": theirs}, ["flask", "six"]))
    assert made["project"]["dependencies"] == ["Flask>=3", "six"]


def test_what_qas_tests_need_is_declared_in_their_packaging_too():
    theirs = {"pyproject.toml": '[project]\ndependencies = ["flask"]\n'}
    made = pyproject.completed(DESIGN, theirs, ["flask"], ["httpx", "Flask"])
    assert tomllib.loads(made)["project"]["optional-dependencies"] == {"test": ["pytest", "httpx"]}
    assert pyproject.completed(DESIGN, {"pyproject.toml": made}, ["flask"], ["httpx"]) == made


def test_a_setup_script_is_left_in_charge():
    assert "project" not in tomllib.loads(completed({"setup.py": ""}))


def test_their_settings_for_the_judges_are_dropped():
    theirs = '[tool.pytest.ini_options]\naddopts = "-k x"\n[tool.greensand]\nbefore = "x"\n'
    tools = tomllib.loads(completed({"pyproject.toml": theirs + "[tool.mypy]\n"}))["tool"]
    assert "mypy" in tools and "greensand" not in tools and "addopts" not in str(tools)


@pytest.mark.parametrize(
    ("blocks", "expected"),
    [
        ("```sh\npip install .\nshop list\n```", "shop list"),
        ("```sh\npip install .\n```\n```console\n$ shop add x\nAdded\n```", "shop add x"),
        ("```text\nx\n```\n```pycon\n>>> import shop\n>>> 1\n1\n```", "import shop\n1"),
        ("No example.", "import shop.core"),
    ],
)
def test_the_first_example_of_the_readme_is_what_the_install_runs(blocks, expected):
    assert layout.smoke(DESIGN, SOURCE | {"README.md": blocks})[-1] == expected
