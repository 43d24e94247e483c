"""Read tool calls and JSON replies as answers, written one way so that equal ones match."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from folkmoot.answers.parts import json_number
from folkmoot.answers.phrases import pattern
from folkmoot.core import Chat, InputError, ToolCall
from folkmoot.core.text import strip_thinking

_MOST_SECONDS = 0.25  # of CPU, to check one reply
_FENCED = pattern(r"```(?:json)?(.*)```", re.DOTALL)
_OUTSIDE_REFERENCE = pattern(r'"\$(?:ref|dynamicRef|recursiveRef)": "(?!#)')


def json_text(reply: str) -> str:
    text = strip_thinking(reply).strip()
    return fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text


def read_json(chat: Chat, reply: str) -> str | None:
    """Return the reply's JSON, if it has the format that was asked for."""
    return _canonical(json_text(reply), schema_of(chat))


def read_calls(chat: Chat, calls: Sequence[ToolCall]) -> str | None:
    """Return `name(arguments)` for each call, or None if the request does not allow these calls."""
    functions = {tool["function"]["name"]: tool["function"] for tool in chat.tools}
    forced = chat.tool_choice["function"]["name"] if isinstance(chat.tool_choice, dict) else None
    if chat.tool_choice == "none" or (len(calls) > 1 and chat.parallel_tool_calls is False):
        return None
    written = []
    for call in calls:
        name = call.function.name
        if name not in functions or forced not in (None, name):
            return None
        schema = functions[name].get("parameters") if functions[name].get("strict") else None
        if (arguments := _canonical(call.function.arguments.strip() or "{}", schema)) is None:
            return None
        written.append(f"{name}({arguments})")
    return "\n".join(sorted(written))


def schema_of(chat: Chat) -> dict[str, Any] | None:
    return ((chat.response_format or {}).get("json_schema") or {}).get("schema")


def check_schema(schema: dict[str, Any]) -> None:
    from jsonschema import SchemaError

    # jsonschema matches these in several keywords, with an engine that can take for ever.
    if '"patternProperties": ' in json.dumps(schema):
        raise InputError("patternProperties cannot be checked. Use propertyNames and additionalProperties.")
    try:
        _validator_class(schema).check_schema(schema)
    except SchemaError as error:
        raise InputError(f"The JSON schema is not valid at {error.json_path}: {error.message[:200]}.") from None
    except ValueError:
        raise InputError("The JSON schema's $schema is not an address. Leave it out.") from None


def check_references(schema: dict[str, Any]) -> None:
    """A member's server might fetch what a schema refers to."""
    if _OUTSIDE_REFERENCE.search(json.dumps(schema)):
        raise InputError('The JSON schema refers outside itself. Start each $ref with "#".')


def _canonical(text: str, schema: dict[str, Any] | None) -> str | None:
    try:
        value = json.loads(text, parse_float=json_number)
        if isinstance(value, dict) if schema is None else _fits(schema, value):
            written = json.dumps(value, ensure_ascii=False, sort_keys=True, allow_nan=False)
            return written.encode().decode()  # half a surrogate pair can be neither stored nor sent
    except TimeoutError:
        raise InputError("The JSON schema takes too long to check. Give a simpler one.") from None
    except (ValueError, RecursionError):
        pass
    return None


def _fits(schema: dict[str, Any], value: object) -> bool:
    from jsonschema.exceptions import UnknownType
    from jsonschema.validators import extend
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    ends = time.thread_time() + _MOST_SECONDS

    def timed(keyword: Any, *arguments: Any) -> Any:
        if time.thread_time() > ends:  # references can multiply the work without end
            raise TimeoutError
        return keyword(*arguments)

    usual = _validator_class(schema)
    keywords = {name: partial(timed, check) for name, check in (usual.VALIDATORS | {"pattern": _matches}).items()}
    # Wherever it meets "$schema", jsonschema goes back to its own keywords.
    bare = json.loads(json.dumps(schema).replace('"$schema": "', '"$comment": "'))
    validator = extend(usual, keywords)  # type: ignore[no-untyped-call]
    try:
        return bool(validator(bare, registry=Registry()).is_valid(value))  # which fetches nothing
    except (Unresolvable, OverflowError):
        return False
    except (TypeError, AttributeError, UnknownType):  # a $ref can lead to a part that was never checked
        raise InputError("A $ref in the JSON schema leads to something that is no valid schema. Mend it.") from None


def _matches(validator: Any, source: str, value: object, schema: Any) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if isinstance(value, str) and (matcher := _matcher(source)) and not matcher.isinstance_python(value):
        yield ValidationError("The pattern does not match.")


@lru_cache(maxsize=64)
def _matcher(source: str) -> Any:
    """Rust's regex engine takes linear time. It has no look-around, so such a pattern is left to the members."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        return SchemaValidator(core_schema.str_schema(pattern=source))
    except SchemaError:
        return None


def _validator_class(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    is_named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema if is_named else {}, Draft202012Validator)
