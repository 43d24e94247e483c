"""The script behind algebra.py: reads pairs of expressions, one to a line, and prints whether they are equal."""

import gc
import json
import re
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any
from zlib import crc32

_MOST_MEMORY = 2 << 30
# Stops a comparison whose parent was killed before it could enforce the real, shorter limit.
_ORPHAN_SECONDS = 60


def is_plainly_nonzero(expression: Any) -> bool:
    """Say whether an expression has a value far from zero at one point, so that no algebra can cancel it."""
    from sympy import Expr, Float, Rational, preorder_traversal  # type: ignore[import-untyped]

    with suppress(Exception):  # SymPy has many ways to say that it cannot work out a value
        # A sum or product over a range is not elementary: it may have no value where its limits are fractions.
        kinds = (n.is_Add or n.is_Mul or n.is_Pow or n.is_Function or n.is_Atom for n in preorder_traversal(expression))
        if isinstance(expression, Expr) and all(kinds):
            point = {x: Rational(1000 + crc32(x.name.encode()) % 997, 997) for x in expression.free_symbols}
            exact = expression.xreplace({decimal: Rational(str(decimal)) for decimal in expression.atoms(Float)})
            value = exact.evalf(20, subs=point, strict=True)  # strict: every digit is right, or it raises
            return bool(value.is_finite and abs(complex(value)) > 1e-9)
    return False


def main() -> None:
    import faulthandler

    from math_verify import LatexExtractionConfig, grader, parse, verify  # type: ignore[import-untyped]
    from sympy import simplify
    from sympy.parsing import sympy_parser  # type: ignore[import-untyped]

    with suppress(ImportError, ValueError, OSError):  # not every system has this limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))

    evaluate = sympy_parser.parse_expr

    def never_code(source: str, *args: Any, **kwargs: Any) -> Any:
        if not re.fullmatch(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?|[A-Za-z]\w*", source):
            raise ValueError("neither a number nor a name")
        return evaluate(source, *args, **kwargs)

    # SymPy turns any string that it is handed into Python and runs it.
    sympy_parser.parse_expr = never_code
    # math-verify simplifies each difference to see whether it is zero. That is slow, and most answers simply differ.
    grader.simplify = lambda difference: difference if is_plainly_nonzero(difference) else simplify(difference)

    @lru_cache(maxsize=1000)
    def parsed(expression: str) -> Any:
        return parse(f"$\\boxed{{{expression}}}$", [LatexExtractionConfig()], parsing_timeout=None)

    gc.freeze()  # or every full collection walks all of SymPy
    for line in sys.stdin:
        faulthandler.dump_traceback_later(_ORPHAN_SECONDS, exit=True)
        reference, answer = json.loads(line)
        print(verify(parsed(reference), parsed(answer), allow_set_relation_comp=True, timeout_seconds=None), flush=True)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
