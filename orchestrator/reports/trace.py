"""A journal as the spans of a trace, in OpenTelemetry's conventions for generative AI."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from greensand.orchestrator.runtime.calls import Call, CallSettled
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.result import Finished, Started
from greensand.roles.documents.verdicts import Baseline, Checked
from greensand.roles.documents.work import Exchange

# litellm's names, where the conventions have others.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "ollama_chat": "ollama",
    "vertex_ai": "gcp.vertex_ai",
    "xai": "x_ai",
}
_TURN = re.compile(r"/(turn-\d+|summary|on)(/.*)?$")


@dataclass(frozen=True)
class TraceSpan:
    key: str
    """Unique in the run, and the same each time that the journal is read."""
    name: str
    start: float
    end: float
    attributes: dict[str, Any]
    """One that is None is left out."""
    content: dict[str, str] = field(default_factory=dict)
    """Attributes that hold the words of a spec, a model or a project."""
    parent: str = ""
    error: str = ""
    """Its kind, if it failed."""
    is_request: bool = False


def spans_of(entries: Sequence[Entry], since: int = 0) -> list[TraceSpan]:
    """For each process that took the run up at or after entry `since`, a workflow and its work."""
    starts = [entry.seq for entry in entries if isinstance(entry.message, Started)]
    spans: list[TraceSpan] = []
    for start, end in zip(starts, [*starts[1:], len(entries)], strict=False):
        if start >= since:
            workflow = _workflow(entries[start:end])
            spans.append(replace(workflow, parent=str(starts[0]) if start > starts[0] else ""))
            spans += _work(entries[start:end], workflow.key)
    return spans


def _workflow(entries: Sequence[Entry]) -> TraceSpan:
    first, started = entries[0], entries[0].message
    assert isinstance(started, Started)
    last = next((entry for entry in entries if isinstance(entry.message, Finished)), entries[-1])
    result = last.message.result if isinstance(last.message, Finished) else None
    status = result.status if result else "unfinished"
    attributes = {
        "gen_ai.operation.name": "invoke_workflow",
        "gen_ai.workflow.name": started.workflow,
        "greensand.run_id": started.run_id,
        "greensand.version": started.version,
        "greensand.status": status,
        "greensand.replay": True if result and result.diverged is not None else None,
        # Not as gen_ai.usage, which tools add up over all spans.
        "greensand.total_tokens": result and result.usage.tokens,
        "greensand.total_cost": result and result.usage.cost_usd,
    }
    return TraceSpan(
        str(first.seq),
        f"invoke_workflow {started.workflow}",
        first.time,
        last.time,
        attributes,
        {"greensand.reason": redact(result.reason)} if result else {},
        error="" if status in ("passed", "review") else status,
    )


def _work(entries: Sequence[Entry], workflow: str) -> Iterator[TraceSpan]:
    calls: dict[tuple[str, int], list[Entry]] = {}
    steps: dict[tuple[str, str], list[TraceSpan]] = {}
    last_heard: dict[str, float] = {}
    for entry in entries:
        match entry.message:
            case Call(step=step, attempt=attempt):
                calls.setdefault((step, attempt), []).append(entry)
                last_heard[step] = entry.time
            case Exchange(after=turn) as exchange if exchange.tool:
                # A turn's tools run one after another.
                span = _tool(entry, exchange, last_heard.get(turn, entry.time))
                steps.setdefault((entry.sender, _TURN.sub("", turn)), []).append(span)
                last_heard[turn] = entry.time
            case Checked() | Baseline() as check:
                yield replace(_check(entry, check), parent=workflow)
    for heard in calls.values():
        call = heard[-1].message
        assert isinstance(call, Call)
        span = _chat(heard[0], heard[-1], call)
        steps.setdefault((call.role, _TURN.sub("", call.step)), []).append(span)
    for (role, step), spans in steps.items():
        key = f"{workflow}/{role}/{step}"
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": role,
            "greensand.step": step,
        }
        start, end = min(span.start for span in spans), max(span.end for span in spans)
        yield TraceSpan(key, f"invoke_agent {role}", start, end, attributes, parent=workflow)
        yield from (replace(span, parent=key) for span in spans)


def _chat(first: Entry, last: Entry, call: Call) -> TraceSpan:
    """A call that was never settled counts at its reservation, as it does in the result."""
    provider, _, model = call.model.partition("/") if "/" in call.model else ("", "", call.model)
    settled = call if isinstance(call, CallSettled) else None
    attributes: dict[str, Any] = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider) or None,
        "gen_ai.request.model": model,
        "gen_ai.request.max_tokens": (settled and settled.allowance) or None,
        "gen_ai.usage.input_tokens": call.prompt_tokens,
        "gen_ai.usage.output_tokens": call.completion_tokens,
        "gen_ai.usage.cache_read.input_tokens": settled and settled.cached_tokens,
        "gen_ai.usage.cache_creation.input_tokens": settled and settled.cache_write_tokens,
        "gen_ai.usage.cost": call.cost,
        "greensand.usage.estimated": not settled or settled.estimated,
        "greensand.step": call.step,
        "greensand.attempt": call.attempt,
    }
    content, error = {}, "unfinished"
    if settled:
        content["gen_ai.input.messages"] = _said("user", settled.prompt)
        error = "call_failed" if settled.reply is None else ""
    if settled and settled.reply is not None:
        reason = "length" if settled.truncated else "tool_call" if settled.calls else "stop"
        attributes["gen_ai.response.finish_reasons"] = [reason]
        uses = [
            {"type": "tool_call", "id": use.id, "name": use.name, "arguments": use.arguments}
            for use in settled.calls
        ]
        content["gen_ai.output.messages"] = _said(
            "assistant", settled.reply, *uses, finish_reason=reason
        )
    elif settled:
        content["greensand.reason"] = redact(settled.error or "")
    return TraceSpan(
        str(first.seq),
        f"chat {model}",
        first.time,
        last.time,
        attributes,
        content,
        error=error,
        is_request=True,
    )


def _said(role: str, text: str, *parts: object, **more: str) -> str:
    parts = (*([{"type": "text", "content": text}] if text else ()), *parts)
    return redact(json.dumps([{"role": role, "parts": parts, **more}], ensure_ascii=False))


def _tool(entry: Entry, exchange: Exchange, start: float) -> TraceSpan:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": exchange.tool,
        "gen_ai.tool.call.id": exchange.call_id,
    }
    content = {
        "gen_ai.tool.call.arguments": redact(exchange.subject),
        "gen_ai.tool.call.result": redact(exchange.text),
    }
    name, error = f"execute_tool {exchange.tool}", "tool_error" * exchange.failed
    return TraceSpan(str(entry.seq), name, start, entry.time, attributes, content, error=error)


def _check(entry: Entry, check: Checked | Baseline) -> TraceSpan:
    report = check.report
    attributes: dict[str, Any] = {f"greensand.tests.{name}": n for name, n in report.counts}
    attributes["greensand.coverage"] = report.coverage and report.coverage.percent
    scope = "baseline"
    if isinstance(check, Checked):
        scope = check.scope
        attributes |= {"greensand.round": check.round, "greensand.green": check.verdict.green}
    start = entry.time - report.seconds
    return TraceSpan(str(entry.seq), f"check {scope}", start, entry.time, attributes)
