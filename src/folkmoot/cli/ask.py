"""`folkmoot ask`."""

import re
from dataclasses import asdict
from typing import Annotated

from click.exceptions import Exit

from folkmoot.cli.declaring import argument, option
from folkmoot.cli.options import DryRun, Json, NoWait, PanelFlags, QuestionFlags

_WHOLE_ID = re.compile(r"(?=\d*[a-f])[0-9a-f]{12}(/.+)?")
_SILENT = (
    "Standard input stayed silent for %d s, so the question goes without it. "
    "Give --context - to wait for it, or </dev/null not to wait at all."
)
_LATE = (
    "Text came on standard input only after the question had gone out, so the answer is not shown. "
    "Ask again with --context -, which waits for it."
)


def ask(
    members: PanelFlags,
    form: QuestionFlags,
    words: Annotated[
        list[str] | None, argument(metavar="QUESTION", help="The question; - reads standard input.")
    ] = None,
    follows: Annotated[
        str | None,
        option("--continue", metavar="[ID]", is_flag=False, flag_value="", help="Follow up the last question, or ID."),
    ] = None,
    no_wait: NoWait = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Put one question to a panel. Text that is piped in is its context."""
    from folkmoot.cli import piped
    from folkmoot.cli.arguments import make_panel, question_arguments, read_text
    from folkmoot.cli.progress import watch_members
    from folkmoot.cli.terminal import log, say
    from folkmoot.cli.verdicts import print_forecast, print_verdict
    from folkmoot.core import FolkmootError, InputError, count

    words = list(words or ())
    if follows and not words and not _WHOLE_ID.fullmatch(follows):  # with no id, the option took the question
        words, follows = [follows], ""
    if not words and members.save:
        flags = {"--continue": follows is not None, "--no-wait": no_wait, "--dry-run": dry_run, "--json": as_json}
        _only_save(members, form, flags)
        return
    if len(words) != 1:
        raise InputError('Give one question, in quotes: folkmoot ask "Why is the sky blue?". Or give - to pipe it in.')
    readers = [*words, *(form.context or ())].count("-")
    if words == ["-"] and readers > 1:
        raise InputError("Standard input can be read only once. Type the question, or put the context in a file.")
    question = read_text("-") if words == ["-"] else words[0]
    files = filter(None, (*(form.context or ()), form.choices, members.panel))
    unannounced = not readers and piped.is_redirected() and not any(map(piped.is_input, files))
    silent = unannounced and not piped.wait_for_input()
    text = read_text("-", may_be_empty=True) if unannounced and not silent else ""
    arguments = question_arguments(form, piped=text)
    arguments["follows"] = follows
    panel = make_panel(members, no_wait=no_wait)
    if text:
        log.info("Took %s from standard input as context.", count(text.count("\n") + 1, "line"))
    if silent:
        log.warning(_SILENT, piped.PATIENCE_SECONDS)
    if dry_run:
        print_forecast(panel.forecast_ask(question, **arguments), panel.budget, as_json)
        return
    with watch_members() as hear:
        verdict = panel.ask(question, on_event=hear, **arguments)
    if silent and piped.has_text_now():
        raise FolkmootError(_LATE)
    if unannounced and not (silent or text):
        log.info("Standard input was empty, so nothing was taken from it.")
    say(f"Transcript: folkmoot show {verdict.id}\n", "dim", err=True)
    print_verdict(verdict, as_json)
    raise Exit(verdict.status in ("failed", "over_budget"))


def _only_save(members: PanelFlags, form: QuestionFlags, flags: dict[str, bool]) -> None:
    from folkmoot.cli.arguments import make_panel, refuse

    is_fitted = str(members.save).endswith(".json")
    unsaved = ("seed", "store", "concurrency", "ray", *(("budget", "quorum") if is_fitted else ()))
    typed = {name: getattr(members, name) is not None for name in unsaved} | asdict(form)
    options = {f"--{name.replace('_', '-').replace('fields', 'field')}": value for name, value in typed.items()}
    refuse("--save and no question, as a saved panel does not hold it", options | flags)
    make_panel(members)
