"""`folkmoot mcp` as a process, through the official client."""

import asyncio
import os
import re
import subprocess
import sys

import pytest
from model_hub import download_to, model_hub
from models.test_local_weights import write_model

from folkmoot.models.local import LocalModel

mcp = pytest.importorskip("mcp")


def connect(standin, *options):
    members = [word for name in "abc" for word in ("-m", standin.spec(name))] if standin else []
    arguments = ["-m", "folkmoot", "mcp", *members, *map(str, options)]
    return mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))


def reviewer(model, body):
    if "Finding 1" in body["messages"][-1]["content"]:
        return "Finding 1: agree\nFinding 2: agree"
    return "- It divides by zero." + "\n- It has no docstring." * (model == "a")


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def test_the_tools_answer_report_progress_and_stay_under_the_root(standin, tmp_path):
    root, secret = tmp_path / "root", tmp_path / "root-secret.txt"
    root.mkdir()
    (root / "half.py").write_text("x = 1 / 0")
    secret.write_text("hidden")
    (root / "link").symlink_to(secret)
    steps = []

    async def progress(step, total, message):
        steps.append(step)

    async def use():
        async with connect(standin, "--root", root) as client:
            tools = (await client.list_tools()).tools
            assert [(tool.name, bool(tool.output_schema)) for tool in tools] == [("ask", True), ("review", True)]
            assert all(tool.annotations.read_only_hint for tool in tools)
            for name in (str(secret), "../root-secret.txt", "link", ".", "none.py", "a\0b"):
                refused = await client.call_tool("review", {"files": [name]})
                assert refused.is_error and "not a readable file under" in refused.content[0].text
            assert (await client.call_tool("ask", {"question": "Why?", "panel": standin.spec("z")})).is_error
            assert standin.stats["calls"] == 0

            standin.agree, standin.delay = 0, 0.05
            asked = {"question": "What is 2 + 3?", "choices": ["4", "5", "6"]}
            opinion = (await client.call_tool("ask", asked, progress_callback=progress)).structured_content
            assert (opinion["choice"], opinion["confidence"], opinion["partial"]) == ("5", 1, False)
            assert "Final answer" not in opinion["reply"]
            assert len(steps) >= 3 and steps == sorted(set(steps))

            standin.reply = reviewer
            findings = (await client.call_tool("review", {"files": ["half.py"]})).structured_content["findings"]
            assert {f["text"]: f["lone"] for f in findings} == {
                "It divides by zero.": False,
                "It has no docstring.": True,
            }
            assert "x = 1 / 0" in standin.requests[-1].body["messages"][0]["content"]

            standin.reset()
            standin.delay = 60
            call = asyncio.create_task(client.call_tool("ask", asked))
            await until(lambda: standin.stats["calls"] == 3)
            call.cancel()
            await until(lambda: not standin._active)
            assert standin.stats["answered"] == 0

    asyncio.run(use())


def test_members_get_no_secret_or_hidden_file(standin, tmp_path):
    root = tmp_path / ".projects" / "shop"
    secrets = [".env", ".git/config", "app/.env.local", "prod.env", "tls.PEM", "id_ed25519", "secrets/db.txt"]
    secrets += ["config/credentials.json", "client_secret_12.json", "terraform.tfstate"]
    ordinary = ["app/secrets.py", "environment.yml", "id_ed25519.pub", "keyboard.txt", "README.md"]
    for name in (*secrets, *ordinary):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("It starts with -----BEGIN PRIVATE KEY----- as a rule.")
    (root / "notes.txt").symlink_to(root / ".env")
    (root / "deploy.json").write_text('{"key": "-----BEGIN RSA PRIVATE KEY-----\\nMadeUpForThisTest"}')

    async def use():
        async with connect(standin, "--root", root) as client:
            for name in (*secrets, "notes.txt", "deploy.json", "app/../.env", str(root / ".env"), ".absent"):
                refused = await client.call_tool("ask", {"question": "Why?", "files": ["README.md", name]})
                assert refused.is_error and "is hidden or holds secrets" in refused.content[0].text, name
            assert standin.stats["calls"] == 0
            assert not (await client.call_tool("ask", {"question": "What is 2 + 3?", "files": ordinary})).is_error

    asyncio.run(use())


def test_a_fitted_panel_answers_or_says_that_it_abstains(fitted):
    async def use():
        async with connect(None, "--panel", fitted, "--max-error", 0.06) as client:
            calls = [client.call_tool("ask", {"question": f"What is {n} + 7?"}) for n in (204, 205)]
            return [result.structured_content for result in await asyncio.gather(*calls)]

    sure, unsure = asyncio.run(use())
    assert (sure["answer"], sure["confidence_kind"]) == ("211", "calibrated")
    assert (unsure["status"], unsure["answer"]) == ("abstained", None) and "not sure enough" in unsure["reply"]


def test_sigterm_ends_it_while_its_input_is_open(standin):
    command = [sys.executable, "-m", "folkmoot", "mcp", "-m", standin.spec("a")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert b'"id":1' in server.stdout.readline()
        server.terminate()
        server.wait(20)  # raises if it hangs


def test_the_deadline_gives_the_best_so_far_and_no_root_means_no_files(standin):
    standin.delay = {"b": 60, "c": 60}

    async def use():
        async with connect(standin, "--deadline", 1) as client:
            assert "--root" in (await client.call_tool("review", {"files": [__file__]})).content[0].text
            opinion = (await client.call_tool("ask", {"question": "What is 2 + 3?"})).structured_content
            assert (opinion["answer"], opinion["partial"], opinion["stop"]) == ("5", True, "deadline")
            assert opinion["confidence"] == pytest.approx(1 / 3)
            assert opinion["account"].startswith("Partial verdict: the deadline passed, and only 1 of 3 members spoke.")
            standin.reply = reviewer
            review = (await client.call_tool("review", {"text": "1 / 0"})).structured_content
            assert review["partial"] and [finding["backers"] for finding in review["findings"]] == [["a"], ["a"]]
            standin.delay = 60
            assert "deadline" in (await client.call_tool("ask", {"question": "Why?"})).content[0].text

    asyncio.run(use())


def test_progress_names_a_member_that_is_waited_for_and_no_wait_leaves_it_behind(standin):
    asked, notices = {"question": "What is 2 + 3?", "answer_type": "number"}, []

    async def progress(step, total, message):
        notices.append(message)

    async def use():
        async with connect(standin, "--method", "vote", "--no-wait") as client:
            standin.queue.extend(["500"])
            await client.call_tool("ask", asked, progress_callback=progress)
            assert any(re.match(r"Waiting for [abc] \(retrying.*HTTP 500", notice) for notice in notices)
            standin.delay = {"c": 3600}
            return (await client.call_tool("ask", asked)).structured_content

    opinion = asyncio.run(use())
    assert (opinion["answer"], opinion["partial"], opinion["confidence"]) == ("5", False, pytest.approx(2 / 3))


def test_a_failed_download_is_tried_again(standin, tmp_path, monkeypatch):
    download_to(monkeypatch, tmp_path)
    write_model(tmp_path / "model")
    asyncio.run(LocalModel(str(tmp_path / "model")).identify())
    weights = next(tmp_path.rglob("*.gguf")).read_bytes()
    obstacle = tmp_path / "hub"
    obstacle.write_text("A file stands where the download's folder should be.")

    async def ask_until(client, words):
        async with asyncio.timeout(120):
            while words not in (await client.call_tool("ask", {"question": "What is 2 + 3?"})).content[0].text:
                await asyncio.sleep(0.05)

    async def use():
        async with connect(standin, "-m", "local/some/tiny-GGUF", "--method", "single") as client:
            await ask_until(client, "Could not download some/tiny-GGUF")
            assert standin.stats["calls"] == 0
            obstacle.unlink()
            await ask_until(client, "answered")

    with model_hub(monkeypatch, "some/tiny-GGUF", ["tiny-Q4_K_M.gguf"], weights):
        asyncio.run(use())


def test_the_operators_own_answer_type_is_offered(standin, tmp_path):
    (own := tmp_path / "mine.py").write_text(
        "from folkmoot.answers import AnswerType\n"
        "class Shout(AnswerType):\n"
        "    description, examples = 'one word', ('HEY', 'HO')\n"
        "    def parse(self, form, text): return text.upper()\n"
    )
    standin.reply = lambda *_: "Final answer: hello"

    async def use():
        async with connect(standin, "--answer-type", f"{own}:Shout") as client:
            assert "'shout'" in str((await client.list_tools()).tools[0].input_schema)
            assert (await client.call_tool("ask", {"question": "Hi?", "answer_type": f"{own}:Shout"})).is_error
            return await client.call_tool("ask", {"question": "Hi?", "answer_type": "shout"})

    assert asyncio.run(use()).structured_content["answer"] == "HELLO"
