"""Contracts as they are read, refused and shown."""

import json
import socket

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.orchestrator.inputs.contracts.loading import load
from greensand.orchestrator.inputs.contracts.reading import contracts_in, is_contract
from greensand.orchestrator.inputs.contracts.rendering import section
from greensand.orchestrator.inputs.spec import read_spec
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.spec_promises import promises
from greensand.roles.spec_units import units_of
from tests.contracts.shop import API, api, spec_of

ITEM = '"#/components/schemas/Item"'
GONE = {"delete": {"responses": {"204": {"description": "Gone"}}}}


def texts(spec):
    return [unit.text for unit in units_of(spec.text) if unit.kind == "contract"]


def test_each_operation_and_response_is_one_unit(tmp_path):
    spec = spec_of(tmp_path, {"api.yaml": API})

    assert [unit.text.split("\n")[1] for unit in sorted(promises(spec.text))] == [
        "GET /items/{id}",
        "GET /items/{id} -> 200",
        "GET /items/{id} -> 404",
    ]
    assert 'description: "Finds an item. It is quick."' in spec.text
    assert '"name": "id"' in texts(spec)[1]
    assert '["no", "12:30", "on"]' in spec.text and '"2024-02-30"' in spec.text
    assert 'paths are served under: ["/v1"]' in spec.text
    assert spec.text.count('"minimum": 0') == 1
    assert spec.attachments == {"api.yaml": API.encode()}


def test_units_outlast_another_operation_and_another_layout(tmp_path):
    before = texts(spec_of(tmp_path, {"api.yaml": api()}))
    narrow = yaml.safe_dump(api(), width=20, default_flow_style=True, sort_keys=True)
    for same in (
        narrow,
        json.dumps(api(), indent="\t"),
        narrow.replace("\n", "\r\n").encode("utf-16"),
    ):
        assert texts(spec_of(tmp_path, {"api.yaml": same})) == before
    more = texts(spec_of(tmp_path, {"api.yaml": api(a=GONE)}))
    assert [text for text in more if "DELETE /a" not in text] == before and len(more) == 7


def test_references_are_followed_through_files(tmp_path):
    item = {
        "properties": {"parts": {"items": {"$ref": "item.json"}}, "tag": {"$ref": "../t.yml#/T"}}
    }
    files = {
        "api.yaml": API.replace(ITEM, "parts/item.json").replace(
            "paths:", "paths:\n  /a: {$ref: a.yml}"
        ),
        "a.yml": GONE,
        "parts/item.json": json.dumps({"$schema": "http://json-schema.org/schema#", **item}),
        "t.yml": {"T": {"maxLength": 7}},
    }
    spec = spec_of(tmp_path, files)

    (contract,) = contracts_in(spec.attachments)
    assert contract.files == spec.attachments.keys() == files.keys()
    assert [it.name for it in contract.operations] == ["DELETE /a", "GET /items/{id}"]
    assert spec.text.count("maxLength") == spec.text.count('"parts"') == 1
    assert read_spec(tmp_path).text == spec.text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("minimum: 0", "minimum: few", "at components > schemas > Item > properties > price > min"),
        ("{description: No such item}", "{}", "> responses > 404: 'description' is a required"),
        ("schemas/Item", "schemas/Itme", "at paths > /items/{id} > get > .* leads to nothing"),
        (ITEM, "other.yaml", "other.yaml, which does not exist"),
        (ITEM, "../other.yaml", "outside the spec's folder"),
        ("{$ref: " + ITEM + "}", "\n                $ref: #/x", "put it in quotes"),
        ("  type: object", "  $ref: " + ITEM, "leads back to itself"),
        ("404:", "200:", "at line 17: `200` stands twice"),
        ("    get:", "\tget:", "at line 8"),
        ("name: id", "name: key", "'id'"),
        ("openapi: 3.1.0", "swagger: '2.0'", "Swagger 2.0.* Convert it"),
        ("paths:", "x-greensand-role: mine\npaths:", "`served` or `called`"),
        ("paths:", "x-a: &a [*a]\npaths:", "cannot be used"),
    ],
)
def test_a_faulty_contract_is_refused_with_its_place(tmp_path, old, new, said):
    (tmp_path / "other.yaml").write_text("type: string")
    with pytest.raises(InvalidInput, match=said):
        spec_of(tmp_path / "spec", {"api.yaml": API.replace(old, new)})


@pytest.mark.parametrize(
    "schema",
    ["{$ref: 'URL'}", "{oneOf: [{}], discriminator: {propertyName: a, mapping: {a: 'URL'}}}"],
)
def test_nothing_is_fetched(tmp_path, schema):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/item.json"
        with pytest.raises(InvalidInput, match="nothing is fetched"):
            text = API.replace("{$ref: " + ITEM + "}", schema.replace("URL", url))
            spec_of(tmp_path, {"api.yaml": text})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_json_schema_is_a_contract_and_sample_data_is_not(tmp_path):
    with pytest.raises(InvalidInput, match="at properties > a > type"):
        section("a.schema.json", {"a.schema.json": b'{"properties": {"a": {"type": "text"}}}'})
    assert is_contract("a.json", b'{"$schema": "http://json-schema.org/draft-07/schema#",}')
    assert not is_contract("a.json", b'{"$schema": "./a.schema.json", "type": "cat"}')
    assert not is_contract("a.yaml", b"openapi: {enabled: true}")
    assert not is_contract("a.json", b'{"broken": ')


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab`\n>#/ ") | st.just("#/paths"),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["$ref", "get", "type", "url", "a\n```"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)


def places(node):
    inner = (
        node.items() if isinstance(node, dict) else enumerate(node) if type(node) is list else ()
    )
    return [place for key, it in inner for place in [(node, key), *places(it)]]


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.integers(1, 10_000), VALUES)
def test_any_change_is_refused_or_stays_in_its_block(number, value):
    document = json.loads(json.dumps(load("api.yaml", API.encode())))
    node, key = (every := places(document)[1:])[number % len(every)]
    node[key] = value
    try:
        text = section("api.json", {"api.json": json.dumps(document).encode()})
    except InvalidInput as error:
        assert "api.json cannot be used" in str(error)
    else:
        assert [unit.text for unit in units_of(text)] == text.split("\n\n")


@pytest.mark.parametrize(("text", "said"), [("", "empty"), (API.partition("\n")[2], "lacks the")])
def test_a_failed_export_is_not_taken_for_sample_data(tmp_path, text, said):
    with pytest.raises(InvalidInput, match=said):
        spec_of(tmp_path, {"openapi.yaml": text}, "Serve [the API](openapi.yaml).")
