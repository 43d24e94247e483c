"""Several servers behind one member, on real sockets."""

import json
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from command import folkmoot, read_rows, start, sums, wait_until
from models.calling import KEY, call, error, failure, opened

import folkmoot as fm
from folkmoot.experiments.grid import Grid
from folkmoot.models import rotation
from folkmoot.testing import StandIn

pytestmark = pytest.mark.usefixtures("plain_network")


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield [stack.enter_context(StandIn(agree=1)) for _ in range(3)]


@pytest.fixture
def stopped():
    with StandIn() as server:
        return server


def spec(*servers, name="a"):
    return f"{name}@{','.join(server.url for server in servers)}"


def answer(servers, count, *, first=0, endpoint="lab", price=None, **settings):
    panel = fm.Panel(fm.Member(spec(*servers), endpoint=endpoint, price=price), "single", **settings)
    rows = panel.run([{"question": f"What is {n} + 7?", "answer": n + 7} for n in range(first, first + count)])
    assert [row["correct"] for row in rows] == [True] * count
    return rows


def counts(servers, counter="calls"):
    return [server.stats[counter] for server in servers]


def test_concurrency_adds_up(servers):
    for server in servers:
        server.delay = 0.2
    answer(servers, 12, concurrency=2)
    assert counts(servers, "peak_concurrency") == [2, 2, 2]
    assert sum(counts(servers)) == 12


def test_a_slow_replica_gets_fewer_calls(servers):
    slow, fast, _ = servers
    slow.delay = 2
    answer([slow, fast], 40, concurrency=2)
    assert 1 <= slow.stats["calls"] <= 6


def test_stored_calls_outlive_any_change_of_replicas(servers):
    one, two, three = servers
    answer([one, two], 6)
    for changed in ([two, one], [three, one, two], [three]):
        answer(changed, 6)
    assert counts(servers) == [3, 3, 0]
    answer([one, two], 6, endpoint="other")
    assert sum(counts(servers)) == 12


def test_a_lone_server_keeps_its_calls_when_it_gains_a_replica(servers):
    answer(servers[:1], 4, endpoint=None)
    answer(servers, 4, endpoint=servers[0].url)
    assert counts(servers) == [4, 0, 0]


def test_a_dead_replica_is_skipped_and_comes_back(servers, stopped, caplog):
    model = opened(spec(stopped, servers[0]), endpoint="lab")
    assert all(call(model).text for _ in range(5))
    assert [stopped.url in message for message in caplog.messages] == [True]
    with StandIn(port=urlsplit(stopped.url).port) as revived:
        wait_until(lambda: call(model) and revived.stats["answered"] >= 3)


@pytest.mark.parametrize("fault", ["500", "429", "reset", "cut", "retired"])
def test_one_attempt_gets_past_broken_replicas(servers, fault):
    servers[0].faults = servers[1].faults = {fault: 1}
    assert call(opened(spec(*servers), endpoint="lab")).text
    assert counts(servers) == [1, 1, 1]


def test_a_replica_that_stops_in_mid_run_loses_no_question(servers, tmp_path):
    data, out = sums(tmp_path / "sums.jsonl", 60), tmp_path / "out.jsonl"
    servers[0].delay = 0.02
    with StandIn(delay=600) as doomed:
        options = ["-m", spec(servers[0], doomed), "--endpoint", "a=lab", "--concurrency", 4, "--method", "single"]
        process = start("run", data, *options, "--out", out)
        wait_until(lambda: doomed.stats["calls"] >= 4)
    _, said = process.communicate(timeout=120)
    assert process.returncode == 0, said
    assert [(row["correct"], row["calls"]) for row in read_rows(out)] == [(True, 1)] * 60
    assert servers[0].stats["calls"] == 60


def test_only_a_fault_of_all_replicas_is_fatal(servers, stopped):
    servers[0].faults = servers[1].faults = {"retired": 1}
    assert failure(opened(spec(*servers[:2]), endpoint="lab")).fault == "fatal"
    model = opened(spec(servers[0], stopped), endpoint="lab")
    assert [failure(model).fault for _ in range(2)] == ["unreachable"] * 2


def test_a_fault_of_the_request_is_not_repeated_and_teaches_the_window(servers):
    servers[0].reply = lambda *_: error(400, "max_tokens is too large: the maximum context length is 4096 tokens.")
    model = opened(spec(*servers), endpoint="lab")
    assert failure(model, max_tokens=16).fault == "overflow"
    assert counts(servers) == [1, 0, 0]
    assert model.context_tokens == 4096


def test_an_attempt_that_may_be_billed_is_counted(servers, caplog):
    servers[0].queue.append("cut")
    answer(servers, 1, price=(1, 1), budget=1)
    assert "may also bill 1 failed" in caplog.text


def test_a_broken_stream_is_not_continued_by_another_replica(servers):
    servers[0].queue.append("cut")
    model, pieces = opened(spec(*servers), endpoint="lab"), []
    assert failure(model, on_text=pieces.append).fault == "transient"
    assert pieces and counts(servers) == [1, 0, 0]


def test_a_key_goes_to_its_members_replicas_alone(servers, monkeypatch):
    monkeypatch.setenv("VLLM_BASE_URL", f"{servers[0].url}, {servers[1].url.removesuffix('/v1')}")
    monkeypatch.setenv("VLLM_API_KEY", KEY)
    keyed, bare = opened("vllm/a", endpoint="lab"), opened(spec(*servers[1:], name="b"), endpoint="lab")
    for model in (keyed, keyed, bare, bare):
        call(model)
    sent = [[(r.body["model"], r.headers.get("Authorization")) for r in server.requests] for server in servers]
    assert sent == [[("a", f"Bearer {KEY}")], [("a", f"Bearer {KEY}"), ("b", None)], [("b", None)]]


def test_saved_panels_and_grids_keep_replicas(servers, tmp_path):
    saved = fm.Panel([fm.Member(spec(*servers), endpoint="lab")] * 3, "vote").save(tmp_path / "lab.toml")
    fm.Panel.load(saved).ask("What is 2 + 3?", answer_type="number")
    assert counts(servers) == [1, 1, 1]
    sums(tmp_path / "sums.jsonl", 3)
    member = f'{{ model = {json.dumps(spec(*servers))}, endpoint = "lab" }}'
    (tmp_path / "grid.toml").write_text(f'data = "sums.jsonl"\nmethods = ["single"]\nmodels = [{member}]')
    Grid.load(tmp_path / "grid.toml").run()
    assert counts(servers) == [2, 2, 2]


def test_models_shows_each_replica(servers, stopped):
    lines = folkmoot("models", "-m", spec(servers[0], stopped, name="standin")).stdout
    assert servers[0].url in lines.partition("answers")[0]
    assert stopped.url in lines.partition("answers")[2].partition("no answer")[0]


@pytest.mark.parametrize(
    ("rest", "cure"),
    [("{0}", "--endpoint a=NAME"), ("", "valid address"), ("b:8000", "valid address"), ("http://u:pw@b", "--key-env")],
)
def test_bad_lists_are_refused(servers, rest, cure):
    with pytest.raises(fm.InputError, match=cure):
        fm.Panel(f"{spec(servers[0])},{rest.format(servers[1].url)}")


def test_a_replica_that_is_loading_is_passed_by(servers):
    with StandIn(loading=3600) as loading:
        answer([loading, servers[0]], 6)
    assert counts(servers[:1]) == [6]


def test_replicas_that_are_all_loading_are_waited_for():
    with StandIn(agree=1, loading=1) as first, StandIn(agree=1, loading=1) as second:
        answer([first, second], 2)


@pytest.fixture
def impatient(monkeypatch):
    for name in ("_LEAST_PATIENCE", "_FIRST_PATIENCE", "_CHECK_SECONDS"):
        monkeypatch.setattr(rotation, name, 0.05)


@pytest.mark.parametrize("price", [None, (1, 1)])
@pytest.mark.parametrize("rows", [2, 300])
def test_a_frozen_replica_holds_no_row(servers, impatient, caplog, rows, price):
    servers[0].delay = 3600
    answer(servers[:2], rows, price=price, budget=price and 100)
    assert f"Skipping {servers[0].url} until it answers again: It was silent" in caplog.text
    assert ("may also bill" in caplog.text) == bool(price)
    assert servers[1].stats["answered"] == rows


def test_a_lone_call_goes_to_an_idle_replica_too_and_only_one_is_heard(servers, impatient):
    servers[0].delay, pieces = 3600, []
    assert call(opened(spec(*servers[:2]), endpoint="lab"), on_text=pieces.append).text == "".join(pieces)


def test_a_slow_call_is_not_lost_to_a_frozen_spare(servers, impatient):
    servers[0].delay, servers[1].delay = 0.5, 3600
    assert call(opened(spec(*servers[:2]), endpoint="lab")).text
    assert counts(servers[:2], "answered") == [1, 0]


def test_a_slow_call_is_not_paid_for_twice(servers, impatient):
    servers[0].delay = 0.5
    answer(servers, 1, price=(1, 1), budget=1)
    assert counts(servers) == [1, 0, 0]


def test_a_paid_replicas_time_out_is_not_the_members(servers, monkeypatch):
    monkeypatch.setenv("FOLKMOOT_TIMEOUT", "0.3")
    servers[0].delay = 3600
    assert failure(opened(spec(*servers), endpoint="lab", price=(1, 1))).fault == "transient"


def test_a_time_out_is_not_hidden_by_another_replicas_fault(servers, stopped, monkeypatch):
    monkeypatch.setenv("FOLKMOOT_TIMEOUT", "0.3")
    servers[0].delay = 3600
    assert failure(opened(spec(stopped, servers[0]), endpoint="lab")).fault == "timeout"
