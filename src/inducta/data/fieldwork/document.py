"""The interface of a file with tiers, and the roles that the names of tiers imply."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import count
from typing import ClassVar, NamedTuple

from inducta.core.errors import InductaError
from inducta.data.fieldwork.interlinear import Analysis, Morpheme
from inducta.data.input_files import DecodedFile
from inducta.storage.text_decoding import select_encoding

type Analyzer = Callable[[str], Analysis]
"""Returns the analysis of a word."""


class Role(StrEnum):
    """What a tier holds. The value begins the name of the tier that Inducta adds for it."""

    OTHER = "other"
    GLOSS = "gl"
    UNDERLYING = "uf"
    MORPH = "mb"
    WORD = "wd"
    TEXT = "tx"


_ROLE_NAMES = {
    Role.OTHER: "ref id segnum ft fte fe fn f l free translation translations note notes nt comment"
    " comments pos ps msa type hn title algn ph phone phones phoneme phonemes mau gesture",
    Role.GLOSS: "gl ge g gls gloss glosses",
    Role.UNDERLYING: "uf u cf underlying",
    Role.MORPH: "mb m mr mph morph morphs morpheme morphemes",
    Role.WORD: "wd w word words wrd mot mots tok token tokens",
    Role.TEXT: "tx t text transcription transcript trs utterance utterances utt sentence sentences"
    " phrase phrases orthography orth ort po txt",
}
_ADDED_SUFFIX = "_inducta"
_MAX_LISTED_TIERS = 20


def classify_tier(name: str) -> tuple[Role | None, int]:
    """Return the role that `name` implies, and a rank that is lower for a plainer name."""
    base = name.partition("@")[0].rpartition(" - ")[2]
    parts = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", base).lower())
    if len(parts) > 1:  # a single letter beside other parts names a speaker, as in A_word-txt
        parts = [part for part in parts if len(part) > 1]
    for role, names in _ROLE_NAMES.items():
        if not set(parts).isdisjoint(names.split()):
            return role, 2 if is_added_tier(name) else int(len(parts) > 1)
    return None, 0


def is_added_tier(name: str) -> bool:
    """Return whether Inducta added the tier `name`."""
    return _ADDED_SUFFIX in name


def select_by_role(names: Iterable[str], role: Role) -> list[str]:
    """Return those of `names` that imply `role` most plainly."""
    ranks = {name: rank for name in names for r, rank in [classify_tier(name)] if r == role}
    return [name for name, rank in ranks.items() if rank == min(ranks.values())]


def make_tier_name(role: Role, existing: Collection[str], speaker: str = "") -> str:
    """Return a name that is not in `existing` for an added tier of `role`."""
    suffix = f"@{speaker}" if speaker else ""
    names = (f"{role}{_ADDED_SUFFIX}{number if number > 1 else ''}{suffix}" for number in count(1))
    return next(name for name in names if name not in existing)


def list_added_fields(analyses: Iterable[Analysis]) -> dict[Role, Callable[[Morpheme], str]]:
    """Return the tiers that `analyses` fill, each with the function that gives its text."""
    morphemes = [morpheme for analysis in analyses for morpheme in analysis]
    fields: dict[Role, Callable[[Morpheme], str]] = {Role.MORPH: lambda morpheme: morpheme.form}
    if any(morpheme.underlying not in ("", morpheme.form) for morpheme in morphemes):
        fields[Role.UNDERLYING] = lambda m: (m.underlying or m.form).replace(" ", "+")
    if any(morpheme.gloss for morpheme in morphemes):
        fields[Role.GLOSS] = lambda morpheme: morpheme.gloss.replace(" ", ".") or "***"
    return fields


class Passage(NamedTuple):
    """An utterance, or the headword of an entry.

    is_tokenized : whether `words` are from a word tier, instead of the transcription.
    """

    words: tuple[str, ...]
    speaker: str = ""
    is_tokenized: bool = False


class TierOptions(NamedTuple):
    """The tiers of the text and of its morphemes, if not the defaults, and the file's encoding."""

    tier: str | None = None
    analysis_tier: str | None = None
    encoding: str | None = None


class Document(ABC):
    """A file with tiers. The methods that add a tier return the bytes of a copy of the file."""

    extensions: ClassVar[tuple[str, ...]]
    passages: list[Passage]
    is_lexicon = False

    def __init__(self, file: DecodedFile, options: TierOptions) -> None:
        self.file, self.options = file, options
        self.notices: list[str] = []
        self.copy_notices: list[str] = []
        """How a copy differs from the file, apart from the added tiers."""

    @staticmethod
    @abstractmethod
    def is_match(text: str) -> bool:
        """Return whether `text` begins as a file of this format does."""

    @abstractmethod
    def iter_analyses(self) -> Iterator[tuple[str, Analysis]]:
        """Yield each occurrence of an analyzed word, with its analysis."""

    def iter_lexicon(self) -> Iterator[Morpheme]:
        """Yield the stems and affixes that a lexicon lists."""
        return iter(())

    @abstractmethod
    def add_words(self, utterances: Sequence[Sequence[str]]) -> bytes:
        """Add a tier with `utterances`, which are the words of each of `passages`."""

    @abstractmethod
    def add_morphs(self, analyze: Analyzer) -> bytes:
        """Add tiers with the morphs of each word, and any underlying forms and glosses."""

    def make_tier_error(self, cause: str, names: Iterable[str]) -> InductaError:
        """Return an error whose remedy lists the tiers `names`."""
        listed = ", ".join(list(dict.fromkeys(names))[:_MAX_LISTED_TIERS])
        remedy = f"Select one with --tier: {listed}" if listed else None
        return InductaError(cause, file=self.file.name, remedy=remedy)

    def format_passages(self, analyze: Analyzer, separator: str) -> Iterator[str]:
        """Yield each passage with `separator` between the morphs of its words."""
        for words, *_ in self.passages:
            yield " ".join(separator.join(m.form for m in analyze(word)) for word in words)

    def read_verbatim(self) -> str:
        """Return the text of the file, with its own Unicode normalization, and LF or CRLF."""
        text = self.file.data.decode(select_encoding(self.file.data, self.options.encoding))
        return text if "\n" in text else text.replace("\r", "\n")

    def insert_lines(self, text: str, insertions: Mapping[int, Sequence[str]]) -> bytes:
        """Return verbatim `text` with lines inserted at offsets, encoded as the file is."""
        line_end, parts, start = "\r\n" if "\r\n" in text else "\n", [], 0
        for offset, lines in sorted(insertions.items()):
            parts += [text[start:offset], line_end * (text[offset - 1] != "\n")]
            parts += [line + line_end for line in lines]
            start = offset
        encoding = select_encoding(self.file.data, self.options.encoding)
        return "".join([*parts, text[start:]]).encode(encoding, "replace")

    def note_unreviewed(self, tier: str) -> None:
        """Add a notice that the analyses come from `tier`, which holds predictions."""
        self.notices.append(f"{self.file.name}: all of {tier}, which was predicted, is trusted.")
