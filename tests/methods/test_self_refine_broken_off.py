"""Self-refine asks one member, so the others do not count when it is broken off."""

import folkmoot as fm
from folkmoot.core.account import account_of
from folkmoot.testing import Scripted


def test_a_spent_budget_keeps_the_draft_and_claims_no_share_of_members():
    models = [Scripted(name, "Because.\nFinal answer: 42", price=(0, 1000)) for name in "abc"]
    members = [fm.Member(model, params={"max_tokens": 10}) for model in models]
    account = account_of(fm.Panel(members, "self-refine", budget=0.025).ask("What is it?", answer_type="number"))
    assert (account.status, account.answer) == ("Partial verdict: the budget ran out.", "42")
    assert account.confidence_words == "unknown, as only one member was asked"
