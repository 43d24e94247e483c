"""Choices, choice files and fields."""

import json

import openpyxl
import pytest

from folkmoot.core import Field, Form, InputError
from folkmoot.datasets import make_form

TEAMS = Form(answer_type="choice", choices=("billing", "bug"), descriptions=("Money, refunds", "It broke"), named=True)


def test_the_type_follows_from_what_is_given():
    assert make_form() == Form()
    assert make_form(answer_type=" Number") == Form(answer_type="number")
    assert make_form(choices=["a", "b"]) == Form(answer_type="choice", choices=("a", "b"))
    assert make_form(choices={"billing": "Money, refunds", "bug": "It broke"}) == TEAMS
    assert make_form(answer_type="labels", choices=["a", "b"]).named
    assert [make_form(choices=[f"c{n}" for n in range(count)]).named for count in (26, 27)] == [False, True]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("teams.txt", "billing: Money, refunds\nbug: It broke"),
        ("teams", "\ufeffbilling:  Money, refunds \r\n\r\nbug\tIt broke\r\n"),
        ("teams.md", "# Teams\n- billing: Money, refunds\n- bug: It broke\n"),
        ("teams.csv", 'billing,"Money, refunds"\nbug,It broke\n'),
        ("teams.csv", "billing,Money, refunds\nbug,It broke\n"),
        ("teams.csv", "billing: Money, refunds\nbug: It broke\n"),
        ("teams.csv", "name,description\nbilling,Money, refunds\nbug,It broke\n"),
        ("teams.csv", "Our teams;;\n\nNo;Description; LABEL\n1;Money, refunds;billing\n2;It broke;bug\n"),
        ("teams.csv", "```csv\n# Exported,today\nbilling,Money, refunds\nbug,It broke\n```"),
        ("teams.tsv", "billing\tMoney, refunds\nbug\tIt broke\n"),
        ("teams.json", '{"billing": "Money, refunds", "bug": "It broke"}'),
        ("teams.json", '{"labels": {"billing": "Money, refunds", "bug": "It broke"}}'),
        ("teams.json", '[{"name": "billing", "desc": "Money, refunds"}, {"desc": "It broke", "name": "bug"}]'),
    ],
)
def test_choice_files_as_users_write_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert make_form(choices=tmp_path / name) == TEAMS


@pytest.mark.parametrize("header", [[], [("Category", "Definition")]])
def test_a_workbook_of_choices(tmp_path, header):
    book = openpyxl.Workbook()
    for row in [*header, *zip(TEAMS.choices, TEAMS.descriptions, strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "teams.xlsx")
    assert make_form(choices=str(tmp_path / "teams.xlsx")) == TEAMS


@pytest.mark.parametrize("name", ["many.txt", "many.csv", "many.json"])
def test_hundreds_of_bare_names(tmp_path, name):
    names = [f"topic:{n:03}" for n in range(300)]
    (tmp_path / name).write_text(json.dumps(names) if name.endswith("json") else "\n".join(names))
    assert make_form(choices=tmp_path / name) == Form(answer_type="choice", choices=tuple(names), named=True)


def test_fields(tmp_path):
    (tmp_path / "moods.txt").write_text("calm\nangry\n")
    specs = ["team:choice", "tags: labels=a, b", f"mood:choice=@{tmp_path / 'moods.txt'}"]
    form = make_form(choices=["x", "y"], fields=[*specs, Field(name="urgent", answer_type="boolean")])
    assert form == Form(
        answer_type="fields",
        fields=(
            Field(name="team", answer_type="choice", choices=("x", "y"), named=True),
            Field(name="tags", answer_type="labels", choices=("a", "b"), named=True),
            Field(name="mood", answer_type="choice", choices=("calm", "angry"), named=True),
            Field(name="urgent", answer_type="boolean"),
        ),
    )
    assert make_form(fields={"age": "number"}) == make_form(fields=["age:number"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"answer_type": "nubmer"}, "Did you mean 'number'"),
        ({"choices": ["a"]}, "only one choice"),
        ({"choices": ["a", "b", "a "]}, "'a' twice"),
        ({"choices": {"Bug": "", "bug": ""}}, "twice"),
        ({"choices": ["a", " "]}, "no name for choice 2"),
        ({"choices": "a,b"}, "no choice file"),
        ({"answer_type": "choice"}, "needs choices"),
        ({"answer_type": "fields"}, "needs fields"),
        ({"answer_type": "number", "choices": ["1", "2"]}, "has no choices"),
        ({"answer_type": "text", "fields": ["a:text"]}, "own types"),
        ({"fields": ["a"]}, "NAME:TYPE"),
        ({"fields": ["a:flavour"]}, "Field 'a': Unknown answer type 'flavour'"),
        ({"fields": ["a:choice"]}, "a:choice=a,b,c"),
        ({"fields": ["a:choice=x,X"]}, "twice"),
        ({"fields": ["a:number=1,2"]}, "has no choices"),
        ({"fields": ["a:text", "A:number"]}, "Two fields"),
        ({"fields": ["Status:text"]}, "already has a column"),
        ({"fields": ["a:text"], "choices": ["x", "y"]}, "No field takes the choices"),
    ],
)
def test_misuse_is_one_line(options, message):
    with pytest.raises(InputError, match=message) as caught:
        make_form(**options)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("text", ["Our teams\n\nbilling,Money\nbug,Broke\n", "a,x,1\nb,y,2\n", "Food, drink\nb\nc\n"])
def test_an_ambiguous_choice_table_needs_a_header(tmp_path, text):
    (tmp_path / "teams.csv").write_text(text)
    with pytest.raises(InputError, match="Put a header"):
        make_form(choices=tmp_path / "teams.csv")
