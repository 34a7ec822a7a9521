"""The house rules that no linter holds."""

import ast
import graphlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path

import grimp
import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
ROOMS = ("cli", "evals", "images", "orchestrator", "roles", "sandbox", "servers")
PYTHON_ROOMS = (
    *("roles/languages/python/", "sandbox/toolchains/python/"),
    *("images/python/", "evals/suites/python/"),
)
# apt's options, a pattern's group, IPv6's loopback, our own script, and a cache that is left out.
SAYS_NOTHING_OF_A_PROJECT = re.compile(r"Acquire::[\w:]+|\(\?:|^::1$|^apt\.py$|^\.pytest_cache$")


def files(*folders):
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *folders]
    listed = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return {path for path in listed if (ROOT / path).is_file()}


@pytest.fixture(scope="module")
def source():
    paths = files(*ROOMS) - files("evals/starter")
    return {path: (ROOT / path).read_text("utf-8") for path in sorted(paths)}


def nodes(path, text, kind):
    tree = ast.walk(ast.parse(text)) if path.endswith(".py") else ()
    return [node for node in tree if isinstance(node, kind)]


def shared_class_names(source):
    homes = defaultdict(list)
    for path, text in source.items():
        for node in nodes(path, text, ast.ClassDef):
            homes[node.name].append(path)
    return {name: paths for name, paths in homes.items() if len(paths) > 1}


def python_spelt_out(source):
    """In strings and templates. A slice's `::` and a style sheet's are something else."""
    found = []
    for path, text in source.items():
        strings = [n.value for n in nodes(path, text, ast.Constant) if isinstance(n.value, str)]
        for string in strings if path.endswith((".py", ".css")) else [text]:
            words = re.findall(r"(?i)\.py\b|::|pytest", SAYS_NOTHING_OF_A_PROJECT.sub("", string))
            found += [(path, word) for word in words if not path.startswith(PYTHON_ROOMS)]
    return found


def test_a_class_name_has_one_meaning(source):
    assert shared_class_names(source) == {}
    twice = {"a.py": "class Job: pass", "b.py": "def f():\n    class Job: pass"}
    assert shared_class_names(twice) == {"Job": ["a.py", "b.py"]}


def test_only_pythons_own_folders_spell_python(source):
    assert python_spelt_out(source) == []
    leaks = {"roles/a.py": "x = f'{y[::2]}.py', 'a::b'", "roles/prompts/a.md": "Use Pytest."}
    assert sorted(word for _, word in python_spelt_out(leaks)) == [".py", "::", "Pytest"]


def test_no_modules_import_each_other_in_a_circle():
    rooms = [f"greensand.{room}" for room in ROOMS]
    graph = grimp.build_graph(*rooms, exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # A circle raises.
    assert order.index("greensand.sandbox.client") < order.index("greensand.orchestrator.api")


def test_the_wheel_holds_every_file_and_works_alone(tmp_path, engine):
    clone, site, uv = tmp_path / "clone", tmp_path / "site", find_uv_bin()
    for path in files(*ROOMS, "pyproject.toml", "README.md", "LICENSE"):
        (clone / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, clone / path)
    # uv makes the wheel from the source archive, so that is checked too.
    subprocess.run([uv, "build", "-q", "--python", sys.executable], cwd=clone, check=True)
    install = [uv, "pip", "install", "-q", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", site, *clone.glob("dist/*.whl")], check=True)
    package = site / "greensand"
    shipped = {str(path.relative_to(package)) for path in package.rglob("*") if path.is_file()}
    assert shipped == files(*ROOMS)

    def greensand(*words):
        # -S leaves the editable install out of sight.
        paths = [str(site), sysconfig.get_path("purelib"), os.environ["PYTHONPATH"]]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        command = [sys.executable, "-S", site / "bin/greensand", *words]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    run = shutil.copytree(ROOT / "tests/formats/1/run", tmp_path / "run")
    greensand("report", run)
    assert "Every gate passed" in (run / ".greensand/report.html").read_text("utf-8")
    assert "1 of 1 tasks are sound" in greensand("eval", "verify", "starter", "--task", "calc")
