"""From specs to models: names, identities, prices, replay and probing. Nothing here calls a provider."""

import asyncio
import gzip
import json
import subprocess
import sys
import time

import pytest
from models.calling import KEY, call, failure, opened, request, whole

from folkmoot.core import InputError, Member, Price
from folkmoot.models import PROVIDERS, open_models, prices, probe
from folkmoot.testing import Scripted

pytestmark = pytest.mark.usefixtures("plain_network")
URL = "http://127.0.0.1:1/v1"


def identity(model):
    return asyncio.run(model.identify())


@pytest.fixture
def recording(tmp_path):
    (tmp_path / "replies").mkdir()
    lines = [{"id": 1, "text": text, "input_tokens": 10, "output_tokens": 2} for text in ("x", "y")]
    (tmp_path / "replies" / "once.jsonl").write_text(json.dumps(lines[0]) + "\n\n")
    (tmp_path / "replies" / "twice.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    (tmp_path / "prices.csv").write_text("model,input_usd_per_mtok,output_usd_per_mtok\nonce,1,5\n")
    return tmp_path


@pytest.mark.parametrize(
    ("spec", "settings", "said"),
    [
        ("opnai/m", {}, "Did you mean 'openai'"),
        ("gpt-5", {}, "PROVIDER/NAME"),
        ("openai/", {}, "PROVIDER/NAME"),
        ("m@localhost:1/v1", {}, "NAME@http"),
        (URL, {}, "name is missing"),
        ("http://me:secret@host/v1", {}, "name is missing"),
        ("openai/m", {}, "set OPENAI_API_KEY, or use a model that needs none"),
        ("azure/m", {}, "AZURE_OPENAI_ENDPOINT"),
        ("m@http://me:secret@host/v1", {}, "no credentials"),
        ("m@http://host/v1?key=secret", {}, "no credentials"),
        ("m@ftp://host", {}, "not a valid address"),
        ("m@http://host:port/v1", {}, "not a valid address"),
        (f"m@{URL}", {"key_env": "UNSET_KEY"}, "UNSET_KEY is not set"),
        (f"m@{URL}", {"key_env": "sk-secret1"}, "never the key itself"),
        (f"m@{URL}", {"key_env": "BROKEN_KEY"}, "line break"),
        (f"m@{URL}", {"price": (-1, 1)}, "not a price"),
        (f"m@{URL}", {"price": Price(1, float("nan"))}, "not a price"),
        (f"m@{URL}", {"params": {"n": 4}}, "'n' is set by folkmoot"),
        ("replay/m", {}, "names no folder"),
        ("replay/*@/no/such/folder", {}, "no recordings"),
        (7, {}, "not a model"),
    ],
)
def test_bad_members_get_cause_and_cure(monkeypatch, spec, settings, said):
    monkeypatch.setenv("BROKEN_KEY", "secret\nmore")
    with pytest.raises(InputError, match=said) as caught:
        opened(spec, **settings)
    assert "secret" not in str(caught.value)


def test_equal_specs_share_a_model_and_objects_pass_through():
    own, spec = Scripted("own", "5"), f"org/m@v2@{URL}"
    seats = open_models([Member(spec), Member(spec, persona="P"), Member(spec, price=(1, 2)), Member(own)])
    first, second, priced, passed = (model for _, model in seats)
    assert first is second is not priced
    assert (first.name, passed) == ("org/m@v2", own)


def test_identity_holds_the_url_only_when_it_is_not_the_usual_one(monkeypatch):
    assert identity(opened("vllm/m")) == "vllm/m"
    monkeypatch.setenv("VLLM_BASE_URL", f"{URL}/")
    assert identity(opened("vllm/m")) == f"vllm/m@{URL}"
    assert identity(opened("vllm/m", endpoint="lab")) == "vllm/m@lab"
    assert identity(opened(f"m@{URL}/chat/completions")) == f"m@{URL}"
    assert identity(opened(f"m@{URL}", endpoint="lab")) == "m@lab"


@pytest.mark.parametrize(
    ("spec", "variable", "value", "url"),
    [
        ("ollama/m", "OLLAMA_HOST", "box.test", "http://box.test:11434/v1"),
        ("ollama/m", "OLLAMA_HOST", "0.0.0.0:9", "http://127.0.0.1:9/v1"),
        ("ollama/m", "OLLAMA_BASE_URL", "http://box.test:9/", "http://box.test:9/v1"),
        ("azure/m", "AZURE_OPENAI_ENDPOINT", "https://mine.test/", "https://mine.test/openai/v1"),
    ],
)
def test_providers_own_variables_move_them(monkeypatch, spec, variable, value, url):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    assert opened(spec).url == url


@pytest.mark.parametrize(
    ("spec", "settings", "price", "paid"),
    [
        ("ollama/m", {}, Price(0, 0), False),
        ("ollama/m:120b-cloud", {}, None, True),
        ("vllm/m", {"price": (1, 2)}, Price(1, 2), True),
        (f"m@{URL}", {"key_env": "OPENAI_API_KEY"}, None, True),
        (f"m@{URL}", {"key_env": "OPENAI_API_KEY", "price": (0, 0)}, Price(0, 0), False),
        ("vllm/m", {"key_env": "OPENAI_API_KEY"}, Price(0, 0), False),
        ("m@https://box.test/v1", {}, None, False),
        ("m@https://box.test/v1", {"key_env": "OPENAI_API_KEY"}, None, True),
        ("openai/gpt-4o-2024-08-06", {}, Price(2.5, 10, 1.25), True),
        ("openai/gpt-4o", {"price": (1, 2)}, Price(1, 2), True),
        ("openai/no-such-model", {}, None, True),
        ("openai/gpt-5-nano-ultra", {}, None, True),
        ("anthropic/claude-haiku-4-5-20251001", {}, Price(1, 5, 0.1), True),
        ("anthropic/claude-haiku-4-55", {}, None, True),
    ],
)
def test_prices(monkeypatch, spec, settings, price, paid):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    model = opened(spec, **settings)
    assert (model.price, model.paid, model.worst_cost(request()) is None) == (price, paid, price is None)


def test_a_long_prompt_pays_the_higher_tier(server, moved):
    from genai_prices import Usage, calc_price

    server.reply = lambda *_: whole({"content": "5"}, usage={"prompt_tokens": 300_000, "completion_tokens": 100})
    model, text = moved("openai/gpt-5.4"), "x" * 300_000
    listed = calc_price(Usage(input_tokens=300_000, output_tokens=100), "gpt-5.4", provider_id="openai").total_price
    assert call(model, text).cost_usd == pytest.approx(float(listed))
    assert model.price.of(300_000, 100) < listed < model.worst_cost(request(text, max_tokens=100))
    assert model.context_tokens > 300_000


def test_the_worst_case_takes_the_dearest_hour():
    now = int(time.time())
    tariff = prices.Tariff([(now - 60, [(-1, Price(1, 1))]), (now + 3600, [(-1, Price(2, 2))])], None)
    assert (tariff.price(5), tariff.worst_cost(10**6, 0)) == (Price(1, 1), 2)


def test_heavy_libraries_load_only_when_needed(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    script = (
        "import sys; from folkmoot.core import Member; from folkmoot.models import open_models;"
        "price = open_models([Member('openai/gpt-4o')])[0][1].price;"
        "print(price.input, *(name for name in ('aiohttp', 'genai_prices') if name in sys.modules))"
    )
    printed = [subprocess.check_output([sys.executable, "-c", script], text=True).strip() for _ in range(2)]
    assert printed == ["2.5 genai_prices", "2.5"]


def test_replay(recording):
    once, twice = (model for _, model in open_models([Member(f"replay/*@{recording}")]))
    assert (once.name, once.recorded, once.paid) == ("replay/once", True, False)
    completion = call(once, question_id="1", sample=5)
    assert (completion.text, completion.cost_usd) == ("x", pytest.approx(20e-6))
    assert once.worst_cost(request(question_id="1")) == completion.cost_usd
    assert [call(twice, question_id="1", sample=sample).text for sample in (0, 1)] == ["x", "y"]
    assert call(twice, question_id="1").cost_usd is None
    assert "only 2 replies" in str(failure(twice, question_id="1", sample=2))
    assert failure(once, question_id="2").fault == "refused"
    with pytest.raises(InputError, match="once, twice"):
        opened(f"replay/thrice@{recording}")


def test_a_changed_recording_is_another_model(recording):
    before = identity(opened(f"replay/once@{recording}"))
    (recording / "replies" / "once.jsonl").write_text("not JSON")
    assert identity(opened(f"replay/once@{recording}")) != before
    assert failure(opened(f"replay/once@{recording}"), question_id="1").fault == "fatal"


def test_probe_asks_only_local_providers_and_those_with_keys(server, monkeypatch):
    for name in PROVIDERS:
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
    server.key = KEY
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("GROQ_API_KEY", f"wrong-{KEY}")
    found = {status.name: status for status in asyncio.run(probe(timeout=30))}
    assert (found["openai"].answers, found["openai"].models) == (True, ("standin",))
    assert (found["mistral"].reason, found["mistral"].answers) == ("MISTRAL_API_KEY is not set.", None)
    assert found["groq"].answers is found["ollama"].answers is False
    assert KEY not in str(found)
    (member,) = asyncio.run(probe([Member("openai/other", price=(1, 1))], timeout=30))
    assert member.reason == "The server does not list other."
    assert server.stats["calls"] == 0


@pytest.mark.parametrize(("name", "tokens"), [("grok-4", 136_192), ("grok-4-non-reasoning", 8192), ("m", 8192)])
def test_reasoning_that_no_cap_bounds_is_reserved(name, tokens):
    assert opened(f"{name}@{URL}", price=(0, 1e6)).worst_cost(request()) == tokens
