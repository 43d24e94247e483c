"""The plain types that every other package shares."""

from folkmoot.core.account import count, dollars, short_name
from folkmoot.core.errors import Fault, FolkmootError, InputError, ModelError, StorageError, unknown
from folkmoot.core.events import Event
from folkmoot.core.fingerprint import fingerprint
from folkmoot.core.messages import Document, Image, Message, ToolCall, ToolResult, assistant, prompt_text, system, user
from folkmoot.core.model import DEFAULT_MAX_TOKENS, Completion, Ending, Member, Model, Price, Request, Token
from folkmoot.core.question import Answer, Chat, Field, Form, Gold, Item, Question
from folkmoot.core.registry import Catalog
from folkmoot.core.verdict import Verdict
from folkmoot.core.verdict_data import Change, Dissent, FieldVerdict, Reply, Status, Usage

__all__ = [
    "DEFAULT_MAX_TOKENS",
    "Answer",
    "Catalog",
    "Change",
    "Chat",
    "Completion",
    "Dissent",
    "Document",
    "Ending",
    "Event",
    "Fault",
    "Field",
    "FieldVerdict",
    "FolkmootError",
    "Form",
    "Gold",
    "Image",
    "InputError",
    "Item",
    "Member",
    "Message",
    "Model",
    "ModelError",
    "Price",
    "Question",
    "Reply",
    "Request",
    "Status",
    "StorageError",
    "Token",
    "ToolCall",
    "ToolResult",
    "Usage",
    "Verdict",
    "assistant",
    "count",
    "dollars",
    "fingerprint",
    "prompt_text",
    "short_name",
    "system",
    "unknown",
    "user",
]
