"""Read ballots on a draft, or on candidates numbered from 1. One that is unclear or names no real one is None."""

import re
from collections import deque
from collections.abc import Callable

from folkmoot.answers.booleans import WORDS
from folkmoot.answers.markers import COLON, ENDS_LABEL, OPENS, Rank, Statement, json_key, markers
from folkmoot.answers.phrases import AND, CONTRAST, HEDGES, OR, Unclear, bare, pattern, plain, sentences, without_asides
from folkmoot.answers.quotes import labelled_last_line, own_turn
from folkmoot.answers.reading import Stated, T, read_reply

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_NOUN = r"(?:(?:candidate|solution|option|answer|response|draft|candidat[oa]?)s?|number|no\.|kandidat(?:en)?|候选人?)"
_SPELT = pattern(rf"\b(?:the )?({'|'.join(_ORDINALS)})(?: (?:one|{_NOUN})\b|(?=\.?$))", re.IGNORECASE)
_NUMBER = r"(?<![\d.])(?<!\d/)\d{1,6}(?!\d|\.\d|/\d|%|st\b|nd\b|rd\b|th\b)"
_CANDIDATE = rf"(?:(?:the |el |le |den )?{_NOUN} ?)?[#\"'(\[]{{0,2}}{_NUMBER}[\"')\]]{{0,2}}"
_JOIN = rf"(?: {{0,9}}(?:[,;><→≻]|->|\b(?:{AND}|then|followed by|finally|last(?:ly)?|before)(?![a-z])|&)){{0,3}} *"
_LIST = pattern(rf"[\s:\[(]*{HEDGES}({_CANDIDATE}(?:{_JOIN}{_CANDIDATE}){{0,400}})(?P<more>.*)", re.IGNORECASE)
# After a list, these show a tie, a choice left open, or a count of something else.
_SPOILS = pattern(rf",? ?\(?(?:{OR}\b|[-=/~]) ?(?:maybe )?{_CANDIDATE}| (?:of|out of) |,$", re.IGNORECASE)
_RANGE = pattern(r"(?<![\d.-])(\d\d?)(?:-| to | through )(\d\d?)(?![\d-])")
_BULLET = pattern(r"\s*(?:\d{1,3}(?:st|nd|rd|th)? ?[.):-]|[-*•]) +", re.IGNORECASE)
_AS_ASKED = pattern(r'[\d, :"{}]+|\[(?:DIS)?AGREE\]')
_THE_BEST = pattern(rf"(?:so,? |overall,? )?({_CANDIDATE}) is (?:the )?(?:best|strongest|winner)(?: one)?[.!]?", re.I)
_NOBODY = pattern(r"(?:none|neither|nobody|ninguno|keine[nr]?|aucun|\[ ?\])(?![^.\n]*\b(?:but|except)\b)", re.I)
_VERDICT = pattern(rf"(?im)^[-*| ]*({_CANDIDATE}) ?[-:|] ?(?:(approve|accept|yes|[✓✔✅])|reject|not?\b|[✗❌])")
_WORST_FIRST = pattern(r"(?:worst|weakest|lowest) (?:to|first)", re.IGNORECASE)
_AMOUNT, _TO_WHOM = r"(?P<points>-?\d{1,6}(?:\.\d{1,6})?)", rf"(?P<candidate>{_NUMBER})"
_SHARES = (
    pattern(rf"{_TO_WHOM}[\"']? {{0,20}}(?:[:=|(—]|->|→|- |gets|receives) {{0,20}}\"?{_AMOUNT}"),
    pattern(rf"{_AMOUNT} (?:(?:points?|pts) (?:go(?:es)? )?)?(?:to|for) (?:{_NOUN} )?#?{_TO_WHOM}", re.IGNORECASE),
)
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
_Marks = tuple[str, re.Pattern[str], re.Pattern[str]]


def _marks(label: str, headings: str, phrases: str) -> _Marks:
    """Describe a ballot by the label that is asked for, and the other headings and phrases that may mark it."""
    asked = rf"{OPENS}(?:(?:my|final|revised) ){{0,2}}{label}{ENDS_LABEL}"
    labelled = rf"{OPENS}(?:(?:the|my|final) ){{0,2}}(?:{headings}){ENDS_LABEL}"
    key = json_key(f"{label}|{headings}|answer")
    return f"{label}: ", markers(asked, rf"(?<!not ){label}{COLON}", labelled, phrases), key


_I = r"i(?:'d|'ll| would| will| still| now| also)?"
_PICK = _marks(
    "Vote",
    rf"pick|choice|winner|(?:best|better|preferred|chosen|selected)(?:[ _]{_NOUN})?|candidate|voto|stimme|投票",
    rf"{_I} (?:vote(?: for)?|choose|pick|select|prefer|go with)\b|(?:vote|pick|choice|winner) (?:is|goes to)\b(?: for)?"
    rf"|best(?: {_NOUN}| one)? is\b|voting for|make that|voto por|je vote pour|stimme für|我(?:选择?|投票?给?)",
)
_APPROVAL = _marks("Approve", "approved|approvals?|accept(?:ed)?|votes?", rf"{_I} approve(?: of)?(?: only| both)?\b")
_RANKING = _marks(
    "Ranking",
    r"rank|order|(?:from )?(?:best|worst) (?:to \w+|first)|classement|rangfolge|clasificación|排名|排序",
    r"(?:ranking|order) (?:is|would be)\b",
)
_POINTS = _marks("Points", "allocation|scores|puntos|punkte", "(?!)")
_TAG = r"(?<!or )(?<!/)(?=\[ ?(?:dis)?agree ?\](?! ?(?:/|or|and) ?\[))"
_STANCE = _marks("Stance", "agrees?|agreed|agreement|verdict", _TAG)


def _read(text: str, kind: _Marks, stated: Stated[T], unmarked: Callable[[str], T | None]) -> T | None:
    reply, (label, ranks, key) = own_turn(text), kind
    try:
        if (line := labelled_last_line(reply, label)) and _AS_ASKED.fullmatch(line):
            return stated(Statement(0, 0, Rank.ASKED, "", "", line))
        return read_reply(reply, ranks, key, stated, unmarked)
    except Unclear:
        return None


def read_stance(text: str) -> bool | None:
    """Return the member's own `Stance:` line; failing that its last tag, or its last words of assent or dissent."""
    return _read(text, _STANCE, _stated_stance, _stance_in_words)


def read_pick(text: str, n: int) -> int | None:
    """Return the one candidate that a reply votes for."""

    def unmarked(own: str) -> list[int] | None:
        own = _in_digits(own)
        opening = re.match(rf"({_CANDIDATE})(?:\.?\n|(?<=\d)[.,] (?!\d)| because)", own, re.IGNORECASE)
        is_survey = re.search(rf"\n{_CANDIDATE}[.:)] ", own, re.IGNORECASE)
        found = (None if is_survey else opening, _THE_BEST.fullmatch(next(reversed(sentences(own)), "")))
        return _valid([*(_last_line(own, n) or ()), *(_numbers(match[1])[0] for match in found if match)], n)

    chosen = _read(text, _PICK, lambda said: _valid(_along_a_line(_in_digits(said.after)), n), unmarked)
    return chosen[0] if chosen and len(chosen) == 1 else None


def read_approval(text: str, n: int) -> list[int] | None:
    """Return the approved candidates in rising order. An empty list approves none."""

    def stated(said: Statement) -> list[int] | None:
        if "also" in said.marker:
            raise Unclear  # it adds to what was said before
        listed = _RANGE.sub(
            lambda r: ",".join(map(str, range(int(r[1]), int(r[2]) + 1))) or "0", _in_digits(said.after)
        )
        if re.match(r"all(?: of them| candidates)?\.?(?:\n|$)", listed, re.IGNORECASE):
            return list(range(1, n + 1))
        return [] if _NOBODY.match(listed) else _valid(sorted(_listed(listed)), n)

    def unmarked(own: str) -> list[int] | None:
        verdicts = {_numbers(name)[0]: approves for name, approves in _VERDICT.findall(plain(own))}
        if verdicts.keys() == set(range(1, n + 1)):
            return sorted(candidate for candidate, approves in verdicts.items() if approves)
        return sorted(_last_line(own, n) or ()) or None

    return _read(text, _APPROVAL, stated, unmarked)


def read_ranking(text: str, n: int) -> list[int] | None:
    """Return candidates best first. A repeat counts once, at its first place; any left out stay out."""

    def stated(said: Statement) -> list[int] | None:
        order, line = _listed(listed := _in_digits(said.after)), listed.partition("\n")[0]
        is_reversed = _WORST_FIRST.search(said.before[-30:] + said.marker + line)
        if len(order) < n and (is_reversed or set(_numbers(without_asides(line))[1:]) - set(order)):
            raise Unclear  # the line goes on in words
        return _valid(order[::-1] if is_reversed else order, n)

    return _read(text, _RANKING, stated, lambda own: None if _WORST_FIRST.search(own) else _last_line(own, n))


def read_points(text: str, n: int) -> dict[int, int] | None:
    """Return the whole points given to each candidate, as written. The caller checks the total."""

    def shares(listed: str) -> dict[int, int] | None:
        listed = plain(listed).strip().partition("}")[0].partition("\n\n")[0]
        given = max(({(int(m["candidate"]), float(m["points"])) for m in p.finditer(listed)} for p in _SHARES), key=len)
        if len(dict(given)) < len(given) or not all(points >= 0 and points.is_integer() for _, points in given):
            raise Unclear
        return {to: int(points) for to, points in sorted(given)} if _valid(list(dict(given)), n) else None

    return _read(text, _POINTS, lambda said: shares(said.after), lambda own: shares(own.rpartition("\n\n")[2]))


def _in_digits(text: str) -> str:
    text = re.sub(r"\$?\\boxed\{([\d, >]{1,200})\}\$?", r"\1", plain(text).replace("\r", "")).strip()
    return _SPELT.sub(lambda m: f"candidate {_ORDINALS.index(m[1].lower()) + 1}" if m[1].isascii() else m[0], text)


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(_NUMBER, text)]


def _along_a_line(text: str) -> list[int]:
    text = re.sub(r"(?<=[,\[])\n *", " ", text)
    listed = _LIST.match(without_asides(text))
    if listed is None:
        return []
    numbers, as_written = _numbers(listed[1]), _LIST.match(text) or listed
    if _SPOILS.match(as_written["more"]) or (numbers[1:] and re.match(r" (?:is|are|ha\w+|was|were)\b", listed["more"])):
        raise Unclear
    return numbers[::-1] if "<" in listed[1] else numbers


def _listed(text: str) -> list[int]:
    """Read the candidates that a text opens with: along one line, or one to a line under numbers or bullets."""
    numbers = []
    for line in filter(str.strip, text.splitlines()):
        entry = line[bullet.end() :] if (bullet := _BULLET.match(line)) else line.strip()
        if not (bullet or re.fullmatch(_CANDIDATE, entry, re.I)) or not (found := _along_a_line(entry)):
            break
        if re.search(r" \d[.)] ", entry):
            raise Unclear  # a numbered list along one line mixes places with candidates
        numbers += found
    return numbers or ([] if _BULLET.match(text) else _along_a_line(text))


def _last_line(text: str, n: int) -> list[int] | None:
    """Read a last line that is a list of candidates and nothing else. Several such lines are no one ballot."""
    *above, line = re.sub(r"(?im)^(?:final )?answer: ", "", _in_digits(text)).split("\n")
    listed = _LIST.match(line) if not (above and above[-1].strip().isdecimal()) else None
    return _valid(_along_a_line(listed[0]), n) if listed and not listed["more"].strip(".] ") else None


def _valid(candidates: list[int], n: int) -> list[int] | None:
    if not all(1 <= candidate <= n for candidate in candidates):
        raise Unclear
    return list(dict.fromkeys(candidates)) or None


def _stated_stance(said: Statement) -> bool | None:
    word = bare(said.after.strip().partition("\n")[0]).lower()
    if word in WORDS and "agree" in said.marker.lower():
        return WORDS[word] == "yes"
    return _stance_in_words(re.split(r"(?<=agree\])(?! ?(?:/|or) )", word)[0])


def _stance_in_words(text: str) -> bool | None:
    text = _BOTH.sub("", plain(text))
    for match in reversed(deque(_WORDING.finditer(text), 40)):
        clause = _CLAUSE_BREAK.split(text[max(0, match.start() - 80) : match.start()])[-1]
        if not _UNDECIDED.search(clause) and not _OF_SOMETHING_ELSE.match(text, match.end()):
            negated = bool(_NEGATION.search(clause + (match["german"] or "")))
            agrees = bool(match["idiom"]) or bool(match["against"]) == negated
            return None if agrees and CONTRAST.search(text, match.end()) else agrees
    return None
