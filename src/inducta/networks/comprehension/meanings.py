"""Meanings as head-role-filler triples, and their text notation.

agent=boy, action=eat                        roles of a single event
say(agent=Ann, theme=eat(agent=boy))         roles of heads, nested as in COGS
order(agent=he, dish=soup); pay(agent=Ann)   the propositions of a story
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, Self

from inducta.core.errors import InductaError

ROOT_HEAD, MAIN_ROLE = "", "main"
"""The head of a single event's roles, and the role whose filler is an outermost head."""
NO_FILLER = "<none>"
"""The filler of an empty role."""

Step = tuple[str, ...]
"""The input symbols of one time step: a word, or a whole proposition."""
MeaningLike = str | Mapping[str, object] | Iterable[Sequence[object]]
"""Text in the notation, a mapping from roles to fillers, or (head, role, filler) triples."""

_TERM = re.compile(r"(?:([^(),;=]*)=)?([^(),;=]*)(\(|[)\s]*(?:[,;]|$))")
"""Captures an optional role, a filler, and the delimiters that follow it."""
_normalize_unicode = partial(unicodedata.normalize, "NFC")
_CACHE_SIZE = 8192
"""The number of parsed meanings, propositions or terms to retain. Data sets repeat them often."""


class Fact(NamedTuple):
    """The filler of one role of one head."""

    head: str
    role: str
    filler: str


class Example(NamedTuple):
    """A sentence or story, and its meaning. Its `repr` is hashed into a network's provenance."""

    steps: tuple[Step, ...]
    facts: tuple[Fact, ...]

    @property
    def words(self) -> tuple[str, ...]:
        """The words of a sentence, or the predicates of a story."""
        return tuple(step[0] for step in self.steps)

    @classmethod
    def from_words(cls, words: Iterable[str], facts: Iterable[Fact] = ()) -> Self:
        """Return an example with one step for each of `words`."""
        return cls(tuple((word,) for word in words), tuple(facts))

    @classmethod
    def from_story(cls, story: str, facts: Iterable[Fact] = ()) -> Self:
        """Return an example with one step per proposition, and the `facts` that have a head."""
        return cls(parse_story(story), tuple(fact for fact in facts if fact.head != ROOT_HEAD))


def _make_syntax_error(text: str, cause: str) -> InductaError:
    excerpt = text if len(text) < 80 else f"{text[:77]}..."
    return InductaError(
        f"cannot parse the meaning {excerpt!r}: {cause}",
        remedy="Write it as in agent=boy, action=eat or as in eat(agent=boy, theme=cake)",
    )


@lru_cache(_CACHE_SIZE)
def _parse_term(role: str | None, filler: str, delimiters: str) -> tuple[str, str, bool, int]:
    """Return the role and filler, whether a parenthesis opens after them, and how many close."""
    role = re.sub(r" ?\. ?", ".", role or "").strip()
    return role, filler.strip().removeprefix("*").strip(), delimiters == "(", delimiters.count(")")


@lru_cache(_CACHE_SIZE)
def parse_meaning(text: str) -> tuple[Fact, ...]:
    """Parse `text` into facts. The COGS definiteness marker, `*`, is ignored."""
    text = " ".join(_normalize_unicode(text).split())
    delimited = text if re.search(r"[(,;]", text) else re.sub(r" (?=[^\s=]+ ?=)", ",", text)
    facts, heads, position = [], [ROOT_HEAD], 0
    while position < len(delimited):
        term = _TERM.match(delimited, position)
        if term is None:
            raise _make_syntax_error(text, "a comma is missing")
        role, filler, is_head, closed_count = _parse_term(*term.groups())
        if not filler or (not role and (not is_head or len(heads) > 1)):
            raise _make_syntax_error(text, "a role or a filler is missing")
        facts.append(Fact(heads[-1], role or MAIN_ROLE, filler))
        if closed_count >= len(heads):
            raise _make_syntax_error(text, "a closing parenthesis is unmatched")
        if is_head:
            heads.append(filler)
        elif closed_count:
            del heads[-closed_count:]
        position = term.end()
    if len(heads) > 1:
        raise _make_syntax_error(text, "a parenthesis is not closed")
    return tuple(dict.fromkeys(facts))


def as_facts(meaning: MeaningLike) -> tuple[Fact, ...]:
    """Convert `meaning` to facts. In a mapping, roles with an empty filler are omitted."""
    if isinstance(meaning, str):
        return parse_meaning(meaning)
    if isinstance(meaning, Mapping):
        meaning = [(ROOT_HEAD, *item) for item in meaning.items() if item[1] not in ("", None)]
    triples = list(meaning) if isinstance(meaning, Iterable) else [meaning]
    if not all(isinstance(triple, tuple | list) and len(triple) == 3 for triple in triples):
        raise InductaError(
            "a meaning must be text, a mapping from roles to fillers, or (head, role, filler) "
            f"triples, got {meaning!r}"
        )
    return tuple(Fact(*(_normalize_unicode(str(part)) for part in triple)) for triple in triples)


def format_meaning(facts: Sequence[Fact]) -> str:
    """Return the notation for `facts`. A head's roles follow its first occurrence as a filler."""
    pending: dict[str, list[Fact]] = {ROOT_HEAD: []}
    for fact in facts:
        pending.setdefault(fact.head, []).append(fact)

    def format_term(head: str) -> str:
        roles = [f"{role}={format_term(filler)}" for _, role, filler in pending.pop(head, ())]
        return f"{head}({', '.join(roles)})" if roles else head

    terms = [
        ("" if role == MAIN_ROLE and filler in pending else f"{role}=") + format_term(filler)
        for _, role, filler in pending.pop(ROOT_HEAD)
    ]
    while pending:
        terms.append(format_term(next(iter(pending))))
    return "; ".join(terms)


@lru_cache(_CACHE_SIZE)
def _parse_proposition(proposition: str) -> Step:
    main, *facts = parse_meaning(proposition)
    if main.role != MAIN_ROLE or any(fact.head != main.filler for fact in facts):
        raise InductaError(
            f"expected one proposition, got {proposition.strip()!r}",
            remedy="Write a story as in order(agent=Ann, dish=soup); pay(agent=she)",
        )
    return (main.filler, *(f"{fact.role}={fact.filler}" for fact in facts))


def parse_story(story: str) -> tuple[Step, ...]:
    """Parse `story` into one step per proposition: its predicate, then its role=filler pairs."""
    return tuple(map(_parse_proposition, filter(str.strip, story.split(";"))))


def format_step(step: Step) -> str:
    """Return `step` as a word, or as a proposition in the notation."""
    return f"{step[0]}({', '.join(step[1:])})" if step[1:] else step[0]
