"""Makes a model end on `marker: value`: it reasons freely, we write the marker, and a grammar holds the value.

The second step reads a cached prefix, so it costs a few tokens. One grammar over the whole reply could
not close a reply that runs into the cap, and would forbid a model that never writes the marker to stop.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from folkmoot.core import Completion, Ending, Request, Token, assistant, prompt_text

OnText = Callable[[str], None]
Ask = Callable[[Request, OnText], Awaitable[Completion]]

_VALUE_TOKENS = 64  # the most of the cap that is kept back for the value
_PHRASE_TOKENS = 12
_STATEMENT_WORDS = 40
# Small models put so much weight on tokens that the grammar forbids that a label can rank far down.
_RIVALS = 100
_OWN_FORMAT = ("response_format", "json_schema", "grammar")
_CUT_SHORT = "A local model reasoned up to its output cap, and was then asked for its answer."
_OPEN_MARKUP = re.compile(r"(?:^|\s)[*_#\"`]+$")


async def answer(ask: Ask, request: Request, on_text: OnText, *, thinks: bool, small: bool) -> Completion:
    """Return one reply that honours `request.ending`, unless the request has a format of its own."""
    ending = request.ending
    if ending is None or any(request.params.get(name) for name in _OWN_FORMAT):
        return await ask(request, on_text)
    if ending.alone:
        return await _close(ask, request, ending, Completion(""), on_text)
    if not ending.grammar:
        return await (_free_text(ask, request, ending, on_text) if small else ask(request, on_text))

    params = request.params
    if not thinks:  # hidden reasoning may mention the marker long before it is due
        given = params.get("stop") or []
        stops = [f"{ending.marker}:", f"{ending.marker.title()}:", *([given] if isinstance(given, str) else given)]
        params = {**params, "stop": stops}
    kept_back = min(_VALUE_TOKENS, max(request.max_tokens // 4, 8), request.max_tokens - 1)
    reasoning = await ask(replace(request, params=params, max_tokens=request.max_tokens - kept_back), on_text)
    if reasoning.tool_calls or (thinks and not reasoning.cut_off and _is_marked(reasoning, ending)):
        return reasoning
    return await _close(ask, request, ending, reasoning, on_text)


async def _free_text(ask: Ask, request: Request, ending: Ending, on_text: OnText) -> Completion:
    """Leave an explanation or a poem whole; mark the phrase that matters in a one-line answer to a question.

    Without that, three wordings of one fact would count as three answers.
    """
    reply = await ask(request, on_text)
    asked = prompt_text([message for message in request.messages if message.role == "user"])
    questions = " ".join(line for line in asked.casefold().splitlines() if "?" in line)
    if reply.tool_calls:
        return reply
    reply = replace(reply, text=tidy(reply.text, ending.marker, is_question=bool(questions)))
    spent = reply.output_tokens or 0
    statement = "\n" not in reply.text and 0 < len(reply.text.split()) <= _STATEMENT_WORDS
    room = spent + _PHRASE_TOKENS <= request.max_tokens
    if _is_marked(reply, ending) or not (statement and room and questions):
        return reply
    held: list[str] = []
    closed = await _close(ask, replace(request, max_tokens=spent + _PHRASE_TOKENS), ending, reply, held.append)
    phrase = closed.text.rpartition(f"{ending.marker}:")[2].strip(' ".').casefold()
    if closed.cut_off or phrase not in reply.text.casefold() or phrase in questions:
        return replace(reply, output_tokens=closed.output_tokens)
    on_text("".join(held))
    return closed


def tidy(text: str, marker: str, *, is_question: bool) -> str:
    """Mend the marker line of a free-text reply, or drop one that would hide the real answer.

    Small models quote the line, leave it empty, or follow a poem or a program with a mere title for it.
    """
    found = list(re.finditer(rf"([\"*_`]*){re.escape(marker)}[*_]*:(?:[*_]+(?=\s))?", text, re.IGNORECASE))
    if not found:
        return text.strip()
    said, value = text[: found[-1].start()].strip(), text[found[-1].end() :].strip()
    if found[-1][1] == '"':
        value = value.removesuffix('"')
    is_title = not is_question and "\n" in said and len(value) < len(said) and not re.search(r"[\d\n]", value)
    if said and (not value or is_title):
        return tidy(said, marker, is_question=is_question)
    return f"{said}\n{marker}: {value}".strip()


async def _close(ask: Ask, request: Request, ending: Ending, before: Completion, on_text: OnText) -> Completion:
    """Add the last line to what has been said. The prompt is read once, so it is counted once."""
    said = _OPEN_MARKUP.sub("", before.text.rstrip()).rstrip()
    opening = f"\n{ending.marker}:" if said else f"{ending.marker}:"
    spent = before.output_tokens or 0
    closing = replace(
        request,
        messages=[*request.messages, assistant(said + opening)],
        max_tokens=max(1, request.max_tokens - spent),
        params=_closing_params(request, ending, reasoned=bool(said)),
    )
    # Only when it streams does the server leave out the text that it continues.
    value = await ask(closing, lambda _: None)
    text = value.text.strip()
    line = f"{opening} {text.removesuffix('.') if ending.grammar else text}"
    on_text(line)
    return Completion(
        said + line,
        input_tokens=before.input_tokens or value.input_tokens,
        output_tokens=spent + (value.output_tokens or 0),
        cost_usd=0.0,
        cut_off=value.cut_off,
        tokens=(*before.tokens, Token(opening, 0.0), *value.tokens) if value.tokens else (),
        notes=tuple(dict.fromkeys([*before.notes, *value.notes, *([_CUT_SHORT] if before.cut_off else [])])),
    )


def _closing_params(request: Request, ending: Ending, *, reasoned: bool) -> dict[str, Any]:
    params = {**request.params, "stop": []}
    params["chat_template_kwargs"] = {**params.get("chat_template_kwargs", {}), "enable_thinking": False}
    if ending.grammar:
        # A model that means "18." must be free to stop there, or it is pushed on to "18.5".
        params["grammar"] = f'root ::= " " ({ending.grammar}) "."? "\\n"?'
    elif reasoned:
        params["stop"] = ["\n"]
    else:
        params["grammar"] = r'root ::= " " [^ \t\r\n] [^\x00]*'
    if reasoned:  # the value should follow from the reasoning, not from another throw of the dice
        params["temperature"] = 0
    if params.get("tools"):
        params["tool_choice"] = "none"
    if request.logprobs:
        params.setdefault("top_logprobs", _RIVALS)
    return params


def _is_marked(reply: Completion, ending: Ending) -> bool:
    return bool(re.search(rf"{re.escape(ending.marker)}\W*:", reply.text, re.IGNORECASE))
