"""The manual's examples that need no model run as they stand, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import folkmoot as fm
from folkmoot.engine import watch

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["library.md", "models.md"])
def test_examples_print_what_they_say(page, capsys, monkeypatch):
    monkeypatch.setattr(watch, "SILENT_SECONDS", 0.1)
    example = "\n".join(blocks(page, "python"))
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", example)


def test_the_example_of_a_saved_panel_loads(tmp_path):
    (tmp_path / "panel.toml").write_text(blocks("command.md", "toml")[0])
    assert fm.Panel.load(tmp_path / "panel.toml").members[0].endpoint == "lab"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
