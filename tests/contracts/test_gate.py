"""Whole runs on a spec with a contract. The replies are model-written fixtures."""

from greensand.orchestrator import verify
from greensand.roles.documents.plan import Requirements
from tests.contracts.shop import API, spec_of
from tests.support.model_server import ModelServer
from tests.support.team import DESIGN, REQUIREMENTS, SPEC, Team, block, published, qa_reply

PROSE = "`shop.app` is a WSGI app that serves [the API](api.yaml). Item 1 costs 5.\n"
APP = """\
import json


def app(environ, start_response):
    found = environ["PATH_INFO"].endswith("/1")
    start_response("200 OK" if found else "404 Not Found", [("Content-Type", "application/json")])
    return [json.dumps({"price": 5} if found else {}).encode()]
"""
WRONG = APP.replace('"price": 5', '"price": "5"')
GET = """\
import shop


def get(path):
    said = []
    request = {"REQUEST_METHOD": "GET", "PATH_INFO": path}
    body = b"".join(shop.app(request, lambda status, headers: said.append(status)))
    return said[0][:3], body

"""
FOUND = GET + 'def test_r1_found():\n    assert b"5" in get("/v1/items/1")[1]\n'
MISSING = GET + 'def test_r1_missing():\n    assert get("/v1/items/2")[0] == "404"\n'
MODULE = {
    "path": "shop.py",
    "requirements": ["R1"],
    "interfaces": [{"signature": "def app(environ, start_response)"}],
}
REPLIES = {
    "product_manager/requirements": [
        {"requirements": [{"units": ["1-2"], "text": "It serves."}], "background": ["3-7"]},
        {"requirements": [{"units": ["4-6"], "text": "It serves."}]},
    ],
    "architect/design": DESIGN | {"name": "shop", "modules": [MODULE]},
    "engineer/write": block(WRONG, "shop.py"),
    "engineer/fix": block(APP, "shop.py"),
    "qa/r1$": qa_reply(FOUND),
    "qa/r1_contract": qa_reply(MISSING),
}


def team_for(folder, replies, prose=PROSE):
    spec_of(folder, {"api.yaml": API}, prose)
    return Team(replies, spec=folder / "spec.md")


def gate(result):
    return next(gate for gate in result.gates if gate.name == "contract")


async def test_a_breach_goes_to_the_engineers_and_a_gap_to_qa(tmp_path, sandbox):
    team = team_for(tmp_path, REPLIES)
    result = await team.build(tmp_path / "out", sandbox)

    assert result.status == "passed", result.reason
    assert gate(result).detail.startswith("2 of 2 documented outcomes seen")
    assert "GET /items/{id} -> 404" in team.prompts("product_manager/requirements")[1]
    (plan,) = published(tmp_path / "out", Requirements)
    assert (plan.requirements[0].units, len(plan.background)) == ((1, 2, 4, 5, 6), 2)
    (fix,) = team.prompts("engineer/fix")
    assert "body.price: '5' is not of type 'integer'" in fix and "test_r1_found" in fix
    (asked,) = team.prompts("qa/r1_contract")
    assert "api.yaml documents `GET /items/{id} -> 404`" in asked


async def test_an_invented_api_is_not_green_though_its_tests_pass(tmp_path, sandbox):
    invented = {"qa/r1$": qa_reply(FOUND.replace("v1/items", "things")), "qa/r1_contract": "NONE"}
    team = team_for(tmp_path, REPLIES | invented)
    result = await team.build(tmp_path / "out", sandbox)

    assert [gate.name for gate in result.gates if not gate.passed] == ["contract"]
    assert result.status == "failed"
    assert "no test has shown GET /items/{id} -> 200, GET /items/{id} -> 404" in result.reason

    excused = await team.resume(tmp_path / "out", sandbox, excused_responses="200,4XX")
    assert excused.status == "passed"
    assert gate(excused).detail.startswith("0 of 2") and "excused: GET" in gate(excused).detail


async def test_verify_holds_other_peoples_code_to_the_contract(tmp_path, sandbox):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/shop.py").write_text(WRONG)
    team = team_for(
        tmp_path, REPLIES | {"architect/": REPLIES["architect/design"], "inspector": "{}"}
    )
    with ModelServer(team) as server:
        settings = team.settings(server, {"proofs": True})
        result = await verify(
            team.spec, tmp_path / "theirs", tmp_path / "out", settings, sandbox=sandbox
        )

    assert result.status == "failed" and "'5' is not of type 'integer'" in gate(result).detail


async def test_an_outside_services_contract_is_not_held_against_the_project(tmp_path, fake):
    prose = f"{SPEC}\nPrices come from [the supplier's API](api.yaml).\n"
    reply = REQUIREMENTS | {"outside": ["api.yaml"], "background": ["Prices come from"]}
    team = team_for(tmp_path, {"product_manager/requirements": reply}, prose)
    result = await team.build(tmp_path / "out", fake)

    assert result.status == "passed"
    assert gate(result).detail == "api.yaml is an outside service's"

    spec_of(tmp_path, {"api.yaml": f"{API}x-greensand-role: served\n"}, prose)
    assert not gate(await team.build(tmp_path / "served", fake)).passed
