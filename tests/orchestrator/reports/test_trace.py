"""A run's trace, as a receiver on loopback decodes it from OTLP's protobuf."""

import json
import shutil
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from greensand.cli.main import run
from greensand.orchestrator.runtime.journal import read_journal
from tests.support.model_server import Fault
from tests.support.team import GOOD, Team
from tests.support.tool_team import CHECK, ToolTeam, calls, write

KEY = "sk-made-up-0123456789abcdef"
TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    times: tuple
    attributes: dict


def values(attributes):
    return {it.key: getattr(it.value, it.value.WhichOneof("value")) for it in attributes}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        assert self.path == "/v1/traces"
        for group in ExportTraceServiceRequest.FromString(body).resource_spans:
            for span in group.scope_spans[0].spans:
                ids = (span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex())
                times = span.start_time_unix_nano, span.end_time_unix_nano
                attributes = values([*group.resource.attributes, *span.attributes])
                self.server.spans.append(Span(span.name, *ids, times, attributes))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def spans(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("TRACEPARENT", raising=False)
        for patience in ("_FIRST_ANSWER", "_SENDING"):
            monkeypatch.setattr(f"greensand.orchestrator.reports.tracing.{patience}", 120)
        yield server.spans
        server.shutdown()


def total(spans, *names):
    return sum(span.attributes.get(f"gen_ai.usage.{name}", 0) for span in spans for name in names)


async def test_a_killed_and_resumed_run_is_one_trace(tmp_path, fake, spans, monkeypatch):
    monkeypatch.setenv("TRACEPARENT", f"00-{TRACE}-{PARENT}-01")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "builds")
    out, price = tmp_path / "out", {"openai/scripted": {"input": 1, "output": 3}}
    team = ToolTeam({"engineer/write": [calls(write("prices.py", GOOD), CHECK), Fault(401)]})
    assert (await team.build(out, fake, prices=price)).status == "provider_error"
    assert spans[0].attributes["error.type"] == "provider_error"

    # As if it had been killed in its last call, before it could send anything.
    journal = out / ".greensand/journal.jsonl"
    text = journal.read_text()
    journal.write_text(text[: text.index("\n", text.rindex('"kind": "CallReserved"')) + 1])
    spans.clear()
    monkeypatch.delenv("TRACEPARENT")
    team.turns["engineer/write"].pop()
    result = await team.resume(out, fake)

    assert result.status == "passed" and {span.trace for span in spans} == {TRACE}
    assert total(spans, "input_tokens", "output_tokens") == result.usage.tokens
    assert total(spans, "cost") == pytest.approx(result.usage.cost_usd)
    assert "unfinished" in [s.attributes.get("error.type") for s in spans if "chat" in s.name]
    names = {span.id: span.name for span in spans} | {PARENT: "the caller"}
    assert len(names) == len(spans) + 1
    assert {
        ("the caller", "invoke_workflow build"),
        ("invoke_workflow build", "invoke_agent architect"),
        ("invoke_agent architect", "chat scripted"),
        ("invoke_agent engineer", "execute_tool check"),
        ("invoke_agent qa", "execute_tool write"),
        ("invoke_workflow build", "check all"),
    } <= {(names[span.parent], span.name) for span in spans}
    assert {span.attributes["service.name"] for span in spans} == {"builds"}
    assert "discount" not in repr(spans) and "prices" not in repr(spans)

    live = list(spans)
    assert run(["report", str(out), "--otlp"]) == 0
    assert repr(spans[len(live) :]) == repr(live)


def test_an_old_run_is_sent_with_its_words_only_on_request(
    tmp_path, spans, monkeypatch, pytestconfig, capsys
):
    out = shutil.copytree(pytestconfig.rootpath / "tests/formats/1/run", tmp_path / "run")
    journal = out / ".greensand/journal.jsonl"
    journal.write_text(journal.read_text().replace('"prompt": "', f'"prompt": "{KEY} '))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "True")
    monkeypatch.setenv("TRACEPARENT", "nonsense")
    assert run(["report", str(out), "--otlp", "--json"]) == 0
    assert {span.trace for span in spans} == {json.loads(capsys.readouterr().out)["trace_id"]}
    usage = read_journal(journal)[-1].message.result.usage
    assert total(spans, "input_tokens", "output_tokens") == usage.tokens > 0
    chat = next(span.attributes for span in spans if span.name.startswith("chat"))
    [said] = json.loads(chat["gen_ai.input.messages"])
    assert said["parts"][0]["content"].startswith("[OPENAI_API_KEY] ") and KEY not in repr(spans)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", address)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.5")
        assert run(["report", str(out), "--otlp"]) == 2
    assert "did not take the trace" in capsys.readouterr().err


async def test_a_run_ends_while_its_collector_still_hangs(tmp_path, fake, monkeypatch, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", address)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600")
        assert (await Team().build(tmp_path / "out", fake)).status == "passed"
        assert "greensand-trace" in [thread.name for thread in threading.enumerate()]
    assert f"greensand report {tmp_path}/out --otlp" in caplog.text


@pytest.mark.parametrize(
    "variable",
    ["OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none", f"TRACEPARENT=00-{TRACE}-{PARENT}-00"],
)
async def test_the_standard_ways_to_send_nothing(variable, tmp_path, fake, spans, monkeypatch):
    monkeypatch.setenv(*variable.split("="))
    result = await Team().build(tmp_path / "out", fake, max_tokens=1)
    assert (result.status, spans) == ("budget", [])
