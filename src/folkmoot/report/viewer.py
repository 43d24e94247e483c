"""The script and the style that draw a discussion, for a file that must hold all that it needs."""

from importlib.resources import files

_LIBRARIES = {"markdown-it": "markdown-it.min.js", "temml": "temml.min.js"}


def viewer_script() -> str:
    libraries = (
        f"/*! {name}\n{static(f'vendor/{name}/LICENSE')}*/\n{static(f'vendor/{name}/{file}')};"
        for name, file in _LIBRARIES.items()
    )
    return "\n".join([*libraries, static("markup.js", "text.js", "transcript.js")])


def viewer_style() -> str:
    return static("vendor/temml/Temml-Local.css", "transcript.css", "prose.css")


def static(*names: str) -> str:
    return "\n".join((files("folkmoot.report") / "static" / name).read_text("utf-8") for name in names)
