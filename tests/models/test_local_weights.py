"""Naming, choosing and converting weights, on a tiny random model."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from command import folkmoot
from gguf.vocab import bytes_to_unicode
from model_hub import download_to, model_hub

from folkmoot.core import InputError, ModelError
from folkmoot.models.local import LocalModel
from folkmoot.models.local.ending import tidy
from folkmoot.models.local.layout import choose_gguf
from folkmoot.models.local.resources import quotas

WIDTH, HEADS, KV_HEADS, HEAD, VOCABULARY = 64, 4, 2, 16, 260
LLAMA_3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKMOOT_CACHE", str(tmp_path / "cache"))


def write_model(folder, seed=0, tokenizer=(), extra=(), **config):
    """Write a one-layer Llama as Hugging Face lays it out, and return its tensors."""
    shapes = {
        "input_layernorm": (WIDTH,),
        "post_attention_layernorm": (WIDTH,),
        **{f"self_attn.{name}_proj": (KV_HEADS * HEAD, WIDTH) for name in "kv"},
        **{f"self_attn.{name}_proj": (WIDTH, WIDTH) for name in "qo"},
        **{f"mlp.{name}_proj": (WIDTH, WIDTH) for name in ("gate", "up", "down")},
    }
    shapes = {f"model.layers.0.{name}.weight": shape for name, shape in shapes.items()}
    shapes |= dict.fromkeys(["model.embed_tokens.weight", "lm_head.weight"], (VOCABULARY, WIDTH))
    shapes |= dict.fromkeys(["model.norm.weight", *extra], (WIDTH,))
    random = np.random.default_rng(seed)
    tensors = {name: random.normal(len(shape) == 1, 0.15, shape).astype("<f4") for name, shape in shapes.items()}
    header, body = {}, b""
    for name, tensor in tensors.items():
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [len(body), len(body) + tensor.nbytes]}
        body += tensor.tobytes()
    head = json.dumps(header).encode()
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + body)
    words = {text: index for index, text in enumerate([*bytes_to_unicode().values(), "ab"])}
    settings = {
        "config.json": {
            "model_type": "llama",
            "vocab_size": VOCABULARY,
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_hidden_layers": 1,
            "num_attention_heads": HEADS,
            "num_key_value_heads": KV_HEADS,
            "max_position_embeddings": 512,
            **config,
        },
        "tokenizer.json": {
            "model": {"type": "BPE", "vocab": words, "merges": ["a b"]},
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
            "added_tokens": [{"id": 257, "content": "<|im_end|>", "special": True}],
            **dict(tokenizer),
        },
        "tokenizer_config.json": {
            "eos_token": "<|im_end|>",
            "chat_template": "{% for message in messages %}{{ message.content }}<|im_end|>{% endfor %}",
        },
    }
    for name, content in settings.items():
        (folder / name).write_text(json.dumps(content))
    return tensors


def next_logprobs(tensors, ids, scaled):
    """The Llama forward pass for the last position, in Hugging Face's conventions."""

    def weight(name):
        return next(tensor for key, tensor in tensors.items() if name in key)

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-6) * weight(name)

    frequencies = 10_000.0 ** -(np.arange(0, HEAD, 2) / HEAD)
    if scaled:
        lengths = 2 * np.pi / frequencies
        smooth = (64 / lengths - 1) / (4 - 1)
        between = (1 - smooth) * frequencies / 8 + smooth * frequencies
        frequencies = np.select([lengths < 64 / 4, lengths > 64], [frequencies, frequencies / 8], between)
    turn = np.exp(1j * np.arange(len(ids))[:, None, None] * frequencies)
    x = weight("embed_tokens")[ids]
    q, k, v = ((norm(x, "input_") @ weight(f"{name}_proj").T).reshape(len(ids), -1, HEAD) for name in "qkv")
    q, k = ((half[..., : HEAD // 2] + 1j * half[..., HEAD // 2 :]) * turn for half in (q, k))
    k, v = (np.repeat(shared, HEADS // KV_HEADS, axis=1) for shared in (k, v))
    attention = np.exp((q[-1] * k.conj()).real.sum(-1) / np.sqrt(HEAD))
    x = x[-1] + weight("o_proj") @ (attention[..., None] / attention.sum(0)[:, None] * v).sum(0).ravel()
    gate, up = (weight(name) @ norm(x, "post_") for name in ("gate_proj", "up_proj"))
    x = x + weight("down_proj") @ (gate / (1 + np.exp(-gate)) * up)
    logits = weight("lm_head") @ norm(x, "model.norm")
    return logits - np.logaddexp.reduce(logits)


def identify(source):
    return asyncio.run(LocalModel(str(source)).identify())


@pytest.mark.embedded
@pytest.mark.parametrize("scaling", [None, LLAMA_3], ids=["plain", "llama3"])
def test_the_converted_model_computes_what_the_original_does(tmp_path, scaling):
    tensors = write_model(tmp_path / "model", rope_scaling=scaling)
    ids = list(range(40, 100))
    found = asyncio.run(LocalModel(str(tmp_path / "model")).next_tokens(ids, 50))
    right, wrong = (next_logprobs(tensors, ids, scaled)[list(found)] for scaled in (bool(scaling), not scaling))
    assert list(found.values()) == pytest.approx(right, abs=0.25)  # rounding to eight bits
    assert list(found.values()) != pytest.approx(wrong, abs=1)


def test_identity_follows_the_weights_and_not_their_place(tmp_path):
    write_model(tmp_path / "one")
    write_model(tmp_path / "other", seed=1)
    identity = identify(tmp_path / "one")
    (converted,) = (tmp_path / "cache").rglob("*.gguf")
    assert identify(shutil.copytree(tmp_path / "one", tmp_path / "copy")) == identity
    assert identify(shutil.copy(converted, tmp_path / "my model.gguf")) == identity
    assert identify(tmp_path) == identity
    shutil.copy(tmp_path / "other/model.safetensors", tmp_path / "one")
    assert identify(tmp_path / "one") == identify(tmp_path / "other") != identity


def test_vocabularies_are_equal_only_when_the_tokens_are(tmp_path):
    write_model(tmp_path / "a")
    write_model(tmp_path / "b", seed=1)
    write_model(tmp_path / "c", tokenizer={"added_tokens": [{"id": 257, "content": "</s>", "special": True}]})
    a, b, c = (asyncio.run(LocalModel(str(tmp_path / name)).vocabulary()) for name in "abc")
    assert a == b != c


def start_identifying(source, **options):
    code = "import asyncio, sys, folkmoot.models.local as l; print(asyncio.run(l.LocalModel(sys.argv[1]).identify()))"
    return subprocess.Popen([sys.executable, "-c", code, source], stdout=subprocess.PIPE, text=True, **options)


def test_two_processes_convert_into_one_file(tmp_path):
    write_model(tmp_path / "model")
    both = [start_identifying(tmp_path / "model") for _ in range(2)]
    assert {process.communicate()[0].strip() for process in both} == {identify(tmp_path / "model")}
    assert [file.suffix for file in (tmp_path / "cache").glob("*/converted/*") if file.suffix != ".lock"] == [".gguf"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "qwen2"}, "architecture is 'qwen2'"),
        ({"rope_scaling": {"type": "yarn"}}, "yarn"),
        ({"quantization_config": {"bits": 4}}, "quantised"),
        ({"num_hidden_layers": 2}, "lack the tensor"),
        ({"extra": ["model.layers.0.self_attn.q_proj.bias"]}, "q_proj.bias"),
        ({"tokenizer": {"pre_tokenizer": {"type": "Metaspace"}}}, "tokenizer"),
        ({"tokenizer": {"normalizer": {"type": "Lowercase"}}}, "tokenizer"),
    ],
)
def test_what_cannot_be_converted_rightly_is_refused(tmp_path, change, cause):
    write_model(tmp_path / "model", **change)
    with pytest.raises(InputError, match=rf"^Cannot convert .*{cause}.* Name a GGUF build.*$"):
        identify(tmp_path / "model")
    assert not [*tmp_path.rglob("*.gguf"), *tmp_path.rglob("*.part")]


def test_broken_files_are_named(tmp_path):
    write_model(tmp_path / "model")
    identify(tmp_path / "model")
    whole = next(tmp_path.rglob("*.gguf")).read_bytes()
    for content in (b"", b"<html>Sign in</html>", whole[:200], whole[:-500]):
        (tmp_path / "broken.gguf").write_bytes(content)
        with pytest.raises(InputError, match="not a whole GGUF"):
            identify(tmp_path / "broken.gguf")
    (tmp_path / "m-00001-of-00002.gguf").write_bytes(whole)
    with pytest.raises(InputError, match=r"m-00002-of-00002\.gguf is missing"):
        identify(tmp_path / "m-00001-of-00002.gguf")
    with pytest.raises(InputError, match="holds no GGUF"):
        identify(tmp_path / "cache")


@pytest.mark.embedded
def test_weights_that_the_engine_rejects_are_fatal_with_its_reason(tmp_path):
    write_model(tmp_path / "model", intermediate_size=96)
    with pytest.raises(ModelError, match=r"could not load .*wrong shape") as raised:
        asyncio.run(LocalModel(str(tmp_path / "model")).end_tokens())
    assert raised.value.fault == "fatal"


@pytest.mark.embedded
def test_the_engine_finds_a_model_under_any_name_in_any_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    monkeypatch.setenv("FOLKMOOT_CACHE", str(tmp_path / "José 李"))
    write_model(tmp_path / "model", seed=7)
    assert asyncio.run(LocalModel(str(tmp_path / "model")).end_tokens())


@pytest.mark.parametrize(
    ("error", "cure"),
    [
        ("ImportError('DLL load failed while importing xllamacpp')", "Visual C++ Redistributable"),
        ("ImportError('libgomp.so.1: cannot open shared object file')", "libgomp1"),
        ("ModuleNotFoundError('No module named xllamacpp')", "no build for Alpine or Windows on ARM"),
    ],
)
def test_an_engine_that_cannot_load_is_named_before_the_download(tmp_path, monkeypatch, error, cure):
    (tmp_path / "xllamacpp.py").write_text(f"raise {error}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = folkmoot("ask", "Why?", "-m", "local/some/model")
    assert done.returncode == 2 and cure in done.stderr and "memory" not in done.stderr
    write_model(tmp_path / "model", seed=8)  # weights for which no engine is running yet
    with pytest.raises(ModelError, match=re.escape(cure)):
        asyncio.run(LocalModel(str(tmp_path / "model")).end_tokens())


@pytest.mark.parametrize("source", ["", "qwen3", "./gone", "/gone/model.gguf", "models/gone.gguf", "a/b/c"])
def test_a_missing_path_is_refused_at_once(source):
    with pytest.raises(InputError, match="No file or folder"):
        LocalModel(source)


def test_a_gguf_repository_is_downloaded_once(tmp_path, monkeypatch):
    write_model(tmp_path / "model")
    identity = identify(tmp_path / "model")
    weights = next(tmp_path.rglob("*.gguf")).read_bytes()
    names = ["mmproj-Q4_K_M.gguf", "tiny-F16.gguf", "tiny-Q4_K_M.gguf"]

    def run(source):
        return start_identifying(source, stderr=subprocess.PIPE).communicate()

    with model_hub(monkeypatch, "some/tiny-GGUF", names, weights) as asked:
        download_to(monkeypatch, tmp_path)
        assert run("some/tiny-GGUF")[0].strip() == identity
        assert {path.rpartition("/")[2] for path in asked if "/resolve/" in path} == {"tiny-Q4_K_M.gguf"}
        asked.clear()
        assert run("some/tiny-GGUF") == (f"{identity}\n", "") and not asked
        assert "InputError: No file, folder or Hugging Face repository" in run("some/typo")[1]
    assert "DownloadError: Could not download some/other" in run("some/other")[1]
    assert run("some/tiny-GGUF:Q4_K_M")[0].strip() == identity  # from the hub's own cache


FILES = [
    "README.md",
    "mmproj-m-Q4_K_M.gguf",
    "m-IQ4_XS.gguf",
    "m.q4_k_m.gguf",
    "m-UD-Q4_K_XL.gguf",
    "m-BF16.gguf",
    "m-f16.gguf",
    "Q8_0/m-Q8_0-00002-of-00002.gguf",
    "Q8_0/m-Q8_0-00001-of-00002.gguf",
]


@pytest.mark.parametrize(
    ("pick", "chosen"),
    [
        ("", ["m.q4_k_m.gguf"]),
        ("F16", ["m-f16.gguf"]),
        ("q4_k_xl", ["m-UD-Q4_K_XL.gguf"]),
        ("m-IQ4_XS.gguf", ["m-IQ4_XS.gguf"]),
        ("Q8_0", sorted(FILES[-2:])),
        (FILES[-2], sorted(FILES[-2:])),
    ],
)
def test_a_pick_finds_its_files(pick, chosen):
    assert choose_gguf(FILES, pick) == chosen


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("m-BF16 m-Q8_0 m-UD-Q4_K_M m-UD-Q2_K_XL", "m-UD-Q4_K_M"),
        ("m-BF16 m-Q8_0 m-UD-Q4_K_XL m-UD-IQ1_S", "m-UD-Q4_K_XL"),
        ("m-F32 m-IQ4_NL m-Q8_0", "m-IQ4_NL"),
        ("m-Q2_K m-fp16", "m-fp16"),
        ("eagle3-m-Q4_K_M m-draft-Q4_K_M mtp-m-Q4_K_M dflash-m-Q4_K_M m-Q8_0", "m-Q8_0"),
        ("m-draft-Q4_K_M m-draft-Q8_0", "m-draft-Q4_K_M"),
    ],
)
def test_the_usual_choice_is_the_real_model_near_four_bits(names, chosen):
    assert choose_gguf([f"{name}.gguf" for name in names.split()]) == [f"{chosen}.gguf"]


def test_a_quantisation_that_only_the_draft_model_has_is_unknown():
    with pytest.raises(InputError, match="Unknown quantisation"):
        choose_gguf(["eagle3-m-Q8_0.gguf", "m-MXFP4.gguf"], "Q8_0")


def test_an_unknown_quantisation_lists_the_known():
    with pytest.raises(InputError, match=r"Unknown quantisation 'Q4'.*Q4_K_M, UD-Q4_K_XL, IQ4_XS, Q8_0"):
        choose_gguf(FILES, "Q4")


def test_quotas_come_from_every_group_above_the_process(tmp_path):
    (tmp_path / "jobs/one").mkdir(parents=True)
    (tmp_path / "jobs/cpu.max").write_text("250000 100000\n")
    (tmp_path / "jobs/one/cpu.max").write_text("max 100000\n")
    (tmp_path / "membership").write_text("0::/jobs/one\n")
    assert quotas(tmp_path, tmp_path / "membership") == [2.5]


@pytest.mark.parametrize("value", ["0", "-1", "many", "2.5"])
def test_a_bad_thread_count_is_refused(monkeypatch, value):
    monkeypatch.setenv("FOLKMOOT_THREADS", value)
    with pytest.raises(InputError, match="FOLKMOOT_THREADS"):
        LocalModel("some/model")


@pytest.mark.parametrize(
    ("text", "is_question", "tidied"),
    [
        ('"Final answer: 12"', True, "Final answer: 12"),
        ('So.\n**Final Answer:** "Danke"', True, 'So.\nFinal answer: "Danke"'),
        ("It is Na. Final answer:", True, "It is Na."),
        ("Soft rain falls\non the roof\nFinal answer: Rain", False, "Soft rain falls\non the roof"),
        ("Halve it.\nThen x is 4.\nFinal answer: 4", False, "Halve it.\nThen x is 4.\nFinal answer: 4"),
        ("Not Sydney.\nNor Perth.\nFinal answer: Canberra", True, "Not Sydney.\nNor Perth.\nFinal answer: Canberra"),
    ],
)
def test_a_small_models_marker_line_is_mended(text, is_question, tidied):
    assert tidy(text, "Final answer", is_question=is_question) == tidied
