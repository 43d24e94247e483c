"""Read whether a member agrees with a draft."""

import re
from collections import deque

from folkmoot.answers.ballots import marks, read_ballot
from folkmoot.answers.booleans import WORDS
from folkmoot.answers.markers import Statement
from folkmoot.answers.patterns import pattern
from folkmoot.answers.wording import CONTRAST, bare, plain

_TAG = r"(?<!or )(?<!/)(?=\[ ?(?:dis)?agree ?\](?! ?(?:/|or|and) ?\[))"
_STANCE = marks("Stance", "agrees?|agreed|agreement|verdict", _TAG)
_BOTH = pattern(r"\[?\b(?:dis)?agree\]? ?(?:/|n?or|and) ?\[?(?:dis)?agree\b\]?", re.IGNORECASE)
_WORDING = pattern(
    r"(?P<idiom>(?:couldn't|could not|can't|cannot) agree more)"
    r"|\b(?P<against>disagree(?:ment)?|object to|reject|désaccord|desacuerdo|discordo|widerspreche)\b"
    r"|\b(?:agreed?|concur|in agreement|de acuerdo|d'accord|einverstanden|concordo|согласен)\b"
    r"|\bstimme\b(?P<german>[^.\n]{0,60}?)\bzu\b|同意",
    re.IGNORECASE,
)
_CLAUSE_BREAK = pattern(r"[.;:!?\n,]|\b(?:but|and|so|though)\b")
_NEGATION = pattern(r"\b(?:not|no|never|cannot|hardly|unable|nothing|nicht|pas|não|не)\b|n't|不", re.IGNORECASE)
_UNDECIDED = pattern(
    r"\b(?:if|whether|before|until|unless|sure|partly|partially|might|may|initially|previously|at first|used to)\b"
    r"|\b(?:they|both|results|numbers|figures|sources|members|others)\b(?: \w+)? $",
    re.IGNORECASE,
)
_OF_SOMETHING_ELSE = pattern(r" (?:only )?(?:if|once|when|in part|last round|earlier|that|with Member)\b|[^.!\n]*\?")


def read_stance(text: str) -> bool | None:
    """Return the member's own `Stance:` line; failing that its last tag, or its last words of assent or dissent."""
    return read_ballot(text, _STANCE, _stated, _in_words)


def _stated(said: Statement) -> bool | None:
    word = bare(said.after.strip().partition("\n")[0]).lower()
    if word in WORDS and "agree" in said.marker.lower():
        return WORDS[word] == "yes"
    return _in_words(re.split(r"(?<=agree\])(?! ?(?:/|or) )", word)[0])


def _in_words(text: str) -> bool | None:
    text = _BOTH.sub("", plain(text))
    for match in reversed(deque(_WORDING.finditer(text), 40)):
        clause = _CLAUSE_BREAK.split(text[max(0, match.start() - 80) : match.start()])[-1]
        if not _UNDECIDED.search(clause) and not _OF_SOMETHING_ELSE.match(text, match.end()):
            negated = bool(_NEGATION.search(clause + (match["german"] or "")))
            agrees = bool(match["idiom"]) or bool(match["against"]) == negated
            return None if agrees and CONTRAST.search(text, match.end()) else agrees
    return None
