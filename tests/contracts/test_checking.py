"""Responses and documents, held against a contract."""

import json

import pytest

from greensand.orchestrator.inputs.contracts.reading import contracts_in
from greensand.orchestrator.stages.judging.contracts import examine
from greensand.sandbox.results import HttpResponse, SavedDocument, Traffic
from tests.contracts.shop import api

JSON = {"content-type": "application/json; charset=utf-8"}
PRICE = {"schema": {"$ref": "#/components/schemas/Item"}}
MORE = {
    "items/mine": {"get": {"responses": {"204": {"description": ""}}}},
    "sales": {
        "post": {
            "responses": {
                "201": {
                    "description": "",
                    "headers": {"X-Left": {"required": True, "schema": {"type": "integer"}}},
                    "content": {"text/csv": {"schema": {"type": "array"}}},
                },
                "4XX": {"description": "", "content": {"application/problem+json": PRICE}},
                "500": {"description": ""},
                "default": {"description": "", "content": {"*/*": PRICE}},
            }
        }
    },
}
PROBLEM, CSV = {"content-type": "application/problem+json"}, {"content-type": "text/csv"}


def found(*responses, version="3.1.0", excused=()):
    files = {"api.json": json.dumps(api(**MORE) | {"openapi": version}).encode()}
    return examine(contracts_in(files), Traffic(responses=responses), excused)


def answer(request, status, body="", headers=JSON):
    method, path = request.split()
    return HttpResponse(method=method, path=path, status=status, body=body, headers=headers)


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
@pytest.mark.parametrize(
    ("response", "said"),
    [
        (answer("GET /v1/items/1", 200, '{"price": 3, "more": 1}'), ""),
        (answer("GET /v1/items/1", 404, '{"detail": "any"}'), ""),
        (answer("GET /v1/items/mine", 204, headers={}), ""),
        (answer("POST /v1/sales", 201, headers=CSV | {"x-left": "3"}), ""),
        (answer("POST /v1/sales", 409, '{"price": 1}', PROBLEM), ""),
        (answer("POST /v1/sales", 503, '{"price": 1}'), ""),
        (answer("GET /v1/items/x", 422), "the status is none of 200, 404"),
        (answer("GET /v1/items/1", 200, '{"cost": 3}'), "body: 'price' is a required property"),
        (answer("GET /v1/items/1", 200, '{"price": "3"}'), "body.price: '3' is not of type"),
        (answer("GET /v1/items/1", 200, '{"price": 1, "since": "May"}'), "is not a 'date'"),
        (answer("GET /v1/items/1", 200, '{"price": NaN}'), "NaN is not JSON"),
        (answer("GET /v1/items/1", 200, ""), "body: Missing"),
        (answer("GET /v1/items/1", 200, headers=CSV), "is text/csv, not application/json"),
        (answer("GET /v1/items/1", 200, headers={}), "Content-Type is missing"),
        (answer("POST /v1/sales", 201, headers=CSV), "header X-Left"),
        (answer("POST /v1/sales", 201, headers=CSV | {"x-left": "few"}), "header X-Left"),
        (answer("POST /v1/sales", 409, "{}", PROBLEM), "'price' is a required"),
        (answer("POST /v1/sales", 503, "{}"), "'price' is a required"),
    ],
)
def test_a_response_is_validated(response, said, version):
    findings = found(response, version=version)
    summaries = [failure.summary for failure, _ in findings.breaches.values()]
    assert findings.checked == 1
    assert [said in summary for summary in summaries] == [True] * bool(said), summaries


def test_other_routes_are_free():
    routes = ("GET /items/1", "GET /v1/items/", "GET /v1/items/1/page", "GET /v1/sales")
    findings = found(*(answer(route, 418) for route in routes))
    assert (findings.checked, findings.breaches, len(findings.unseen)) == (0, {}, 7)


def test_what_was_not_seen_whole_is_missed_unless_it_is_excused():
    findings = found(
        answer("GET /v1/items/1", 200, None),
        answer("GET /v1/items/1", 404),
        excused=("5xx", "default", "GET /items/mine -> 204"),
    )
    assert findings.breaches == {} and len(findings.excused) == 3
    assert [it.label for it in findings.unseen] == [
        "GET /items/{id} -> 200",
        "POST /sales -> 201",
        "POST /sales -> 4XX",
    ]
    assert "GET /v1/items/{id}" in findings.unseen[0].request


def test_saved_documents_are_validated_by_their_schemas_draft():
    schema = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "items": {"$ref": "#/definitions/n"},
        "definitions": {"n": {"minimum": 0, "exclusiveMinimum": True}},
    }
    contracts = contracts_in({"out/report.schema.json": json.dumps(schema).encode()})

    def saved(name, text):
        documents = (SavedDocument(path="a", schema_name=name, text=text),)
        findings = examine(contracts, Traffic(documents=documents), ())
        return [f.summary for f, _ in findings.breaches.values()], len(findings.unseen)

    assert saved("out-report", "[1]") == ([], 0)
    assert saved("other", "[0]") == ([], 1)
    assert "$[1]: 0 is less than or equal to" in saved("out-report", "[1, 0]")[0][0]
    assert "cannot be validated" in saved("out-report", "[1")[0][0]
