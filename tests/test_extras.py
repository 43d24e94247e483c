"""What the plain install lacks is named, with a line that installs it, before anything is spent."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from command import members, sums

import folkmoot

# The command, as if the module in its first argument were not installed.
WITHOUT = "import sys; sys.modules[sys.argv.pop(1)] = None; from folkmoot.cli import main; main()"


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("pyarrow", "run sums.parquet"),
        ("pyarrow", "run sums.jsonl --out out.parquet"),
        ("pyarrow", "run sums.jsonl --out out.parquet --dry-run"),
        ("pyarrow", "run --config grid.toml --out out.parquet"),
        ("pyarrow", "run sums.jsonl --review review.parquet"),
        ("vl_convert", "fit sums.jsonl --out panel.json --chart chart.png"),
    ],
)
def test_a_missing_extra_is_named_before_any_call(standin, tmp_path, module, arguments):
    sums(tmp_path / "sums.jsonl", 60)
    (tmp_path / "sums.parquet").write_bytes(b"PAR1")
    (tmp_path / "grid.toml").write_text('data = "sums.jsonl"\nmethods = ["vote"]\n')
    command = [sys.executable, "-c", WITHOUT, module, *arguments.split(), *members(standin)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, standin.stats["calls"]) == (2, 0)
    assert 'pip install "' + module.replace("_", "-") in done.stderr
    assert sys.executable in done.stderr


def test_nothing_tells_users_to_fetch_folkmoot_by_name():
    """It is not on PyPI, where anyone could take the name."""
    root = Path(__file__).parents[1]
    files = [*Path(folkmoot.__file__).parent.rglob("*.py"), *root.glob("*.md"), *root.glob("docs/*.md")]
    by_name = re.compile(r"""(?:(?:pipx?|uv tool) install|uv add|uvx)(?: -\S+)* ["']?folkmoot\b(?!\S* ?@)""")
    assert [file.name for file in files if by_name.search(file.read_text(encoding="utf-8"))] == []
