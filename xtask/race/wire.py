"""Scripted replies, and their encoding in the three streaming model protocols."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """One model turn: either text, delivered as `deltas`, or a single tool call."""

    deltas: list[str] = field(default_factory=list)
    tool: str = ""
    arguments: Json = field(default_factory=dict)


def _event(payload: Json) -> bytes:
    name = f"event: {payload['type']}\n" if "type" in payload else ""
    return f"{name}data: {json.dumps(payload, separators=(',', ':'))}\n\n".encode()


def chat(reply: Reply, uid: str, tokens: int) -> Iterator[bytes]:
    """OpenAI Chat Completions."""
    head = {"id": f"chatcmpl-{uid}", "object": "chat.completion.chunk", "created": 1, "model": "m"}

    def chunk(delta: Json, finish: str | None = None) -> bytes:
        return _event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk({"role": "assistant", "content": ""})
    for text in reply.deltas:
        yield chunk({"content": text})
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{uid}", "type": "function", "function": function}
        yield chunk({"tool_calls": [call]})
    yield chunk({}, "tool_calls" if reply.tool else "stop")
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    yield _event(head | {"choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def responses(reply: Reply, uid: str, tokens: int) -> Iterator[bytes]:
    """OpenAI Responses."""
    head = {"id": f"resp_{uid}", "object": "response", "created_at": 1, "model": "m"}
    yield _event({"type": "response.created", "response": head | {"status": "in_progress"}})
    item: Json
    finished: Json
    if reply.tool:
        item = {"type": "function_call", "id": f"fc_{uid}", "call_id": f"call_{uid}"}
        item |= {"name": reply.tool, "arguments": ""}
        finished = {"arguments": json.dumps(reply.arguments)}
    else:
        item = {"type": "message", "id": f"msg_{uid}", "role": "assistant", "content": []}
        part = {"type": "output_text", "text": "".join(reply.deltas), "annotations": []}
        finished = {"content": [part]}
    yield _event({"type": "response.output_item.added", "output_index": 0, "item": item})
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    for text in reply.deltas:
        yield _event({"type": "response.output_text.delta", "delta": text} | place)
    item = item | finished | {"status": "completed"}
    yield _event({"type": "response.output_item.done", "output_index": 0, "item": item})
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    done = head | {"status": "completed", "output": [item], "usage": usage}
    yield _event({"type": "response.completed", "response": done})


def messages(reply: Reply, uid: str, tokens: int) -> Iterator[bytes]:
    """Anthropic Messages."""
    message = {"id": f"msg_{uid}", "type": "message", "role": "assistant", "model": "m"}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    yield _event({"type": "message_start", "message": message | {"content": [], "usage": usage}})
    block: Json
    if reply.tool:
        block = {"type": "tool_use", "id": f"toolu_{uid}", "name": reply.tool, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}]
    else:
        block = {"type": "text", "text": ""}
        deltas = [{"type": "text_delta", "text": text} for text in reply.deltas]
    yield _event({"type": "content_block_start", "index": 0, "content_block": block})
    for delta in deltas:
        yield _event({"type": "content_block_delta", "index": 0, "delta": delta})
    yield _event({"type": "content_block_stop", "index": 0})
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn", "stop_sequence": None}
    yield _event({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}})
    yield _event({"type": "message_stop"})


ENCODERS: dict[str, Callable[[Reply, str, int], Iterator[bytes]]] = {
    "/v1/chat/completions": chat,
    "/v1/responses": responses,
    "/v1/messages": messages,
}


def side_answer(path: str, tokens: int) -> Json | None:
    """A plausible answer to a non-streaming request, or None for an unknown path."""
    if path.endswith("/count_tokens"):
        return {"input_tokens": tokens}
    if path.endswith("/models"):
        model = {"id": "m", "object": "model", "context_length": 1_000_000}
        return {"object": "list", "data": [model], "models": []}
    if path == "/v1/chat/completions":
        message = {"role": "assistant", "content": "ok"}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return {"id": "side", "choices": [choice]}
    if path == "/v1/messages":
        return {
            "id": "side",
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": "ok"}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": tokens, "output_tokens": 1},
        }
    return None
