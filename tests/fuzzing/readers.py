"""Every reader that takes outside input, with valid inputs to start from.

A reader is a function of a scratch folder, which yields `read(data)` and its inputs. `read` may refuse the data
with one of folkmoot's own errors, and must raise nothing else.
"""

import asyncio
import io
import json
import zipfile
from contextlib import contextmanager

import msgspec
import openpyxl
from aiohttp import web
from command import sums
from msgspec import json as strict_json

import folkmoot as fm
from folkmoot import answers
from folkmoot.answers.findings import read_checks, read_findings
from folkmoot.answers.structured import read_calls, read_json
from folkmoot.core import Chat, Completion, Field, Question, Request, ToolCall
from folkmoot.datasets import load, make_form
from folkmoot.experiments.grid import Grid
from folkmoot.experiments.mallm.batch import Batch
from folkmoot.experiments.mallm.logs import read_logs
from folkmoot.models import Connections
from folkmoot.models.openai_chat.model import OpenAIChatModel
from folkmoot.server.chat_request import question_of, read_request
from folkmoot.testing import Scripted, StandIn
from folkmoot.testing.completions import completion, events

READERS = {}

COLOURS = ("red", "dark red", "none", "3")
FIELDS = (
    *(Field(name=kind, answer_type=kind) for kind in ("number", "math", "boolean", "text")),
    Field(name="pick", answer_type="choice", choices=COLOURS),
    Field(name="name", answer_type="choice", choices=COLOURS, named=True),
    Field(name="tags", answer_type="labels", choices=COLOURS),
)
FORMS = (*FIELDS, Question(text="How many sheep are left?"), Question(text="?", answer_type="fields", fields=FIELDS))
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {"city": {"$ref": "#/$defs/name"}, "sizes": {"items": {"multipleOf": 0.5}, "uniqueItems": True}},
    "required": ["city"],
    "$defs": {"name": {"anyOf": [{"type": "string", "pattern": "^[A-Z]", "maxLength": 9}, {"enum": [1]}]}},
}
TOOL = {"type": "function", "function": {"name": "find", "parameters": SCHEMA, "strict": True}}
CALL = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"city": "Oslo"}'}}
HELLO = {"role": "user", "content": "Hello?"}
ROWS = [
    {"id": 1, "question": "Which?", "choices": ["red", "blue"], "context": "Sky.", "answer": "B"},
    {"id": 2, "question": "And this?", "choices": ["red", "blue"], "context": "", "answer": "red"},
]
MALLM_ROWS = [
    {"example_id": "1", "inputs": ["Which?\nA) red\nB) blue"], "context": ["Sky."], "references": ["B) blue"]}
]
MALLM_CONFIG = {
    "output_json_file_path": "out.json",
    "task_instruction_prompt": "Add.",
    "model_name": "a",
    "api_key": "-",
    "num_agents": 3,
    "max_turns": 2,
    "num_samples": 2,
    "decision_protocol": "simple_voting",
    "use_ablation": False,
    "agent_generators_list": ["expert", "ipip", "nopersona"],
}
PANEL = """format = 1
method = "debate"
budget = 2.0
quorum = 1
members = ["a@URL", { model = "b@URL", persona = "Cook", params = { max_tokens = 9 }, price = [1, 2], endpoint = "x" }]
options = { rounds = 2, stop = "stalled" }
"""
GRID = """title = "Trial"
models = ["a@URL", { model = "b@URL", price = [1, 2] }]
methods = ["vote", { method = "debate", rounds = [1, 2] }, { method = "mallm", max_turns = 2 }]
params = { temperature = [0, 1] }
metrics = ["squad"]
repeats = 2
same_spend = ["debate"]
budget = 5
seed = 1
concurrency = 2
quorum = 1
limit = 2
sample = 1
question = "Well? {question}"
fields = { total = "number" }
columns = { total = "answer" }
"""


def reader(function):
    READERS[function.__name__] = contextmanager(function)
    return function


def encoded(*values):
    return [(value if isinstance(value, str) else json.dumps(value)).encode() for value in values]


def written(path, data):
    path.write_bytes(data)
    return path


def workbook(path, rows):
    """Return the XML of a sheet with these rows, and a function that packs other XML in its place."""
    book, sheet = openpyxl.Workbook(), "xl/worksheets/sheet1.xml"
    for row in rows:
        book.active.append(row)
    book.save(whole := io.BytesIO())
    original = zipfile.ZipFile(whole)

    def packed(xml):
        with zipfile.ZipFile(path, "w") as archive:
            for name in original.namelist():
                archive.writestr(name, xml if name == sheet else original.read(name))
        return path

    return original.read(sheet), packed


@reader
def answer_texts(folder):
    def read(data):
        text = data.decode(errors="replace")
        for form in FORMS:
            answer = answers.read_answer(form, text)
            strict_json.encode([answer, answers.show_answer(form, answer)])
            if answer is not None and form.answer_type in ("number", "text"):
                assert answers.same_answer(form, answer, "0.333333") == answers.same_answer(form, "0.333333", answer)

    yield (
        read,
        encoded(
            "Member 2 said 7, but 20% of 50 is 10.\n**Final answer:** $1,200.50 (two and a half thousand)",
            "So it is \\boxed{\\frac{3}{8}} or $2^{10}$, 1 1/2, 3.2e-4. The answer is (B), dark red and 3.",
            'number = 3; math = $x^2$; boolean = yes; text = "It"; pick = A; name = red; tags = none',
            {"reasoning": "Eight sheep are left.", "answer": "[1, 'a']", "number": 4, "tags": ["red"]},
            "A) red - wrong\nB) dark red ✓\nNo, the claim isn't true.",
        ),
    )


@reader
def references(folder):
    def read(data):
        form, cell = FORMS[data[0] % len(FORMS) if data else 0], data[1:].decode(errors="replace")
        answers.suggest_type([cell])
        answers.read_reference(form, cell)

    cells = encoded("Work.\n#### 1,200", "(B) dark red", "red; 3", "\\boxed{1/2}", "True", {"number": 1, "pick": "A"})
    yield read, [bytes([place]) + cell for place in range(len(FORMS)) for cell in cells]


@reader
def ballots(folder):
    def read(data):
        text = data.decode(errors="replace")
        assert answers.read_stance(text) in (None, True, False)
        assert answers.read_pick(text, 3) in (None, 1, 2, 3)
        for read_many in (answers.read_approval, answers.read_ranking, answers.read_points):
            assert set(read_many(text, 3) or ()) <= {1, 2, 3}

    yield (
        read,
        encoded(
            "I do not agree. The second one is best.\nVote: candidate 2\nApprove: all except 1\n[DISAGREE]",
            "Ranking, worst to best:\n1. Candidate 3\n2. Candidate 1\n\n| rank | who |\n| 1 | 2 |",
            'Points: {"1": 4, "2": 6}. 3 points to candidate 3. Approve: 1-3',
            {"vote": 2, "ranking": [2, 1], "approved": [1], "agree": True},
        ),
    )


@reader
def findings(folder):
    def read(data):
        text = data.decode(errors="replace")
        assert all(read_findings(text) or ())
        assert set(read_checks(text, 3) or ()) <= {1, 2, 3}

    yield read, encoded("1. **A leak**\n   - here\n```\n2. x\n```\n2) Same as finding 1\n3: I disagree, as", "No bugs.")


@reader
def structured_replies(folder):
    def read(data):
        try:
            schema, reply = json.loads(data)
            shape = {"type": "json_schema", "json_schema": {"schema": schema}}
            body, text = encoded({"model": "m", "messages": [HELLO], "response_format": shape}, reply)
        except (ValueError, TypeError, RecursionError):
            body, text = *encoded({"model": "m", "messages": [HELLO], "response_format": {"type": "json_object"}}), data
        strict_json.encode(read_json(read_request(body)[1], text.decode(errors="replace")))

    older = SCHEMA | {"$schema": "http://json-schema.org/draft-04/schema#", "dependencies": {"city": ["sizes"]}}
    yield (
        read,
        encoded(*([schema, {"city": "Oslo", "sizes": [1, 2.5]}] for schema in (SCHEMA, older)), "```json\n{}```"),
    )


@reader
def chat_requests(folder):
    def read(data):
        request, chat = read_request(data)
        strict_json.encode((question_of(request, chat, "text"), request.params()))
        read_calls(chat, [msgspec.convert(CALL, ToolCall)])

    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    turns = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "?"}, image]},
    ]
    turns += [{"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "tool_call_id": "1", "content": "Cold."}]
    yield (
        read,
        encoded(
            {"model": "m", "messages": turns, "tools": [TOOL], "tool_choice": TOOL, "max_tokens": 9, "seed": 1, "n": 1},
            {
                "model": "m",
                "messages": [HELLO],
                "folkmoot": {"answer_type": "choice", "choices": ["a", "b"], "rounds": 1},
            },
            {
                "model": "m",
                "messages": [HELLO],
                "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}},
            },
        ),
    )


@reader
def model_replies(folder):
    """Each input is `[status, events]`. A list of events is sent as a stream."""
    served = []

    async def call():
        async with Connections():
            model = OpenAIChatModel("m", server.url, "sk-secret", price=fm.Price(1, 2))
            return await model.complete(Request(messages=[HELLO], max_tokens=9, logprobs=True), lambda text: None)

    def read(data):
        try:
            status, said = json.loads(data)
            streamed = isinstance(said, list)
            data = b"".join(b"data: %s\n\n" % part for part in encoded(*said)) if streamed else encoded(said)[0]
        except (ValueError, TypeError, RecursionError):
            status, streamed = 200, data.startswith(b"data:")
        kind = "text/event-stream" if streamed else "application/json"
        served[:] = [status if status == 400 else 200, data, kind]
        reply = asyncio.run(call())
        strict_json.decode(strict_json.encode(reply), type=Completion)  # as the store does
        read_calls(Chat(tools=(TOOL,)), reply.tool_calls)

    body = {"model": "m", "logprobs": True, "stream_options": {"include_usage": True}}
    whole = completion(body, {"content": "Yes.", "tool_calls": [CALL]}, "Hello?")
    whole["usage"] |= {"cost": 0.1, "prompt_tokens_details": {"cached_tokens": 1}}
    lists = {"tokens": ["Yes"], "token_logprobs": [-0.1], "top_logprobs": [{"No": -2}]}
    error = {"message": "Try again in 2s: max_tokens is 4.", "code": 400, "param": "logprobs", "metadata": {"raw": "x"}}
    with StandIn(
        reply=lambda *_: web.Response(status=served[0], body=served[1], content_type=served[2]), record=False
    ) as server:
        yield (
            read,
            [
                b"".join(events(body, whole)),
                *encoded([200, whole], [200, [json.loads(event[6:]) for event in events(body, whole)[:-1]]]),
                *encoded(
                    [200, {"choices": [{"message": {"content": [{"type": "text", "text": "Yes"}]}, "logprobs": lists}]}]
                ),
                *encoded([400, {"error": error}], [200, {"error": error, "detail": [{"loc": ["x"], "msg": "Bad."}]}]),
            ],
        )


def read_questions(path):
    for item in load(path):
        strict_json.encode((item.question, item.reference, item.gold))


@reader
def csv_questions(folder):
    yield (
        lambda data: read_questions(written(folder / "q.csv", data)),
        encoded(
            'Title\n\nid,question,choices,answer\n1,"Which, then?",red|blue,B\n2,And?,"[""a"", ""b""]",0\n',
            'Which?;red;blue;B\n"What?\nOptions:\n(A) x\n(B) y";x;y;A\n',
            "question\tA\tB\tanswer\nWhich?\t1\t2\t2\n",
        ),
    )


@reader
def json_questions(folder):
    yield (
        lambda data: read_questions(written(folder / "q.json", data)),
        encoded(
            ROWS,
            MALLM_ROWS,
            {"examples": [{"input": "Which?\nOptions:\n(A) x\n(B) y", "target": "(A)"}]},
            [{"question": "Which?", "choices": {"text": ["x", "y"], "label": ["A", "B"]}, "answerKey": "A"}],
            [{"prompt": "Say it.", "instruction_id_list": ["startend:quotation"], "kwargs": [{}], "references": ["a"]}],
            "\n".join(map(json.dumps, ROWS)),
        ),
    )


@reader
def xlsx_questions(folder):
    xml, packed = workbook(folder / "q.xlsx", [("id", "question", "answer"), (1, "Why?", 2.5), (True, "How?", "#N/A")])
    whole = packed(xml).read_bytes()
    yield (
        lambda data: read_questions(written(folder / "q.xlsx", data) if data[:2] == b"PK" else packed(data)),
        [xml, whole],
    )


@reader
def choice_files(folder):
    def read(data):
        path = written(
            folder / ("c.txt", "c.csv", "c.json")[data[:1].isalpha() + 2 * data.startswith((b"{", b"["))], data
        )
        strict_json.encode(make_form(answer_type=None, choices=path, fields=()))

    yield (
        read,
        encoded(
            "- bug: It fails\n- other\n",
            "name,description\nbug,It fails\nother,\n",
            "bug,It fails, badly\nother\n",
            {"bug": "It fails", "other": None},
            [{"name": "bug", "description": "It fails"}, "other"],
        ),
    )


def rehearse(path):
    """A damaged file may name any address, so its method is tried on scripted members."""
    panel = fm.Panel.load(path)
    members = [Scripted(name, "Final answer: 2", price=(1, 1)) for name in "abc"]
    fm.Panel(members, panel.method, quorum=panel.quorum).forecast_ask("1 + 1?", answer_type="number")


@reader
def saved_panels(folder):
    with StandIn() as server:
        yield lambda data: rehearse(written(folder / "p.toml", data)), encoded(PANEL.replace("URL", server.url))


@reader
def fitted_panels(folder):
    path, fitted = folder / "p.json", []
    with StandIn() as server:
        panel = fm.Panel([fm.Member(server.spec(name), price=(1, 1)) for name in "abc"], budget=9)
        for method in (None, "router"):
            panel.fit(sums(folder / "sums.jsonl", 60), out=path, goal="best", method=method)
            fitted.append(path.read_bytes())
        yield lambda data: rehearse(written(path, data)), fitted


@reader
def grids(folder):
    questions = sums(folder / "sums.jsonl", 3)
    with StandIn() as server:
        yield (
            lambda data: Grid.load(written(folder / "grid.toml", data), data=questions, datasets=None),
            encoded(GRID.replace("URL", server.url)),
        )


def mallm_flags(folder):
    return {"input_json_file_path": str(written(folder / "in.json", *encoded(MALLM_ROWS)))}


@reader
def mallm_configs(folder):
    flags = mallm_flags(folder)
    with StandIn() as server:
        config = MALLM_CONFIG | {"endpoint_url": server.url}
        batch = {"name": "trial", "repeats": 2, "common": config, "runs": [{}, {"discussion_paradigm": "relay"}]}
        yield lambda data: Batch(written(folder / "config.json", data), flags), encoded(config, batch)


@reader
def mallm_logs(folder):
    path = folder / "out.json"
    with StandIn() as server:
        Batch(
            None, MALLM_CONFIG | mallm_flags(folder) | {"endpoint_url": server.url, "output_json_file_path": str(path)}
        ).run()
    ours = json.loads(path.read_text())
    theirs = [{key: value for key, value in record.items() if key != "folkmoot"} for record in ours]
    yield lambda data: read_logs(written(path, data)), encoded(ours, theirs)


def survives(read, data):
    try:
        read(data)
    except fm.FolkmootError as error:
        assert "\n" not in str(error)
