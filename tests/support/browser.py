"""`greensand serve` in a process of its own, and a real Chromium to visit it."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@contextmanager
def serving(root, variables):
    """Gives the printed address. No setting or key of the developer's reaches the server."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("GREENSAND_SANDBOX") or not name.startswith("GREENSAND_")
        if not name.endswith("_API_KEY")
    }
    own = {f"XDG_{kind}_HOME": str(root.with_name(kind.lower())) for kind in ("STATE", "DATA")}
    command = [sys.executable, "-m", "greensand.cli", "serve", "--port", "0"]
    env = kept | own | {"GREENSAND_SANDBOX__AHEAD": "0"} | variables
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
    assert server.returncode == 0
