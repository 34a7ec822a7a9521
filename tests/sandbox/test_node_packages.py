# ruff: noqa: E501
"""A Node project's packages: where they come from, and what may run where."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.sandbox import CheckOptions, PackageError, ProjectError, SandboxError, toolchains
from greensand.sandbox.toolchains.node import manifests
from greensand.sandbox.toolchains.node.packages import parse
from greensand.sandbox.toolchains.node.registry import NpmRegistry, configuration
from tests.sandbox.npm_registry import TOKEN, PrivateRegistry

TEST = """
const { test } = require("node:test"), assert = require("node:assert");
test("locked", () => assert.equal(require("@acme/a"), "1.0.0"));
test("built", () => assert.equal(require("fs").readFileSync("node_modules/@acme/a/saw", "utf8"), "lo\\n"));
"""
MIRROR = "https://mirror.example/api/npm/@acme/a/-/a-1.0.0.tgz"
LOCKS = {
    "package-lock.json": '{"lockfileVersion": 3, "packages": {"": {"dependencies": {"@acme/a": "^1"}},'
    f'"node_modules/@acme/a": {{"version": "1.0.0", "resolved": "{MIRROR}", "integrity": "HASH", "bin": {{"acme": "index.js"}}}}}}}}',
    "pnpm-lock.yaml": "lockfileVersion: '9.0'\nsettings: {autoInstallPeers: true}\nimporters:\n  .:\n"
    "    dependencies:\n      '@acme/a': {specifier: ^1, version: 1.0.0}\npackages:\n"
    "  '@acme/a@1.0.0':\n    resolution: {integrity: HASH}\n    hasBin: true\nsnapshots:\n  '@acme/a@1.0.0': {}\n",
    "yarn.lock": f'# yarn lockfile v1\n\n"@acme/a@^1":\n  version "1.0.0"\n  resolved "{MIRROR}"\n'
    "  integrity HASH\n",
}


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Other packages come from the user's own registry."""
    made = PrivateRegistry()
    own = "".join(f"{key}={value}\n" for key, value in configuration().items())
    (tmp_path / "npmrc").write_text(
        f"\ufeff; mine\r\n@acme:registry = http:{made.place}\r\n{made.place}:_authToken=${{ACME}}\r\n"
        + own
    )
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    monkeypatch.setenv("ACME", TOKEN)
    yield made
    made.server.shutdown()
    made.server.server_close()


@pytest.mark.parametrize("lock", LOCKS)
async def test_a_lock_is_honoured_and_install_scripts_have_no_network(sandbox, registry, lock):
    scripts = {"install": "ls /sys/class/net > saw", "postinstall": "echo no browser; false"}
    integrity = registry.publish("@acme/a", "1.0.0", scripts=scripts, bin={"acme": "index.js"})
    registry.publish("@acme/a", "1.1.0")
    own = {"preinstall": "false", "test": "acme && node --test"}
    manifest = {"dependencies": {"@acme/a": "^1"}, "scripts": own}
    files = {"package.json": json.dumps(manifest), lock: LOCKS[lock].replace("HASH", integrity)}
    report = await sandbox.check(files | {"a.test.js": TEST}, CheckOptions(lint=False))
    assert (report.counts.passed, report.packages) == (2, ("@acme/a@1.0.0",)), report.tests
    assert not report.counts.failed, report.tests
    assert ["@acme/a failed" in text and "no browser" in text for text in report.warnings] == [True]


async def test_a_packed_project_runs_alone_and_its_lock_names_no_host(sandbox, registry):
    registry.publish("@acme/a", "1.0.0")
    registry.publish("@acme/dev", "1.0.0")
    manifest = {
        **{"name": "tool", "version": "1.0.0", "bin": "dist/cli.js", "files": ["dist"]},
        "scripts": {"test": "true", "prepack": "mkdir dist && cp cli.js dist"},
        **{"dependencies": {"@acme/a": "^1"}, "devDependencies": {"@acme/dev": "^1"}},
    }
    program = "#!/usr/bin/env node\nconsole.log(require('@acme/a')); require('@acme/dev')"
    files = {"package.json": json.dumps(manifest), "cli.js": program}
    options = CheckOptions(smoke=("tool",), lint=False, coverage=False)
    smoke = (await sandbox.check(files, options)).smoke
    assert smoke.exit_code == 1 and smoke.output.startswith("1.0.0\n")
    assert "Cannot find module '@acme/dev'" in smoke.output

    registry.publish("@acme/a", "1.1.0")
    text = (await sandbox.lock(files, options))["package-lock.json"]
    assert json.loads(text)["packages"]["node_modules/@acme/a"]["version"] == "1.0.0"
    assert "http" not in text

    with pytest.raises(PackageError, match="npm says") as raised:
        await sandbox.check({"package.json": '{"dependencies": {"@acme/gone": "1"}}'})
    assert raised.value.blames("@acme/gone") and not raised.value.blames("@acme/a")


def test_the_relay_answers_only_for_packages_and_keeps_the_token(registry, monkeypatch):
    registry.publish("@acme/a", "1.0.0")
    with contextlib.closing(NpmRegistry()) as source:
        for path in ("/@acme/../x", "/@acme/a?x=1", "/@acme/a/-/../b.tgz", "/-/whoami", "//x", "/"):
            assert source.get(path) is None
        assert registry.asked == []
        page = source.get("/@acme%2fa").content.decode()
        assert "1.0.0" in page and registry.place not in page and TOKEN not in page
        assert source._login(f"http:{registry.place.replace('npm', 'other')}a") == {}
    monkeypatch.setenv("ACME", "stale")
    with contextlib.closing(NpmRegistry()) as source, pytest.raises(SandboxError, match="token"):
        source.get("/@acme/a")


def test_an_install_sees_no_code_no_script_and_no_token():
    files = {
        "package.json": b'\xef\xbb\xbf{"scripts": {"install": "x"},\r\n"dependencies": {"a": "1"}}',
        ".npmrc": b"legacy-peer-deps=true\n//host/:_authToken=x\nscript-shell=./mine\n",
        ".yarnrc.yml": b"yarnPath: mine.cjs\ncatalog:\n  a: 1\n\n  b: 2\nnpmAuthToken: x\n",
        ".pnpmfile.cjs": b"",
        "index.js": b"",
    }
    assert manifests.for_install(files, {"a": "2", "b": "2"}) == {
        "package.json": b'{"dependencies": {"a": "1"}, "devDependencies": {"b": "2"}}',
        ".npmrc": b"legacy-peer-deps=true",
        ".yarnrc.yml": b"catalog:\n  a: 1\n\n  b: 2",
    }


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"name": "a",}', "not valid JSON.*line 1"),
        ("[]", "one JSON object"),
        ('{"dependencies": ["a"]}', "each name a version"),
        ('{"dependencies": {"a": "someone/a#main"}}', "never fetched"),
        ('{"devDependencies": {"a": "https://example.com/a.tgz"}}', "never fetched"),
    ],
)
def test_a_bad_manifest_is_explained(text, said):
    with pytest.raises(ProjectError, match=said):
        manifests.for_install({"package.json": text.encode()}, {})


@settings(derandomize=True)
@given(st.text("a@/.:-^1 \n#tgz", max_size=12))
def test_only_a_name_and_a_range_reach_npm(text):
    assert parse("@types/node@>=20 <25") == ("@types/node", ">=20 <25")
    with contextlib.suppress(PackageError):
        name, wanted = parse(text)
        assert name[0] not in "-./" and name.count("/") == name.startswith("@")
        assert not set(wanted) & set(":/#\n") and not wanted.startswith((".", "-"))


@pytest.mark.parametrize(
    ("paths", "name"),
    [
        ("", "python"),
        ("app.py static/a.js static/b.js", "python"),
        ("app.py test_app.py package.json tailwind.config.js", "python"),
        ("pyproject.toml tests/test_a.py web/package.json web/a.test.ts web/b.test.ts", "python"),
        ("package.json", "node"),
        ("a.ts", "node"),
        ("package.json index.js scripts/release.py", "node"),
        ("package.json test/index.js docs/conf.py requirements.txt", "node"),
    ],
)
def test_the_files_choose_the_toolchain(paths, name):
    assert toolchains.choose(paths.split()).name == name
    assert toolchains.choose(paths.split(), "node").name == "node"
