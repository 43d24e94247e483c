"""The methods that can be named, one short file each. Each is imported when it is first named."""

from folkmoot.core import Catalog
from folkmoot.engine import Method, method

_BUILT_IN = (
    "debate",
    "single",
    "vote",
    "self_consistency",
    "adaptive",
    "self_refine",
    "mixture",
    "cascade",
    "exchange",
    "brainstorm",
    "gossip",
    "roundtable",
    "pool",
    "blend",
    "review",
)
METHODS = Catalog[Method](
    "method", "methods", {name.replace("_", "-"): f"{__name__}.{name}:{name}" for name in _BUILT_IN}
)
# These belong to features that are built on the public interface.
METHODS.built_in.update(
    router="folkmoot.fitting.router:router",
    fitted="folkmoot.fitting.fitted:fitted",
    mallm="folkmoot.experiments.mallm.method:mallm",
)


def saved_form(method: Method) -> tuple[str, dict[str, object]]:
    """Return the name and options from which `find_method` makes this method again, or refuse if it could not."""
    options = {name: value for name, value in method.settings(saving=True).items() if value is not None}
    return METHODS.reference(method.function), options


def find_method(name: str) -> Method:
    """Return ours by its name, an installed package's, or `./file.py:function`."""
    return method(METHODS.find(name))
