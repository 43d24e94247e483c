"""What the tests of the web page share."""

import asyncio
import threading

import pytest

from folkmoot.core import Completion, Model, prompt_text

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=15_000)


class Speaker(Model):
    """Says its opening, and its answer only once `may_finish` is set. The last of its answers repeats."""

    def __init__(self, name, answers, may_finish):
        self.name, self.answers, self.may_finish = name, answers, may_finish
        self.prompts, self.cancelled = [], 0

    async def complete(self, request, on_text=None):
        self.prompts.append(prompt_text(request.messages))
        opening = f"{self.name} is **thinking**."
        ending = f"{' And more.' * 50}\n\nFinal answer: {self.answers[min(len(self.prompts), len(self.answers)) - 1]}"
        on_text(opening)
        try:
            while not self.may_finish.is_set():
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        on_text(ending)
        return Completion(opening + ending, 10, 5, 0.0)


@pytest.fixture
def may_finish():
    return threading.Event()


@pytest.fixture
def speakers(may_finish):
    answers = {"ann": ["Canberra"], "bob": ["Sydney", "Canberra"], "cy": ["Canberra"]}
    return [Speaker(name, said, may_finish) for name, said in answers.items()]


def ask(page, text):
    page.get_by_label("Question", exact=True).fill(text)
    page.keyboard.press("Enter")


def attach(page, **contents):
    files = [{"name": f"{name}.txt", "mimeType": "text/plain", "buffer": data} for name, data in contents.items()]
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach a file").click()
    chooser.value.set_files(files)


def ended(page, turns):
    """Wait until this many questions are on screen, each with its talk over."""
    expect(page.locator(".turn:not(.is-live) .fm-result")).to_have_count(turns)
    expect(page.locator(".turn")).to_have_count(turns)


def settings(page):
    page.get_by_role("button", name="Settings").click()
