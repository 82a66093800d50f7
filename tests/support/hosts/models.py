"""The scripted model, as these three programs reach it. Codex speaks the Responses API."""

import json
import time
from functools import cached_property
from itertools import takewhile
from uuid import uuid4

from tests.support import model, model_wire

SESSION_HEADERS = ("x-claude-code-session-id", "thread-id", "x-session-affinity")
SUBAGENT_HEADER = "x-claude-code-agent-id"


class Model(model.Model):
    def __init__(self):
        super().__init__()
        self._server.RequestHandlerClass = _Handler


class ResponsesRequest(model.Request):
    @property
    def tools(self):
        tools = self.body.get("tools", [])
        return [each.get("name") for tool in tools for each in tool.get("tools", [tool])]

    @cached_property
    def text(self):
        return "\n".join(_text(item["content"]) for item in self._news if item.get("role") == "user")

    @cached_property
    def results(self):
        return [_text(item["output"]) for item in self._news if "output" in item]

    @property
    def _news(self):
        def is_new(item):
            return item.get("role") != "assistant" and item.get("type") != "function_call"

        return [*takewhile(is_new, reversed(self.body["input"]))][::-1]


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def responses_stream(_model, text, calls, _cut_off):
    def call(each):
        namespace, _, name = each.tool.rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{uuid4().hex}", "name": name}
        return item | {"arguments": json.dumps(each.args)} | ({"namespace": namespace} if namespace else {})

    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    response = {"id": uuid4().hex}
    events = [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item} for item in [*map(call, calls)] or [said]),
        {"type": "response.completed", "response": response},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def plain_step(_model, text, calls, _cut_off):
    """For the stand-ins."""
    return json.dumps({"text": text, "calls": [[call.tool, call.args] for call in calls]})


class _Handler(model._Handler):
    def do_POST(self):
        arrived, api = time.time(), self.path.partition("?")[0].rpartition("/")[2]
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        apis = {
            "messages": (model.Request, model_wire.messages_stream),
            "completions": (model.Request, model_wire.chat_stream),
            "responses": (ResponsesRequest, responses_stream),
            "steps": (model.Request, plain_step),
        }
        if api not in apis:
            return self._send(404, "application/json", "{}")
        kind, stream = apis[api]
        session = next(filter(None, map(self.headers.get, (SUBAGENT_HEADER, *SESSION_HEADERS))), None)
        step = self.server.model.answer(kind(arrived, session, body))
        if isinstance(step, model.Fail):
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": step.message}}
            return self._send(step.status, "application/json", json.dumps(error))
        text, calls = (step.text, []) if isinstance(step, model.Say) else ("", step)
        return self._send(200, "text/event-stream", stream(body["model"], text, calls, False))
