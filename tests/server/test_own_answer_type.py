"""A user's answer type, asked for through the endpoint."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

import folkmoot as fm


class Mark(fm.AnswerType):
    description = "a mark"
    examples = ("1", "2", "3")

    def parse(self, form, text):
        return int(text)

    def same(self, form, a, b):
        return abs(int(a) - int(b)) <= 1

    def aggregate(self, form, answers):
        return sum(map(int, answers)) // len(answers)


def ask(served, answer_type):
    messages = [{"role": "user", "content": "Mark it."}]
    body = {"model": "folkmoot", "messages": messages, "folkmoot": {"answer_type": answer_type}}
    request = Request(
        f"{served.url}/v1/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]["content"]


def test_the_reply_is_the_mean_and_not_a_backers_own_mark(serve, standin):
    standin.reply = lambda model, _: f"Fair work.\nFinal answer: {(6, 8, 8)['abc'.index(model)]}"
    assert ask(serve(), "mark") == "7"


def test_a_request_cannot_name_a_file(serve, tmp_path):
    (trap := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(HTTPError) as refused:
        ask(serve(), f"{trap}:Mark")
    with refused.value as response:
        assert response.code == 400
    assert not (tmp_path / "ran").exists()


def test_a_broken_type_does_not_take_the_pages_methods_with_it(serve):
    class Broken(fm.AnswerType):
        examples = ("x",)

        def parse(self, form, text):
            return None

    request = Request(f"{serve().url}/page/methods", b"{}", {"Content-Type": "application/json"})
    with urlopen(request) as response:
        offered = response.read().decode()
    assert '"mark"' in offered and '"broken"' not in offered
