"""The messages of a chat request. Each is written anew, so that members get nothing that was not checked."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from folkmoot.core import Image, Message, ToolCall, ToolResult
from folkmoot.core.messages import ImageSource
from folkmoot.server.responses import Refusal


class Part(Struct):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: ImageSource | None = None


class ChatMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None


def split_conversation(messages: Sequence[ChatMessage]) -> dict[str, Any]:
    """Return the fields of a Question: the user's last message, and what came before and after it."""
    written = [_written(message, f"messages[{place}]") for place, message in enumerate(messages)]
    _check_tool_results(written)
    system = [message for message in written if message.role == "system"]
    turns = [message for message in written if message.role != "system"]
    last = max((place for place, turn in enumerate(turns) if turn.role == "user"), default=None)
    if last is None or turns[-1].role == "assistant":
        raise Refusal(400, "messages must hold a user's message, and end with it or a tool's result.", param="messages")
    text, images = "\n".join(part for part in turns[last].parts if isinstance(part, str)), turns[last].attachments
    if not (text.strip() or images):
        raise Refusal(400, "The user's last message is empty.", param="messages")
    return {"text": text, "images": images, "turns": (*system, *turns[:last]), "tool_turns": tuple(turns[last + 1 :])}


def _written(message: ChatMessage, place: str) -> Message:
    content = message.content if message.content is not None else message.refusal
    parts: list[str | Image] = [content] if isinstance(content, str) else []
    if isinstance(content, list):
        parts = [_part(part, message.role, f"{place}.content[{number}]") for number, part in enumerate(content)]
    text = "\n".join(part for part in parts if isinstance(part, str))
    if message.role == "assistant":
        return Message("assistant", *(() if content is None else (text,)), *message.tool_calls or ())
    if content is None:
        raise Refusal(400, f"{place} has no content.", param=f"{place}.content")
    if message.role == "tool":
        return Message("tool", ToolResult(message.tool_call_id or "", text))
    has_images = any(isinstance(part, Image) for part in parts)
    return Message("user" if message.role == "user" else "system", *(parts if has_images else (text,)))


def _part(part: Part, role: str, place: str) -> str | Image:
    if part.type in ("text", "refusal") and (text := getattr(part, part.type)) is not None:
        return str(text)
    if part.type != "image_url" or part.image_url is None or role != "user":
        message = f"A panel cannot honour this {part.type[:40]!r} part. Send text, or from the user an image_url."
        raise Refusal(400, message, code="unsupported_value", param=place)
    # A member's server would fetch any other URL, from inside the operator's network.
    if not part.image_url.url.startswith("data:image/"):
        message = "An image_url must be a data:image/… URL. Addresses are never fetched, so send the image itself."
        raise Refusal(400, message, code="invalid_image_url", param=f"{place}.image_url.url")
    return Image(part.image_url)


def _check_tool_results(messages: Sequence[Message]) -> None:
    called: set[str] = set()
    for place, message in enumerate(messages):
        called.update(call.id for call in message.tool_calls)
        if any(isinstance(part, ToolResult) and part.call_id not in called for part in message.parts):
            param = f"messages[{place}].tool_call_id"
            raise Refusal(400, f"{param} names no earlier tool call.", param=param)
