"""A plain container with the sandbox's Node and none of its runner, for the Node benchmarks."""

import contextlib
import json
import re
import ssl
import subprocess
import time
import uuid
from pathlib import Path

from real_projects import ROOT, Plain

from greensand.images.node.paths import TOOLS
from greensand.sandbox import ProjectError, SandboxSettings, toolchains
from greensand.sandbox.image import ensure_image

OXLINT = f"{TOOLS}/node_modules/.bin/oxlint --ignore-pattern=node_modules"
VARIABLES = {
    "NODE_EXTRA_CA_CERTS": "/tmp/certificates",
    "npm_config_prefix": "/tmp/global",
    "YARN_IGNORE_PATH": "1",
}


def manager(folder):
    """Its name, the package that holds it, and how it installs without running a script."""
    named = json.loads((folder / "package.json").read_text()).get("packageManager", "")
    name, _, version = named.partition("+")[0].partition("@")
    if (folder / "pnpm-lock.yaml").exists():
        return "pnpm", f"pnpm@{version or 10}", "install --ignore-scripts --ignore-pnpmfile"
    if name == "yarn" and not version.startswith("1."):
        return "yarn", f"@yarnpkg/cli-dist@~{version}", "install --mode=skip-build"
    if (folder / "yarn.lock").exists():
        return "yarn", "yarn@1", "install --ignore-scripts --ignore-engines"
    return "npm", "", "install --ignore-scripts"


@contextlib.contextmanager
def plain_container(engine, folder):
    """Only its download has a network."""
    image = ensure_image(engine, SandboxSettings(), toolchains.choose(name="node"))
    plain = Plain(engine.address, f"plain-{uuid.uuid4().hex[:8]}", {})
    name, package, install = manager(folder)
    try:
        own = dict(v.split("=", 1) for v in engine.api.inspect_image(image.id)["Config"]["Env"])
        plain.start(image.id, "host", VARIABLES | {"PATH": f"/tmp/global/bin:{own['PATH']}"})
        certificates = Path(ssl.get_default_verify_paths().cafile).read_bytes()
        plain.sh("cat >$NODE_EXTRA_CA_CERTS", certificates)
        plain.sh(f"mkdir -p $HOME; [ -z '{package}' ] || npm install --global {package}")
        archive = subprocess.check_output(["tar", "c", "-C", folder, "."])
        plain.sh(f"mkdir {ROOT}; tar x -C {ROOT}", archive)
        status, said = plain.sh(f"{name} {install}")
        if status:
            raise ProjectError(f"Its own install fails: {said[-600:]}")
        plain.call("commit", plain.name, plain.name)
        plain.call("rm", "--force", plain.name)
        plain.start(plain.name, "none", {})
        plain.sh(f"timeout 300 {'npm' if package == 'yarn@1' else name} rebuild")
        plain.sh("npm run --if-present postinstall; npm run --if-present prepare")
        yield plain
    finally:
        for removal in ("rm", "rmi"):
            subprocess.run([*plain.docker, removal, "--force", plain.name], capture_output=True)


def passed(output):
    """How many tests passed, by the last lines of Vitest, Jest or node:test."""
    output = re.sub(r"\x1b\[[\d;]*m", "", output)
    found = re.findall(r"(?:\bTests:?\s.*?\b(\d+) passed|^[#ℹ] pass (\d+))", output, re.MULTILINE)
    return sum(int(one or other) for one, other in found)


def timed(plain, line):
    started = time.monotonic()
    status, said = plain.sh(line)
    return time.monotonic() - started, status, said
