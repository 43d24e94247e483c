"""The panel as MCP tools, on standard input and output."""

import asyncio
import logging
import signal
from collections.abc import Callable
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from msgspec import to_builtins
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from folkmoot.answers import type_names, type_of
from folkmoot.core import Chat, Event, FolkmootError, Form, InputError, Question, Verdict
from folkmoot.core.account import step_title
from folkmoot.core.errors import DownloadError
from folkmoot.datasets import make_form
from folkmoot.server.content import said_to_user
from folkmoot.server.files import read_files
from folkmoot.server.responses import summary
from folkmoot.server.service import DEFAULT_PANEL, Service
from folkmoot.server.signals import stop_signal
from folkmoot.voting.findings import merge, pool

_HEARTBEAT_SECONDS = 5.0  # some clients start their time-out anew at each notice of progress
_OPENING_SECONDS = 2.0
_STILL_FETCHING = "The panel's local models are still being fetched. Try again in a few minutes."

Files = Annotated[tuple[str, ...], Field(description="Paths of text files for the members to read.")]


def _name_answer_types(schema: dict[str, Any]) -> None:
    """Run as the tool is made, by when the operator's own types are loaded."""
    schema["enum"] = [name for name in type_names() if type_of(Form(answer_type=name)).shape is not dict]


class Outcome(BaseModel):
    id: str = Field(description="`folkmoot show ID` prints the transcript.")
    account: str = Field(description="How far to trust it, who dissented or is missing, and the cost, in words.")
    status: str = Field(description="`abstained`: a fitted panel is not sure enough, and gives no answer.")
    partial: bool = Field(description="The deadline or the budget ended the talk, so this is the best so far.")
    stop: str = Field(description="Why the talk ended.")
    confidence: float | None = Field(
        description="From 0 to 1, or null if unknown. Unless calibrated, agreement and not a probability."
    )
    confidence_kind: str
    failures: dict[str, str] = Field(description="Members that were left out, with the reason.")
    notes: list[str]
    calls: int
    cost_usd: float | None = Field(description="Null where a price is unknown.")


class Dissent(BaseModel):
    answer: str | list[str]
    choice: str | None = Field(description="The text of its option.")
    members: list[str]
    reply: str


class Opinion(Outcome):
    answer: str | list[str] | None
    choice: str | None = Field(description="The text of the chosen option.")
    reply: str = Field(description="A full reply that gives the answer.")
    dissent: list[Dissent]


class Objection(BaseModel):
    member: str
    reason: str


class Finding(BaseModel):
    text: str
    backers: list[str]
    objections: list[Objection]
    lone: bool = Field(description="Only one member saw it unprompted.")


class Review(Outcome):
    findings: list[Finding] = Field(description="Best backed first.")


class Opening:
    """Opens the service in the background: a download can take minutes, and a client waits only seconds."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._attempt = asyncio.ensure_future(service.__aenter__())
        self._failed_before = ""

    async def start(self) -> None:
        """Raise what is wrong with the setup, if that shows soon."""
        if await self._has_ended():
            try:
                self._attempt.result()
            except DownloadError as error:
                logging.getLogger("folkmoot").warning("%s The next call tries again.", error)

    async def finish(self) -> None:
        """Return once the service is open, trying again if the last attempt failed."""
        if self._attempt.done() and (error := self._attempt.exception()):
            self._failed_before = f" The attempt before this one failed: {error}"
            self._attempt = asyncio.ensure_future(self._service.__aenter__())
        if not await self._has_ended():
            raise ToolError(f"{_STILL_FETCHING}{self._failed_before}")
        self._attempt.result()

    async def close(self) -> None:
        if not self._attempt.cancel() and self._attempt.exception() is None:
            await self._service.__aexit__()

    async def _has_ended(self) -> bool:
        await asyncio.wait([self._attempt], timeout=_OPENING_SECONDS)
        return self._attempt.done()


class Progress:
    """Tells the client of each reply, and of who is being waited for and why."""

    def __init__(self) -> None:
        self._news: asyncio.Queue[str] = asyncio.Queue()
        self._awaited: dict[str, str] = {}

    def hear(self, event: Event) -> None:
        reply = event.reply
        if event.kind == "waiting":
            self._awaited[reply.member] = event.text
            self._news.put_nowait(self._standing())
        elif event.kind != "start":
            self._awaited.pop(reply.member, None)
        if event.kind == "reply":
            self._news.put_nowait(f"{reply.member} {'failed' if reply.error else 'spoke'}: {step_title(reply)}")

    async def report(self, ctx: Context) -> None:
        for step in count(1):
            try:
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    message = await self._news.get()
            except TimeoutError:
                message = self._standing()
            await ctx.report_progress(step, message=message)

    def _standing(self) -> str:
        awaited = ", ".join(f"{member} ({why})" for member, why in self._awaited.items())
        return f"Waiting for {awaited}" if awaited else "The members are talking"


class Tools:
    def __init__(self, service: Service, root: Path | None, opening: Opening) -> None:
        self._service, self._root, self._opening = service, root, opening

    async def ask(
        self,
        ctx: Context,
        question: Annotated[str, Field(description="Complete in itself: the members see nothing else of your work.")],
        context: Annotated[str, Field(description="Code or text that the question is about.")] = "",
        files: Files = (),
        choices: Annotated[tuple[str, ...], Field(description="Options to choose among.")] = (),
        answer_type: Annotated[str, Field(json_schema_extra=_name_answer_types)] | None = None,
        panel: Annotated[str, Field(description="Another of the operator's panels, by name.")] = DEFAULT_PANEL,
    ) -> Opinion:
        """Get a second opinion from a panel of language models, who answer alone and then discuss.

        Returns one answer, how far they agreed, and any dissent. Use it for hard or disputed questions.
        """

        def write() -> Question:
            if not question.strip():
                raise InputError("The question is empty.")
            usual = None if choices else self._service.usual_answer_type(panel)
            form = make_form(answer_type=answer_type or usual, choices=choices)
            return Question(question, context=self._material(context, files), chat=Chat(), **asdict(form))

        asked, verdict = await self._discuss(ctx, write, panel)
        said = said_to_user(asked, verdict)
        return Opinion(**to_builtins(summary(verdict)), reply=(said and said.content) or "")

    async def review(
        self,
        ctx: Context,
        text: Annotated[str, Field(description="The code, diff, plan or prose to review.")] = "",
        files: Files = (),
        focus: Annotated[str, Field(description="What to look for.")] = "",
        panel: Annotated[str, Field(description="Another of the operator's panels, by name.")] = DEFAULT_PANEL,
    ) -> Review:
        """Have a panel of language models review code or text alone, and then check each other's findings.

        Returns one merged list of findings, each with its backers and objections.
        """

        def write() -> Question:
            if not (material := self._material(text, files)):
                raise InputError("There is nothing to review. Give text or files.")
            return Question(focus.strip() or "What is wrong with this?", context=material)

        _, verdict = await self._discuss(ctx, write, panel, "review")
        findings = verdict.details.get("findings")
        if findings is None:  # broken off, so what was found is unchecked
            found = {reply.member: reply.value for reply in verdict.transcript if reply.round == 0 and reply.value}
            findings = to_builtins(merge(pool(found), {}))
        return Review(**to_builtins(summary(verdict)), findings=findings)

    def _material(self, text: str, files: tuple[str, ...]) -> str:
        return "\n\n".join(filter(str.strip, [text, *read_files(self._root, files)]))

    async def _discuss(
        self, ctx: Context, write: Callable[[], Question], panel: str, method: str | None = None
    ) -> tuple[Question, Verdict]:
        progress = Progress()
        reporter = asyncio.create_task(progress.report(ctx))
        try:
            question = await asyncio.to_thread(write)
            await self._opening.finish()
            verdict = await self._service.discuss(question, panel, method=method, on_event=progress.hear)
        except FolkmootError as error:
            raise ToolError(str(error)) from None
        finally:
            reporter.cancel()
        if verdict.status == "failed" or not verdict.calls:
            reasons = [*(f"{member}: {reason}" for member, reason in verdict.failures.items()), *verdict.notes]
            raise ToolError(f"There is no verdict ({verdict.stop}). {' '.join(reasons)}")
        return question, verdict


async def serve(service: Service, root: Path | None) -> None:
    """Serve until the client closes standard input, or a signal comes."""
    opening = Opening(service)
    await opening.start()
    tools = Tools(service, root, opening)
    panels = f"Panels: {', '.join(service.panels)}."
    files = f"Files are read from under {root}." if root else "No files can be read, so pass their text."
    about = f"A second opinion from several language models. {panels} {files}"
    server: MCPServer[Any] = MCPServer("folkmoot", instructions=about, version=version("folkmoot"), log_level=None)
    # They change nothing of the user's: all that they write is folkmoot's own record of the calls.
    hints = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=True)
    for tool in (tools.ask, tools.review):
        server.tool(annotations=hints)(tool)
    told = stop_signal()
    talking: asyncio.Future[Any] = asyncio.ensure_future(server.run_stdio_async())
    try:
        await asyncio.wait([told, talking], return_when=asyncio.FIRST_COMPLETED)
    finally:
        await opening.close()
    if told.done():
        # The SDK reads standard input on a thread that nothing can interrupt, so the signal must end the process.
        signal.signal(told.result(), signal.SIG_DFL)
        signal.raise_signal(told.result())
    await talking
