"""A private npm registry on loopback, for the scope @acme. It wants a token."""

import base64
import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

TOKEN = "npm-secret"


class PrivateRegistry:
    def __init__(self):
        self.asked, self._served, self._documents = [], {}, {}
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.asked.append(path := unquote(self.path))
                body = registry._served.get(path)
                allowed = self.headers["Authorization"] == f"Bearer {TOKEN}"
                self.send_response(401 if not allowed else 200 if body else 404)
                self.end_headers()
                self.wfile.write(body if allowed and body else b"")

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.place = f"//127.0.0.1:{self.server.server_port}/npm/"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def publish(self, name, version, **fields):
        """A package that exports its version. Like GitHub's, its archive has a path of its own."""
        manifest = {"name": name, "version": version, **fields}
        program = f"#!/usr/bin/env node\nmodule.exports = '{version}'"
        files = {"package.json": json.dumps(manifest), "index.js": program}
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for path, text in files.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        self._served[f"/npm/download/{name}/{version}"] = data = packed.getvalue()
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}"
        dist = {"tarball": f"http:{self.place}download/{name}/{version}", "integrity": integrity}
        document = self._documents.setdefault(name, {"name": name, "versions": {}})
        document["versions"][version] = manifest | {"dist": dist}
        document["dist-tags"] = {"latest": version}
        self._served[f"/npm/{name}"] = json.dumps(document).encode()
        return integrity
