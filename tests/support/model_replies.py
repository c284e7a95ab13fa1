"""Encodes a reply for each model API. A reply is prose, or a tool call as (name, arguments)."""

import json

# What every reply claims to have used. The cached tokens are part of the input.
INPUT, CACHED, OUTPUT = 1000, 400, 50


def _json(body):
    return "application/json", json.dumps(body)


def _events(*events):
    lines = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return "text/event-stream", "".join(lines)


def _anthropic(reply, request, number):
    if isinstance(reply, str):
        stop, empty, filled = "end_turn", {"type": "text", "text": ""}, {"text": reply}
        delta = {"type": "text_delta", "text": reply}
    else:
        stop, filled = "tool_use", {"input": reply[1]}
        empty = {"type": "tool_use", "id": f"toolu_{number}", "name": reply[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}
    read = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED}
    usage = {**read, "output_tokens": OUTPUT}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant"}
    message["model"] = request["model"]
    if not request.get("stream"):
        return _json({**message, "content": [empty | filled], "stop_reason": stop, "usage": usage})
    opening = {**message, "content": [], "usage": {**read, "output_tokens": 1}}
    return _events(
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    )


def _chat(reply, request, number):
    message, stop = {"role": "assistant", "content": reply}, "stop"
    if not isinstance(reply, str):
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message, stop = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    usage = {
        "prompt_tokens": INPUT,
        "completion_tokens": OUTPUT,
        "total_tokens": INPUT + OUTPUT,
        "prompt_tokens_details": {"cached_tokens": CACHED},
    }
    head = {"id": f"chat_{number}", "created": 1, "model": "scripted"}
    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": stop}
        return _json({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
    head["object"] = "chat.completion.chunk"
    kind, body = _events(
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
    )
    return kind, body + "data: [DONE]\n\n"


def _responses(reply, request, number):
    item = {"id": f"item_{number}", "status": "completed"}
    if isinstance(reply, str):
        content = [{"type": "output_text", "text": reply, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    elif isinstance(reply[1], str):
        item |= {"type": "custom_tool_call", "call_id": f"call_{number}", "name": reply[0]}
        item["input"] = reply[1]
    else:
        item |= {"type": "function_call", "call_id": f"call_{number}", "name": reply[0]}
        item["arguments"] = json.dumps(reply[1])
    usage = {
        "input_tokens": INPUT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": INPUT + OUTPUT,
    }
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "scripted"}
    whole = {**head, "status": "completed", "output": [item], "usage": usage}
    if not request.get("stream"):
        return _json(whole)
    return _events(
        {"type": "response.created", "response": head},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    )


def _gemini(reply, streamed):
    part = {"text": reply}
    if not isinstance(reply, str):
        part = {"functionCall": {"name": reply[0], "args": reply[1]}}
    usage = {
        "promptTokenCount": INPUT,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT,
        "totalTokenCount": INPUT + OUTPUT,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    return (_events if streamed else _json)({"candidates": [candidate], "usageMetadata": usage})


def encode_reply(reply, path, request, number):
    """Return the content type and body of a reply to `path`. `number` makes its ids unique."""
    if "count_tokens" in path or "countTokens" in path:
        return _json({"input_tokens": INPUT, "totalTokens": INPUT})
    if "generatecontent" in path.lower():
        return _gemini(reply, streamed=":stream" in path)
    encode = _chat if "/completions" in path else _responses if "/responses" in path else _anthropic
    return encode(reply, request, number)


def tool_names(request):
    """Return the names of the tools that a request offers."""

    def names(tools):
        for tool in tools:
            yield from names(tool.get("functionDeclarations") or tool.get("tools") or [])
            yield tool.get("function", tool).get("name")

    # The Responses API also takes tools as items of the conversation.
    items = request["input"] if isinstance(request.get("input"), list) else []
    return set(names([request, *items])) - {None}
