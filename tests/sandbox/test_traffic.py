"""What the sandbox sees of the responses that a project gives."""

from greensand.sandbox.options import CheckOptions

APPS = """
import asyncio, gzip, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

JSON = [("Content-Type", "application/json")]

def plain(environ, start_response):
    start_response("201 Created", JSON)
    return [b'{"by":', b' "wsgi"}']

class Endless:
    def __call__(self, environ, start_response):
        start_response("200 OK", JSON)
        while True:
            yield b"["

class Inner:
    async def __call__(self, scope, receive, send):
        headers = [(b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b'"asgi"'})

class Outer:
    async def __call__(self, scope, receive, send):
        async def changed(message):
            await send(message | {"status": 202})
        await Inner()(dict(scope), receive, changed)

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.send_header("Content-Type", "application/problem+json")
        self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress('"Kühl"'.encode()))

async def answer(reader, writer):
    while await reader.readline() not in (b"", b"\\r\\n"):
        pass
    writer.write(b"HTTP/1.1 200 OK\\r\\nContent-Type: application/json\\r\\n")
    writer.writelines([b"Transfer-Encoding: chunked\\r\\n\\r\\n", b"1\\r\\n7\\r\\n0\\r\\n\\r\\n"])
    writer.close()

async def serve():
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()

if __name__ == "__main__":
    asyncio.run(serve())
"""
TESTS = """
import asyncio, http.client, inspect, subprocess, sys, threading
import apps

def get(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    return response.status

def test_wsgi():
    for _ in range(3):
        apps.plain({"REQUEST_METHOD": "POST", "PATH_INFO": "/a b"}, lambda *_: None)
    next(iter(apps.Endless()({"REQUEST_METHOD": "GET", "PATH_INFO": "/on"}, lambda *_: None)))

def test_asgi():
    async def send(message): pass
    asyncio.run(apps.Outer()({"type": "http", "method": "PUT", "path": "/b"}, None, send))

def test_servers_find_the_apps_as_they_are():
    assert inspect.getfullargspec(apps.plain).args == ["environ", "start_response"]
    assert inspect.iscoroutinefunction(apps.Inner.__call__)
    try:
        apps.Inner()()
    except TypeError:
        return
    assert False, "uvicorn would take it for a factory"

def test_thread():
    server = apps.HTTPServer(("127.0.0.1", 0), apps.Handler)
    thread = threading.Thread(target=server.handle_request)
    thread.start()
    assert get(server.server_port, "/c?x=1") == 404
    thread.join()

def test_process():
    server = subprocess.Popen([sys.executable, "apps.py"], stdout=subprocess.PIPE)
    assert get(int(server.stdout.readline()), "/d") == 200
    server.terminate()

def test_saves(tmp_path):
    (tmp_path / "first-follows-report.json").write_text("[1]")
"""
PROJECT = {"apps.py": APPS, "test_apps.py": TESTS, "follows-shipped.json": "{}"}


async def test_each_way_to_serve_is_seen_once_under_its_test(sandbox):
    options = CheckOptions(traffic=True, lint=False, coverage=False)
    report = await sandbox.check(PROJECT, options)

    assert report.counts.passed == 6
    assert [
        (r.test.partition("::")[2], r.method, r.path, r.status, r.body)
        for r in report.traffic.responses
    ] == [
        ("test_wsgi", "POST", "/a b", 201, '{"by": "wsgi"}'),
        ("test_wsgi", "GET", "/on", 200, None),
        ("test_asgi", "PUT", "/b", 202, '"asgi"'),
        ("test_thread", "GET", "/c", 404, '"Kühl"'),
        ("test_process", "GET", "/d", 200, "7"),
    ]
    assert [(d.schema_name, d.text) for d in report.traffic.documents] == [("report", "[1]")]
    assert "traffic" not in report.model_dump()


async def test_nothing_is_watched_unless_it_is_asked_for(sandbox):
    test = "import apps\ndef test_it():\n    assert not hasattr(apps.plain, '__wrapped__')\n"
    report = await sandbox.check({"apps.py": APPS, "test_it.py": test}, CheckOptions(lint=False))
    assert (report.counts.passed, report.traffic) == (1, None)


NODE = """
import { createServer } from "node:http";
import { expect, test } from "vitest";

test("serves", async () => {
  const server = createServer((request, response) => {
    request.url = "/rewritten";
    response.writeHead(201, { "Content-Type": "application/json" }).write("[");
    response.end('"Kühl"]');
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const answer = await fetch(`http://127.0.0.1:${server.address().port}/a`, { method: "POST" });
  expect(await answer.json()).toEqual(["Kühl"]);
  server.close();
});
"""


async def test_a_node_server_is_seen_too(sandbox):
    options = CheckOptions(toolchain="node", packages=(), traffic=True, lint=False, coverage=False)
    report = await sandbox.check({"a.test.js": NODE}, options)

    assert report.counts.passed == 1
    assert [(r.test, r.method, r.path, r.status, r.body) for r in report.traffic.responses] == [
        ("a.test.js > serves", "POST", "/a", 201, '["Kühl"]')
    ]
