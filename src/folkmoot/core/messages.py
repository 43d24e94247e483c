"""The messages of a conversation, and the parts that they are made of.

Their JSON is hashed into call keys and kept in the store, so it must not change.
"""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from msgspec import UNSET, Struct, UnsetType, convert, field, to_builtins

Role = Literal["system", "user", "assistant", "tool"]


class ImageSource(Struct, frozen=True, omit_defaults=True):
    url: str  # data:image/…
    detail: Literal["auto", "low", "high", "original"] | None = None


class Image(Struct, frozen=True, tag="image_url"):
    source: ImageSource = field(name="image_url")


class DocumentSource(Struct, frozen=True):
    filename: str
    url: str = field(name="file_data")  # data:application/pdf;base64,…


class Document(Struct, frozen=True, tag="file"):
    source: DocumentSource = field(name="file")


class Function(Struct, frozen=True):
    name: str
    arguments: str  # JSON as the model wrote it, so perhaps not valid


class ToolCall(Struct, frozen=True, kw_only=True):
    id: str
    type: Literal["function"] = "function"
    function: Function
    extra_content: dict[str, object] | UnsetType | None = UNSET  # Gemini wants its signature back with the call


class ToolResult(Struct, frozen=True):
    call_id: str
    text: str


Part: TypeAlias = str | Image | Document | ToolCall | ToolResult


class Message(dict[str, Any]):
    """One turn: a `role` and its `parts`. Make one with `user`, `assistant` or `system`.

    It is a dict underneath, so that a model of your own can hand it to any chat library as it is.
    """

    __slots__ = ()

    def __init__(self, role: Role, *parts: Part) -> None:
        self["role"], self["content"] = role, None
        if len(parts) == 1 and isinstance(parts[0], str):  # nearly every message, made for every call
            self["content"] = parts[0]
            return
        content: list[str | Image | Document] = []
        for part in parts:
            if isinstance(part, ToolCall):
                self.setdefault("tool_calls", []).append(to_builtins(part))
            elif isinstance(part, ToolResult):
                self["tool_call_id"] = part.call_id
                content.append(part.text)
            else:
                content.append(part)
        if len(content) == 1 and isinstance(content[0], str):
            self["content"] = content[0]
        elif content:
            self["content"] = [_text_block(part) if isinstance(part, str) else to_builtins(part) for part in content]

    @classmethod
    def of(cls, fields: Mapping[str, object]) -> Self:
        """Return the message that a plain dict stands for."""
        if isinstance(fields, cls):
            return fields
        message = cls.__new__(cls)
        message.update(fields)
        return message

    @property
    def role(self) -> Role:
        """One of system, user, assistant and tool."""
        role: Role | Literal["developer"] = self["role"]
        return "system" if role == "developer" else role

    @property
    def parts(self) -> tuple[Part, ...]:
        """Its texts, images, documents, tool calls and tool results."""
        if self.role == "tool":
            return (ToolResult(self.get("tool_call_id", ""), self.text),)
        known = (block for block in _blocks(self) if block.get("type") in ("text", "image_url", "file"))
        content = (block["text"] if "text" in block else convert(block, Image | Document) for block in known)
        return *content, *self.tool_calls

    @property
    def text(self) -> str:
        """Its content as plain text."""
        return prompt_text([self])

    @property
    def attachments(self) -> tuple[Image | Document, ...]:
        if isinstance(self.get("content"), str):
            return ()
        return tuple(part for part in self.parts if isinstance(part, Image | Document))

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return convert(self.get("tool_calls") or (), tuple[ToolCall, ...])


if TYPE_CHECKING:
    Turns: TypeAlias = tuple[Message, ...]
else:  # msgspec decodes no subclass of dict, so a struct with such a field calls `Message.of` on what it gets
    Turns = tuple[dict[str, Any], ...]


def system(text: str) -> Message:
    return Message("system", text)


def user(*parts: str | Image | Document) -> Message:
    """Return a message from the user."""
    return Message("user", *parts)


def assistant(*parts: str | ToolCall) -> Message:
    """Return a message from the model, as for the `history` of `Discussion.ask`."""
    return Message("assistant", *parts)


def prompt_text(messages: Iterable[Mapping[str, object]]) -> str:
    """Return all the text of these messages."""
    texts = []
    for message in messages:
        content = message.get("content")
        texts += [content] if isinstance(content, str) else [block.get("text", "") for block in _blocks(message)]
    return "\n".join(texts)


def alternating(messages: Iterable[Message], takes_system: bool = True) -> list[Message]:
    """Return at most one system message, first, then turns that are not empty, never repeat a role and carry no name.

    Many chat templates accept nothing else.
    """
    said = [m for m in messages if m.get("content") or m.get("tool_calls") or m["role"] == "tool"]
    if all(m["role"] == role and "name" not in m for m, role in zip(said, cycle(("user", "assistant")))):
        return list(map(Message.of, said))
    said = list(map(Message.of, said))
    role = "system" if takes_system else "user"
    first = [Message.of({"role": role, "content": m["content"]}) for m in said if m.role == "system"]
    turns: list[Message] = []
    for message in (*first, *(m for m in said if m.role != "system")):
        if "name" in message and message["role"] != "tool":
            message = Message.of({key: value for key, value in message.items() if key != "name"})
        if turns and turns[-1]["role"] == message["role"] != "tool" and not turns[-1].get("tool_calls"):
            message = _joined(turns.pop(), message)
        turns.append(message)
    return turns


def _joined(first: Message, second: Message) -> Message:
    if isinstance(first.get("content"), str) and isinstance(second.get("content"), str):
        return Message.of({**second, "content": f"{first['content']}\n\n{second['content']}"})
    return Message.of({**second, "content": _blocks(first) + _blocks(second)})


def _blocks(message: Mapping[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content")
    return [_text_block(content)] if isinstance(content, str) else content or []


def _text_block(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
