import socket
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer


def finding(ran, name):
    return next(found for found in ran.json["findings"] if found["name"] == name)


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("GREENSAND_SANDBOX__ENGINE", f"unix://{tmp_path}/none.sock")


def test_doctor_passes_a_working_set_up_without_calling_the_model(greensand, engine, monkeypatch):
    with ModelServer(lambda request: "") as server:
        for name, value in server.settings().items():
            monkeypatch.setenv(f"GREENSAND_{name.upper()}", value)
        ran = greensand("doctor", "--json")
    assert (ran.code, server.requests) == (0, [])
    assert [finding(ran, name)["ok"] for name in ("trial", "model", "endpoint")] == [True] * 3


@pytest.mark.usefixtures("no_engine")
@pytest.mark.parametrize(
    ("settings", "name", "advice"),
    [
        ("", "model", "GREENSAND_MODEL"),
        ('model = "anthropic/claude-sonnet-5-5"', "model", "Set ANTHROPIC_API_KEY"),
        ('model = "nonsense"', "model", "PROVIDER/NAME"),
        ('model = "openai/x"\napi_base = "{url}"\nmax_cost = 1', "model", "prices"),
        ('model = "openai/x"\napi_base = "{url}"', "endpoint", "Start the server"),
        ("modle = 1", "settings", "Did you mean `model`"),
    ],
)
def test_doctor_says_how_to_mend_the_model_settings(greensand, settings, name, advice):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        Path("greensand.toml").write_text(settings.format(url=url))
        ran = greensand("doctor", "--json")
    assert not finding(ran, name)["ok"]
    assert advice in ran.err


@pytest.mark.usefixtures("no_engine")
@pytest.mark.parametrize("line", ["doctor", "clean", "image build"])
def test_without_an_engine_upkeep_exits_5(greensand, line):
    ran = greensand(*line.split(), "--json")
    assert (ran.code, ran.json["status"]) == (5, "sandbox_error")
    assert "none.sock" in ran.json["reason"]
