from pathlib import Path

from tests.cli.team import SPEC, team
from tests.support.model_server import ModelServer


def test_an_estimate_needs_no_engine_calls_no_model_and_writes_nothing(greensand, monkeypatch):
    Path("spec.md").write_text(SPEC)
    monkeypatch.setenv("GREENSAND_SANDBOX__ENGINE", f"unix://{Path.cwd()}/no-engine")
    ran = greensand("build", "spec.md", "--estimate")
    assert (ran.code, "No model is set" in ran.out) == (0, True)
    with ModelServer(team) as server:
        model = ("--model", server.settings()["model"], "--api-base", server.settings()["api_base"])
        ran = greensand("build", "spec.md", "-o", "out", "--estimate", "--json", *model)
    assert 0 < ran.json["tokens"]["low"] < ran.json["tokens"]["likely"] < ran.json["tokens"]["high"]
    assert (ran.code, ran.json["cost_usd"], server.requests) == (0, None, [])
    assert [path.name for path in Path().iterdir()] == ["spec.md"]
    ran = greensand("verify", "spec.md", "--project", "absent", "--estimate", "--json")
    assert (ran.code, ran.json["status"]) == (2, "invalid")
