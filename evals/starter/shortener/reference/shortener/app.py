import json
from http import HTTPStatus
from itertools import count
from urllib.parse import urlsplit

from shortener.codes import encode


def create_app():
    links, numbers = {}, count(1)

    def add(environ):
        try:
            body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            url = json.loads(body)["url"]
            parts = urlsplit(url)
        except (ValueError, KeyError, TypeError, AttributeError):
            return 400, {"error": "expected a JSON object with a url"}
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return 400, {"error": "expected an http or https URL"}
        for code, link in links.items():
            if link["url"] == url:
                return 200, {"code": code}
        code = encode(next(numbers))
        links[code] = {"url": url, "visits": 0}
        return 201, {"code": code}

    def route(environ, headers):
        match environ["REQUEST_METHOD"], environ["PATH_INFO"].split("/")[1:]:
            case "POST", ["links"]:
                return add(environ)
            case "GET", ["r", code] if code in links:
                links[code]["visits"] += 1
                headers.append(("Location", links[code]["url"]))
                return 302, None
            case "GET", ["links", code] if code in links:
                return 200, links[code]
            case "DELETE", ["links", code] if code in links:
                del links[code]
                return 204, None
            case ("GET", ["r" | "links", _]) | ("DELETE", ["links", _]):
                return 404, {"error": "no such code"}
            case _, ["links"] | ["r" | "links", _]:
                return 405, {"error": "method not allowed"}
        return 404, {"error": "no such path"}

    def app(environ, start_response):
        headers = []
        status, body = route(environ, headers)
        if body:
            headers.append(("Content-Type", "application/json"))
        start_response(f"{status} {HTTPStatus(status).phrase}", headers)
        return [json.dumps(body).encode()] if body else []

    return app
