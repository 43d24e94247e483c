"""Read where a reply stands on a draft."""

import re
from typing import NamedTuple

from folkmoot.answers import is_long, parts_of, read_stance, same_answer, type_of
from folkmoot.core import Answer, Form
from folkmoot.engine import an_answer
from folkmoot.experiments.mallm.talk.memory import TAG

_MARKED = re.compile(r"final answer\W{0,4}:", re.IGNORECASE)


class Stand(NamedTuple):
    agreement: bool | None
    answer: Answer | None  # the member's position


def read_stand(form: Form, draft: Answer | None, text: str, stance: bool | None = None) -> Stand:
    """Go by the stance, or with none by comparing answers. `stance` is one that was given beforehand.

    Whoever claims to agree, yet marks another final answer, has not agreed. Free text may be mere rewording.
    """
    own = an_answer(form).read(TAG.sub("", text).strip())
    if draft is None:
        return Stand(None, own)
    same = own is not None and same_answer(form, own, draft)
    declared = stance is not None or bool(TAG.search(text))
    if stance is None:
        stance = read_stance(text)
    if stance is None:
        return Stand(None if own is None else same, draft if same else own)
    reworded = type_of(form).free_text and (declared or is_long(form, own)) and not parts_of(form, own)
    is_unmarked = not (_MARKED.search(text) or parts_of(form, own))
    if stance and (own is None or same or reworded or is_unmarked):
        return Stand(True, draft)
    return Stand(False, own)
