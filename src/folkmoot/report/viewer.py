"""The script and the style that draw a discussion, for a file that must hold all that it needs."""

from base64 import b64encode
from importlib.resources import files

_STATIC = files("folkmoot.report") / "static"
_LIBRARIES = {"markdown-it": "markdown-it.min.js", "temml": "temml.min.js"}


def viewer_script() -> str:
    libraries = (
        f"/*! {name}\n{static(f'vendor/{name}/LICENSE')}*/\n{static(f'vendor/{name}/{file}')};"
        for name, file in _LIBRARIES.items()
    )
    return "\n".join([*libraries, static("markup.js", "text.js", "transcript.js")])


def viewer_style() -> str:
    font = b64encode((_STATIC / "vendor/temml/Temml.woff2").read_bytes()).decode()
    formulas = static("vendor/temml/Temml-Local.css").replace("'Temml.woff2'", f"data:font/woff2;base64,{font}")
    return f"{formulas}\n{static('transcript.css', 'prose.css')}"


def static(*names: str) -> str:
    return "\n".join((_STATIC / name).read_text("utf-8") for name in names)
