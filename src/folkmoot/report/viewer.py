"""A page that holds all that it needs to draw a discussion, and can load nothing else."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined

_STATIC = files("folkmoot.report") / "static"
_LIBRARIES = {"markdown-it": "markdown-it.min.js", "temml": "temml.min.js"}


def standalone(name: str, **values: object) -> Iterator[str]:
    """Yield the page of this name in pieces. It has a template and a script of its own."""
    script, style = f"{viewer_script()}\n{_static(f'{name}.js')}", f"{viewer_style()}\n{_static('report.css')}"
    policy = (
        f"default-src 'none'; base-uri 'none'; font-src data:; script-src {_hash(script)}; style-src {_hash(style)}"
    )
    environment = Environment(
        loader=FunctionLoader(_static), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(values, script=script, style=style, policy=policy, version=version("folkmoot"))
    return environment.get_template(f"{name}.html").generate()


def viewer_script() -> str:
    libraries = (
        f"/*! {name}\n{_static(f'vendor/{name}/LICENSE')}*/\n{_static(f'vendor/{name}/{file}')};"
        for name, file in _LIBRARIES.items()
    )
    return "\n".join([*libraries, _static("markup.js", "text.js", "transcript.js")])


def viewer_style() -> str:
    font = b64encode((_STATIC / "vendor/temml/Temml.woff2").read_bytes()).decode()
    formulas = _static("vendor/temml/Temml-Local.css").replace("'Temml.woff2'", f"data:font/woff2;base64,{font}")
    return f"{formulas}\n{_static('transcript.css', 'prose.css')}"


def _static(*names: str) -> str:
    return "\n".join((_STATIC / name).read_text("utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
