"""What a panel returns."""

from html import escape

from folkmoot.core.account import account_of, step_title
from folkmoot.core.verdict_data import VerdictData

_CELL = 'dir="auto" style="text-align:start;white-space:pre-wrap"'


class Verdict(VerdictData, kw_only=True):
    """A panel's answer, how far to trust it and what it cost."""

    def __repr__(self) -> str:
        shown = ("answer", "status", "confidence", "calls", "cost_usd")
        return f"Verdict({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    def _repr_html_(self) -> str:
        account = account_of(self)
        facts = [("Status", account.status), ("Answer", account.answer), *account.facts()]
        rows = "".join(f"<tr><th {_CELL}>{escape(k)}</th><td {_CELL}>{escape(v)}</td></tr>" for k, v in facts if v)
        talk = "".join(
            f"<p><b>{escape(r.member)}</b>, {escape(step_title(r))}</p><div {_CELL}>{escape(r.error or r.text)}</div>"
            for r in self.transcript
        )
        # Notebooks typeset whatever stands between dollar signs, unless these classes tell them not to.
        whole = f"<table>{rows}</table><details><summary>Transcript</summary>{talk}</details>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{whole}</div>'
