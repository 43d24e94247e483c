"""The options that commands share. One that has the name of a library's option is passed on as that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from folkmoot.cli.declaring import option


def _method_names() -> list[str]:
    from folkmoot.methods import METHODS

    return METHODS.names()


def _panel_names() -> list[str]:
    from folkmoot.panel.saved import saved_names

    return saved_names()


Many = list[str] | None
Models = Annotated[
    Many, option("--model", "-m", metavar="SPEC", help="A member, such as openai/gpt-5-mini. Repeat it.")
]
KeyVariables = Annotated[Many, option("--key-env", metavar="MODEL=VARIABLE", help="The variable that holds a key.")]
StoreFile = Annotated[Path | None, option("--store", metavar="FILE", help="The SQLite file that keeps every call.")]
Json = Annotated[bool, option("--json", help="Print JSON.")]
DryRun = Annotated[bool, option("--dry-run", help="Forecast calls and cost, and spend nothing.")]
NoWait = Annotated[bool, option("--no-wait", help="Leave behind slow members who cannot change the answer.")]


@dataclass
class PanelFlags:
    models: Models = None
    panel: Annotated[
        str | None, option(metavar="NAME|FILE", help="A saved or fitted panel.", autocompletion=_panel_names)
    ] = None
    method: Annotated[
        str | None, option(metavar="NAME", help="How members talk and decide.", autocompletion=_method_names)
    ] = None
    settings: Annotated[Many, option("--set", metavar="KEY=VALUE", help="An option of the method.")] = None
    params: Annotated[Many, option("--param", metavar="[MODEL:]KEY=JSON", help="A request field.")] = None
    personas: Annotated[Many, option("--persona", metavar="MODEL=TEXT", help="Who a member is told that it is.")] = None
    key_variables: KeyVariables = None
    prices: Annotated[Many, option("--price", metavar="MODEL=IN,OUT", help="Dollars per million tokens.")] = None
    endpoints: Annotated[
        Many, option("--endpoint", metavar="MODEL=NAME", help="Name a server, so that it can move and keep its calls.")
    ] = None
    budget: Annotated[float | None, option(metavar="USD", help="The most that the whole job may spend.")] = None
    quorum: Annotated[int | None, option(metavar="N", help="Members needed to decide; by default over half.")] = None
    max_error: Annotated[
        float | None, option(metavar="RATE", help="A fitted panel answers only where this error rate holds.")
    ] = None
    seed: Annotated[int | None, option(metavar="N", help="The same seed reuses the same calls.")] = None
    store: StoreFile = None
    concurrency: Annotated[int | None, option(metavar="N", help="The most calls at once to one server.")] = None
    ray: Annotated[str | None, option(metavar="ADDRESS", help="Run the local/ members on this Ray cluster.")] = None
    save: Annotated[str | None, option(metavar="NAME", help="Save the panel; `default` is used when -m is not.")] = None


@dataclass
class QuestionFlags:
    answer_type: Annotated[
        str | None, option(metavar="TYPE", help="choice, number, math, boolean, text, labels, or ./file.py:Class.")
    ] = None
    choice: Annotated[Many, option(metavar="TEXT", help="One of the choices. Repeat it.")] = None
    choices: Annotated[Path | None, option(metavar="FILE", help="Named choices, with optional descriptions.")] = None
    fields: Annotated[Many, option("--field", metavar="NAME:TYPE", help="One of several answers. Repeat it.")] = None
    instruction: Annotated[str, option(metavar="TEXT", help="Guidance that goes before the question.")] = ""
    context: Annotated[Many, option(metavar="FILE", help="A document to read; - is standard input. Repeat it.")] = None
    brief: Annotated[bool, option("--brief", help="Answer without reasoning in round 0.")] = False


@dataclass
class TableFlags:
    question: Annotated[
        str | None, option(metavar="TEMPLATE", help='The question for each row, such as "Is this spam? {body}".')
    ] = None
    column: Annotated[
        Many, option(metavar="ROLE=NAME", help="The column for id, question, choices, context or answer.")
    ] = None
    sheet: Annotated[str | None, option(metavar="NAME", help="The sheet of a workbook.")] = None
    limit: Annotated[int | None, option(metavar="N", help="Only the first N rows.")] = None
    sample: Annotated[int | None, option(metavar="N", help="Only N rows, drawn by the seed.")] = None
    swap: Annotated[str | None, option(metavar="COL,COL", help="Judge a pair of columns in both orders.")] = None


@dataclass
class ReviewFlags:
    review: Annotated[str | None, option(metavar="FILE", help="Write rows for a person to correct, for `fit`.")] = None
    review_unsure: Annotated[float, option(metavar="N", help="The least sure rows: 100, or a share.")] = 100
    review_random: Annotated[float, option(metavar="N", help="Rows drawn at random: 100, or a share.")] = 100


@dataclass
class ExperimentFlags:
    config: Annotated[
        Path | None, option(metavar="FILE", help="An experiment: a TOML grid, or MALLM's JSON. Its keys are flags too.")
    ] = None
    metric: Annotated[Many, option(metavar="NAME", help="An experiment's score beside accuracy. Repeat it.")] = None
    same_spend: Annotated[
        bool, option("--same-spend", help="Add to a grid the best member, sampled for each arm's spend.")
    ] = False
    extensive: Annotated[bool, option("--extensive", help="MALLM's eval files also score every message.")] = False
