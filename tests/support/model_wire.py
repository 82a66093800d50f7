"""The two model APIs: Messages, which dsh 0.2 speaks, and chat completions, which dsh 0.1 speaks."""

import json
from itertools import takewhile
from uuid import uuid4


def texts(content):
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or [] if block["type"] == "text"]


def news(body):
    """The texts and the tool results that follow the model's last message."""
    said, results = [], []
    recent = list(takewhile(lambda message: message["role"] != "assistant", reversed(body["messages"])))
    for message in reversed(recent):
        content = message["content"]
        if message["role"] == "tool":
            results.append("\n".join(texts(content)))
        elif message["role"] == "user":
            said += texts(content)
            blocks = [] if isinstance(content, str) else content
            results += ["\n".join(texts(b.get("content"))) for b in blocks if b["type"] == "tool_result"]
    return said, results


def messages_stream(model, text, calls, cut_off):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    def block(index, opening, delta):
        return (
            event("content_block_start", index=index, content_block=opening)
            + event("content_block_delta", index=index, delta=delta)
            + event("content_block_stop", index=index)
        )

    def tool_use(index, call):
        opening = {"type": "tool_use", "id": f"call_{uuid4().hex}", "name": call.tool, "input": {}}
        return block(index, opening, {"type": "input_json_delta", "partial_json": json.dumps(call.args)})

    usage = {"input_tokens": 10, "output_tokens": 2}
    head = {"id": uuid4().hex, "type": "message", "role": "assistant", "model": model, "content": []}
    if calls:
        content, reason = "".join(tool_use(*each) for each in enumerate(calls)), "tool_use"
    else:
        content = block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": text})
        reason = "max_tokens" if cut_off else "end_turn"
    return (
        event("message_start", message={**head, "usage": usage})
        + content
        + event("message_delta", delta={"stop_reason": reason}, usage=usage)
        + event("message_stop")
    )


def chat_stream(model, text, calls, cut_off):
    def chunk(delta, reason=None, **fields):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return f"data: {json.dumps({'id': 'scripted', 'model': model, 'choices': [choice], **fields})}\n\n"

    def tool_call(index, call):
        function = {"name": call.tool, "arguments": json.dumps(call.args)}
        return {"index": index, "id": f"call_{uuid4().hex}", "type": "function", "function": function}

    if calls:
        delta, reason = {"tool_calls": [tool_call(*each) for each in enumerate(calls)]}, "tool_calls"
    else:
        delta, reason = {"content": text}, "length" if cut_off else "stop"
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    return chunk({"role": "assistant", **delta}) + chunk({}, reason, usage=usage) + "data: [DONE]\n\n"
