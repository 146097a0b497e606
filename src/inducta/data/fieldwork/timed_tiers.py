"""Texts whose annotations are linked by time, as in ELAN and Praat."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from inducta.data.fieldwork.document import (
    Document,
    Passage,
    Role,
    classify_tier,
    is_added_tier,
    select_by_role,
)
from inducta.data.fieldwork.interlinear import Analysis, pair_lines, parse_morphemes, split_words

_SILENCES = ("sil", "sp", "spn")
"""The labels that forced aligners give to pauses."""
_MIN_PAUSE_SECONDS = 0.25
"""Without a tier of utterances, a pause of this length ends one."""


class Annotation(NamedTuple):
    """A `value` from `start` to `end`, in seconds."""

    start: float
    end: float
    value: str
    id: str = ""


@dataclass(frozen=True, eq=False)
class Tier:
    """`annotations` in order of time. `root` names the top of the tier's hierarchy."""

    name: str
    root: str
    speaker: str
    annotations: list[Annotation]
    type_name: str = ""
    is_subdivision: bool = False
    parent: str | None = None


class Utterance(NamedTuple):
    """An `annotation` of `tier`, and the annotations of `word_tier` within it."""

    tier: Tier | None
    annotation: Annotation
    word_tier: Tier | None
    words: Sequence[Annotation]


def group_annotations(parents: Sequence[Annotation], tier: Tier | None) -> list[list[Annotation]]:
    """Return the annotations of `tier` whose midpoints are within each of `parents`."""
    groups: list[list[Annotation]] = [[] for _ in parents]
    starts = [parent.start for parent in parents]
    for annotation in tier.annotations if tier else ():
        midpoint = (annotation.start + annotation.end) / 2
        if (index := bisect_right(starts, midpoint) - 1) >= 0 and midpoint <= parents[index].end:
            groups[index].append(annotation)
    return groups


def split_annotation(annotation: Annotation) -> tuple[str, ...]:
    """Return the words of `annotation`, which are none if it marks a pause."""
    return () if annotation.value in _SILENCES else split_words(annotation.value)


def _join_values(annotations: Iterable[Annotation]) -> str:
    return " ".join(annotation.value for annotation in annotations)


def _find_partner(tier: Tier, candidates: Sequence[Tier]) -> Tier | None:
    """Return the one of `candidates` that annotates the same speech as `tier`, if there is one."""
    related = [
        other for other in candidates if tier.name == other.parent or other.name == tier.parent
    ]
    related = related or [other for other in candidates if other.root == tier.root]
    related = related or [other for other in candidates if other.speaker == tier.speaker]
    return next((other for other in related if other is not tier), None)


class TimedDocument(Document):
    """A document of `tiers`, which a subclass passes to `set_tiers`."""

    def set_tiers(self, tiers: Sequence[Tier]) -> None:
        """Select the tiers of the text, and find its utterances."""
        self.tiers = [tier for tier in tiers if any(map(split_annotation, tier.annotations))]
        self.all_names = [tier.name for tier in tiers]
        self.utterances = sorted(self._iter_utterances(), key=lambda u: u.annotation.start)
        self.passages = []
        for tier, annotation, word_tier, words in self.utterances:
            tokens = tuple(word for a in words or [annotation] for word in split_annotation(a))
            speaker = next(filter(None, (tier, word_tier))).speaker
            self.passages.append(Passage(tokens, speaker, bool(words)))

    def _select_role(self, role: Role) -> list[Tier]:
        """Return the tiers of `role`, by their names or else by those of their types."""
        if names := select_by_role((tier.name for tier in self.tiers), role):
            return [tier for tier in self.tiers if tier.name in names]
        unnamed = [tier for tier in self.tiers if classify_tier(tier.name)[0] is None]
        return [tier for tier in unnamed if classify_tier(tier.type_name)[0] == role]

    def _select_named(self, names: str) -> list[Tier]:
        """Return the tiers with one of the comma-separated `names`, with or without `@speaker`."""
        selected = []
        for name in [names] if names in self.all_names else map(str.strip, names.split(",")):
            matches = [
                tier
                for tier in self.tiers
                if name.lower() in (tier.name.lower(), tier.name.lower().partition("@")[0])
            ] or [tier for tier in self.tiers if tier.name.endswith(f" - {name}")]
            if not matches and name not in self.all_names:
                cause = f"there is no tier {name!r} with text"
                raise self.make_tier_error(cause, (tier.name for tier in self.tiers))
            selected += matches
        return list(dict.fromkeys(selected))

    def _select_text_tiers(self) -> tuple[list[Tier], list[Tier]]:
        """Return the tiers of whole utterances, and those of their words."""
        if self.options.tier is not None:
            named = self._select_named(self.options.tier)
            roles = Role.WORD, Role.MORPH
            words = [t for t in named if t.is_subdivision or classify_tier(t.name)[0] in roles]
            return [tier for tier in named if tier not in words], words
        texts = self._select_role(Role.TEXT)
        words = [tier for tier in self._select_role(Role.WORD) if not is_added_tier(tier.name)]
        if not (texts or words):
            texts = [t for t in self.tiers if t.root == t.name and not classify_tier(t.name)[0]]
            if self.tiers and not 0 < len(texts) == len({tier.speaker for tier in texts}):
                cause = "no tier is clearly the transcription"
                raise self.make_tier_error(cause, (tier.name for tier in self.tiers))
        return texts, words

    def _iter_utterances(self) -> Iterator[Utterance]:
        texts, word_tiers = self._select_text_tiers()
        pairs: list[tuple[Tier | None, Tier | None]] = []
        for word_tier in word_tiers:
            roots = [tier for tier in self.tiers if tier.name == word_tier.root != word_tier.name]
            partner = _find_partner(word_tier, self._select_role(Role.TEXT))
            pairs.append((partner or next(iter(roots), None), word_tier))
        pairs += [(tier, None) for tier in texts if all(tier is not text for text, _ in pairs)]
        for tier, subdivision in pairs:
            annotations = tier.annotations if tier else []
            groups = group_annotations(annotations, subdivision)
            for annotation, words in zip(annotations, groups, strict=True):
                uses_text = tier in texts and not words
                if any(map(split_annotation, [annotation] if uses_text else words)):
                    yield Utterance(tier, annotation, subdivision, words)
            if subdivision:
                grouped = {word for words in groups for word in words}
                yield from _split_at_pauses(subdivision, grouped)

    def iter_analyses(self) -> Iterator[tuple[str, Analysis]]:
        """Yield each word that has annotations on a tier of morphemes."""
        name = self.options.analysis_tier
        morph_tiers = self._select_named(name) if name else self._select_role(Role.MORPH)
        texts, word_tiers = self._select_text_tiers()
        word_tiers = [tier for tier in word_tiers if tier not in morph_tiers]
        for tier in morph_tiers:
            is_added = is_added_tier(tier.name)
            if is_added and not name:
                self.note_unreviewed(tier.name)
            glossing = [t for t in self.tiers if classify_tier(t.name)[0] == Role.GLOSS]
            glossing = [t for t in glossing if is_added_tier(t.name) == is_added]
            glossing.sort(key=lambda other: abs(len(other.annotations) - len(tier.annotations)))
            gloss_groups = group_annotations(tier.annotations, _find_partner(tier, glossing))
            glosses = dict(zip(tier.annotations, map(_join_values, gloss_groups), strict=True))
            added = [t for t in self.tiers if t.name == tier.parent and is_added]
            parents = _find_partner(tier, [*added, *word_tiers, *self._select_role(Role.WORD)])
            parents = parents or _find_partner(tier, texts)
            annotations = parents.annotations if parents else []
            for parent, morphs in zip(
                annotations, group_annotations(annotations, tier), strict=True
            ):
                yield from _pair_annotations(parent, morphs, [glosses[m] for m in morphs])


def _pair_annotations(
    parent: Annotation, morphs: Sequence[Annotation], glosses: Sequence[str]
) -> list[tuple[str, Analysis]]:
    """Return the analyses of the words of `parent`, which is a word or a whole utterance."""
    if len(words := split_annotation(parent)) > 1:
        return pair_lines(parent.value, _join_values(morphs), " ".join(glosses)) or []
    tokens = _join_values(morphs).split()
    if len(tokens) != len(morphs):
        glosses = " ".join(glosses).split()
    analysis = parse_morphemes(tokens, glosses)
    return [(words[0], analysis)] if words and analysis else []


def _split_at_pauses(tier: Tier, excluded: set[Annotation]) -> Iterator[Utterance]:
    """Yield the words of `tier` that are not in `excluded`, as runs without a pause."""
    words = [word for word in tier.annotations if word not in excluded and split_annotation(word)]
    run_ids, run_id = {}, 0
    for index, word in enumerate(words):
        run_id += index > 0 and word.start - words[index - 1].end >= _MIN_PAUSE_SECONDS
        run_ids[word] = run_id
    for _, group in groupby(words, run_ids.__getitem__):
        run = list(group)
        yield Utterance(None, Annotation(run[0].start, run[-1].end, ""), tier, run)
