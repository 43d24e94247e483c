"""The rules that hold by default."""

import asyncio
import base64
import http.client
import json
import logging
import math
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from server.waiting import until

import folkmoot as fm
from folkmoot.server import Service
from folkmoot.server.app import listening
from folkmoot.server.guards import check_address
from folkmoot.testing import Scripted, StandIn

CHAT = "/v1/chat/completions"
DEAR = (0, 1000)  # with 100 tokens, a call may cost 10 cents; the stand-in's cost about 3


def asking(text="What is 2 + 3?", **fields):
    return {"model": "folkmoot", "messages": [{"role": "user", "content": text}], **fields}


def begin(url, path, body=None, **headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
    data = json.dumps(body) if isinstance(body, dict) else body
    connection.request(
        "GET" if body is None else "POST", path, data, {k.replace("_", "-"): v for k, v in headers.items()}
    )
    return connection


def send(url, path, body=None, **headers):
    connection = begin(url, path, body, **headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def address_of(server):
    said = server.stderr.readline()
    found = re.search(r"page is at (http://127\.0\.0\.1:\d+)", said)
    assert found, said
    return found[1]


def command(standin, *options):
    members = [word for name in "abc" for word in ("-m", standin.spec(name))]
    return [sys.executable, "-m", "folkmoot", "serve", "--port", "0", *members, *options]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "127.example.org"])
def test_any_other_address_than_loopback_needs_a_key(host):
    check_address(host, "sesame")
    with pytest.raises(fm.InputError, match="needs an access key"):
        check_address(host, None)


def test_the_address_is_checked_before_anything_is_opened():
    with pytest.raises(fm.InputError, match="needs an access key"):
        asyncio.run(listening(None, "0.0.0.0").__aenter__())


def test_a_key_guards_every_route_but_health(serve, standin):
    served = serve(key="sesame")
    basic = "Basic " + base64.b64encode(b"anyone:sesame").decode()
    for path, body in [("/", None), ("/metrics", None), ("/v1/models", None), (CHAT, asking())]:
        for wrong in ("", "Bearer sesam", "Basic ???", "Bearer é"):
            assert send(served.url, path, body, Authorization=wrong).status == 401
    assert standin.stats["calls"] == 0
    assert send(served.url, "/health").status == 200
    assert send(served.url, "/metrics", Authorization=basic).status == 200
    assert send(served.url, CHAT, asking(), Authorization="Bearer sesame", Host="panel.example").status == 200
    assert not any("sesame" in str(received) for received in standin.requests)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_site_can_neither_spend_nor_read(serve, standin, headers):
    served = serve()
    for path, body in [(CHAT, asking()), ("/", None), ("/v1/models", None), ("/metrics", None)]:
        response = send(served.url, path, body, **headers)
        assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (403, None)
    assert standin.stats["calls"] == 0


def test_the_page_itself_and_a_link_to_it_are_let_in(serve):
    served, link = serve(), {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    response = send(served.url, CHAT, asking(), Origin=served.url)
    assert response.status == send(served.url, "/v1/models", **link).status == 200
    assert "default-src 'self'" in response.getheader("Content-Security-Policy")
    assert send(served.url, CHAT, asking(), **link).status == 403


def test_a_request_names_no_url_path_or_function(serve, standin, tmp_path):
    ran, module = tmp_path / "ran", tmp_path / "mine.py"
    module.write_text(f"open({str(ran)!r}, 'w').close()")
    served = serve()
    with StandIn() as other:
        saved = fm.Panel([other.spec("x")]).save("hidden")
        for name in (other.spec("x"), str(saved), "hidden", f"{module}:talk", f"local/{tmp_path}", "os:getcwd"):
            assert send(served.url, CHAT, asking(model=name)).status == 404
            for extras in ({"members": [name]}, {"method": name}, {"choices": name}, {"decision": name}):
                assert send(served.url, CHAT, asking(folkmoot=extras)).status == 400
        image = {"type": "image_url", "image_url": {"url": f"{other.url}/chat/completions"}}
        schema = {
            "type": "json_schema",
            "json_schema": {"schema": {"items": {"$ref": f"{other.url}/chat/completions"}}},
        }
        tool = {"type": "function", "function": {"name": "f", "parameters": schema["json_schema"]["schema"]}}
        for body in (asking([image]), asking(tools=[tool]), asking(response_format=schema), asking(base_url=other.url)):
            assert send(served.url, CHAT, body).status == 400
        assert other.stats["calls"] == standin.stats["calls"] == 0
    assert not ran.exists()


def test_bodies_members_and_rounds_have_limits(serve, standin):
    served = serve()
    assert send(served.url, CHAT, b"", Content_Length="20000001").status == 413
    assert send(served.url, CHAT, iter([b" " * 1_000_000] * 20 + [b" "])).status == 413
    deep = '{"model": "folkmoot", "messages": %s}' % ("[" * 100_000)
    for body in (asking(folkmoot={"members": ["a"] * 17}), asking(folkmoot={"rounds": 11}), deep, b"\xff", "[]"):
        assert send(served.url, CHAT, body).status == 400
    assert send(served.url, CHAT, asking("\ud800")).status == 400
    assert standin.stats["calls"] == 0
    assert send(served.url, CHAT, asking(folkmoot={"members": ["a"] * 16, "rounds": 10})).status == 200


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_queue_refuses_and_hanging_up_stops_the_spending(serve, standin, stream):
    standin.delay, standin.agree = 60, 0
    served = serve(queue=1)
    waiting = begin(served.url, CHAT, asking(stream=stream))
    until(lambda: standin.stats["calls"] == 3)
    refused = send(served.url, CHAT, asking())
    assert (refused.status, refused.getheader("Retry-After")) == (429, "1")
    waiting.close()
    until(lambda: not served.service.under_way and not standin._active)
    assert (standin.stats["calls"], standin.stats["answered"]) == (3, 0)


def test_calls_that_were_broken_off_count_against_the_day(serve, standin):
    standin.delay = 60
    served = serve(price=DEAR)
    waiting = begin(served.url, CHAT, asking(max_tokens=100))
    until(lambda: standin.stats["calls"] == 3)
    waiting.close()
    until(lambda: served.service.day.spent == pytest.approx(0.3))


def test_each_request_has_a_cap_of_its_own(serve, standin):
    standin.agree = 0
    served = serve(price=DEAR, budget=0.17)
    for _ in range(2):
        verdict = json.loads(send(served.url, CHAT, asking(max_tokens=100)).text)["folkmoot"]
        assert (verdict["status"], verdict["calls"]) == ("over_budget", 3) and verdict["cost_usd"] <= 0.17


def test_paid_members_are_capped_by_default(serve, standin):
    served = serve(price=DEAR)
    refused = send(served.url, CHAT, asking())
    assert (refused.status, json.loads(refused.text)["error"]["code"]) == (429, "insufficient_quota")
    assert (served.service.day.limit, standin.stats["calls"]) == (10, 0)


def test_the_daily_cap_holds_under_load_and_past_a_restart_until_midnight(serve, standin, monkeypatch):
    served = serve(price=DEAR, daily_budget=0.5)
    assert send(served.url, CHAT, asking(max_tokens=900)).status == 429, "and that shuts out no cheaper request"
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda _: send(served.url, CHAT, asking(max_tokens=100)), range(12)))
    spent, calls = standin.stats["completion_tokens"] / 1000, standin.stats["calls"]
    assert 0.4 < spent <= 0.5
    served.stop()
    served = serve(price=DEAR, daily_budget=0.5)
    refused = send(served.url, CHAT, asking(max_tokens=100))
    assert (refused.status, standin.stats["calls"]) == (429, calls) and "--daily-budget" in refused.text
    assert served.service.day.spent == pytest.approx(spent)
    monkeypatch.setattr("folkmoot.engine.budget.today", lambda: "2999-01-01")
    assert send(served.url, CHAT, asking(max_tokens=100)).status == 200


def test_a_crash_forgets_no_call_in_flight(serve, standin):
    standin.delay = 60
    served = serve(price=DEAR)
    waiting = begin(served.url, CHAT, asking(max_tokens=100))

    async def room_by_the_file_as_it_is():
        async with Service(fm.Panel([standin.spec("a")], store=served.service.store), daily_budget=1) as service:
            return service.day.has_room(0.69), service.day.has_room(0.71)

    until(lambda: asyncio.run(room_by_the_file_as_it_is()) == (True, False))
    waiting.close()


def test_the_deadline_gives_the_best_verdict_so_far(serve, standin):
    standin.delay = {"c": 60}
    verdict = json.loads(send(serve(deadline=1, method="vote").url, CHAT, asking()).text)["folkmoot"]
    assert (verdict["answer"], verdict["confidence"]) == ("5", pytest.approx(2 / 3))


def test_algebra_does_not_hold_up_other_requests(serve, standin, monkeypatch):
    from folkmoot.answers import algebra

    comparing, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(algebra._worker, "ask", lambda *_: comparing.set() or go_on.wait(60))
    standin.reply = lambda model, _: f"Final answer: ${model}^2 + 77$"
    served = serve()
    slow = begin(served.url, CHAT, asking(folkmoot={"answer_type": "math"}))
    assert comparing.wait(20)
    assert send(served.url, CHAT, asking()).status == 200
    go_on.set()
    assert json.load(slow.getresponse())["folkmoot"]["confidence"] == 1
    slow.close()
    algebra._cached.cache_clear()


def test_no_schema_stalls_the_server(serve, standin):
    standin.reply = lambda *_: json.dumps("a" * 60 + "!")
    served = serve()

    def status(schema):
        shape = {"type": "json_schema", "json_schema": {"schema": schema}}
        return send(served.url, CHAT, asking(response_format=shape)).status

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}
    assert status({"pattern": "^(a+)+!$"}) == status({"pattern": "^(?!b)a"}) == 200
    assert status({"pattern": "^(a+)+$"}) == status({"allOf": [dialect | {"pattern": "^(a+)+$"}]}) == 502
    assert status({"patternProperties": {"a": {}}}) == status({"$ref": "#/$defs/d0", "$defs": doubling}) == 400


def test_a_fault_in_a_method_is_a_500_that_quotes_no_prompt(serve, caplog):
    async def faulty(d):
        raise KeyError(d.question.text)

    response = send(serve(method=faulty).url, CHAT, asking("Is it private?"))
    assert (response.status, json.loads(response.text)["error"]["type"]) == (500, "server_error")
    assert "KeyError at" in caplog.text and "private" not in caplog.text


def test_a_paid_member_of_unknown_price_is_not_served():
    model = Scripted("dear", "Final answer: 5")
    model.paid = True
    for budget in (None, math.inf):
        with pytest.raises(fm.InputError, match="price of dear is unknown"):
            asyncio.run(Service(fm.Panel([model], budget=budget)).__aenter__())


def test_logs_and_metrics_hold_no_prompt_or_key(serve, caplog):
    caplog.set_level(logging.INFO, "folkmoot")
    served, key = serve(key="sesame", price=(1, 1)), {"Authorization": "Bearer sesame"}
    verdict = json.loads(send(served.url, f"{CHAT}?key=sesame", asking("Is it private?"), **key).text)["folkmoot"]
    send(served.url, "/private", **key)
    send(served.url, "/v1/models/private", **key)
    metrics = send(served.url, "/metrics", **key).text
    assert len(caplog.messages) == 3 and f"{verdict['id']} answered, 3 calls, $0.000" in caplog.messages[0]
    assert not any(secret in caplog.text + metrics for secret in ("sesame", "private"))
    assert f'folkmoot_requests_total{{route="{CHAT}",status="200"}} 1.0' in metrics
    assert "folkmoot_model_calls_total 3.0" in metrics


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_sigterm_lets_a_discussion_end_and_keeps_it(standin):
    standin.delay = 0.5
    with subprocess.Popen(command(standin), stderr=subprocess.PIPE, text=True) as server:
        try:
            url = address_of(server)
            waiting = begin(url, CHAT, asking())
            until(lambda: standin.stats["calls"] == 3)
            server.send_signal(signal.SIGTERM)
            verdict = json.load(waiting.getresponse())["folkmoot"]
            waiting.close()
            assert server.wait(20) == 0
        finally:
            server.kill()
    with fm.History() as history:
        assert history.result(verdict["id"]).verdict.answer == "5"


def test_the_command_serves_only_the_panels_and_methods_given(standin, tmp_path):
    fm.Panel([standin.spec("x")], "single").save("quick")
    fm.Panel([standin.spec("y")]).save("unoffered")
    path = fm.Panel([standin.spec("z")] * 2).save(tmp_path / "pair.toml")
    options = ["--offer", "quick", "--offer", str(path), "--allow-method", "vote"]
    with subprocess.Popen(command(standin, *options), stderr=subprocess.PIPE, text=True) as server:
        try:
            url = address_of(server)
            models = [model["id"] for model in json.loads(send(url, "/v1/models").text)["data"]]
            assert models == ["folkmoot", "quick", "pair", "vote", "debate"]
            assert json.loads(send(url, CHAT, asking(model="pair")).text)["folkmoot"]["answers"] == [
                {"z#1": "5", "z#2": "5"}
            ]
            assert send(url, CHAT, asking(folkmoot={"members": ["x", "z", "a"]})).status == 200
            assert send(url, CHAT, asking(folkmoot={"members": ["y"]})).status == 400
            assert send(url, CHAT, asking(folkmoot={"method": "mixture"})).status == 400
        finally:
            server.kill()
