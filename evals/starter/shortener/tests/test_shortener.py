import io
import json
from wsgiref.util import setup_testing_defaults

import pytest
from shortener.app import create_app
from shortener.codes import decode, encode


def call(app, method, path, text=""):
    environ = {"REQUEST_METHOD": method, "PATH_INFO": path, "CONTENT_LENGTH": str(len(text))}
    environ |= {"wsgi.input": io.BytesIO(text.encode()), "CONTENT_TYPE": "application/json"}
    setup_testing_defaults(environ)
    started = []
    body = b"".join(app(environ, lambda *args: started.extend(args)))
    headers = {key.lower(): value for key, value in started[1]}
    is_json = body and headers.get("content-type", "").startswith("application/json")
    return int(started[0][:3]), json.loads(body) if is_json else body, headers


def add(app, url):
    return call(app, "POST", "/links", json.dumps({"url": url}))[:2]


def test_codes():
    assert [encode(n) for n in (0, 10, 61, 3843)] == ["0", "a", "Z", "ZZ"]
    assert decode(encode(10**12)) == 10**12
    for function, value in ((encode, -1), (decode, ""), (decode, "a-")):
        with pytest.raises(ValueError):
            function(value)


def test_a_link_from_start_to_end():
    app, url = create_app(), "https://example.org/a?b=1"
    assert [add(app, url), add(app, url)] == [(201, {"code": "1"}), (200, {"code": "1"})]
    status, _, headers = call(app, "GET", "/r/1")
    assert (status, headers["location"]) == (302, url)
    assert call(app, "GET", "/links/1")[:2] == (200, {"url": url, "visits": 1})
    assert call(create_app(), "GET", "/r/1")[0] == 404
    assert call(app, "DELETE", "/links/1")[:2] == (204, b"")
    assert call(app, "GET", "/r/1")[0] == 404
    assert add(app, url) == (201, {"code": "2"})


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"url": 5}', '{"url": "ftp://example.org"}', '{"url": "http://"}']
)
def test_bad_bodies(text):
    status, body, _ = call(create_app(), "POST", "/links", text)
    assert status == 400
    assert "error" in body


def test_paths_and_methods():
    app = create_app()
    add(app, "http://example.org")
    requests = [("GET", "/"), ("GET", "/links/-"), ("GET", "/links"), ("DELETE", "/r/1")]
    assert [call(app, *request)[0] for request in requests] == [404, 404, 405, 405]
