"""Praat TextGrids, in the long or the short text format.

Both are the same sequence of numbers and quoted strings, among which all else is a comment. They
are parsed here because rustling 0.9 garbles non-ASCII text in the short format.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from inducta.core.errors import InductaError
from inducta.data.fieldwork.document import (
    Analyzer,
    Role,
    TierOptions,
    list_added_fields,
    make_tier_name,
)
from inducta.data.fieldwork.timed_tiers import Annotation, Tier, TimedDocument, split_annotation
from inducta.data.input_files import DecodedFile

_HEADER = re.compile(r'\s*File type = "ooTextFile[^"]*"\s+(?:Object class = )?"TextGrid"')
_TOKEN = re.compile(r'"(?:[^"]|"")*"|!.*|(?<![^\s=])-?[\d.]+(?:[eE][-+]?\d+)?(?!\S)')
_TIER_COUNT = re.compile(r"(<exists>\s+(?:size\s*=\s*)?)(\d+)")


class TextGridDocument(TimedDocument):
    """A TextGrid. An added interval has the times of the utterance or word that it analyzes."""

    extensions = (".textgrid",)

    def __init__(self, file: DecodedFile, options: TierOptions) -> None:
        super().__init__(file, options)
        tokens = (token for token in _TOKEN.findall(file.text) if not token.startswith("!"))
        try:
            _, _, start, end = islice(tokens, 4)
            self.time_range = float(start), float(end)
            tiers = [_parse_tier(tokens) for _ in range(int(next(tokens, "0")))]
        except ValueError as error:
            cause = "invalid TextGrid: a number or a quoted text is missing"
            raise InductaError(cause, file=file.name, remedy="Save it again in Praat") from error
        self.set_tiers(tiers)

    @staticmethod
    def is_match(text: str) -> bool:
        """Return whether `text` has the header of a TextGrid."""
        return bool(_HEADER.match(text))

    def add_words(self, utterances: Sequence[Sequence[str]]) -> bytes:
        """Add a tier for each speaker, with the spaced words of each utterance."""
        added: dict[tuple[Role, Tier | None], list[Annotation]] = {}
        for (tier, annotation, word_tier, _), words in zip(
            self.utterances, utterances, strict=True
        ):
            interval = annotation._replace(value=" ".join(words))
            added.setdefault((Role.WORD, tier or word_tier), []).append(interval)
        return self._append_tiers(added)

    def add_morphs(self, analyze: Analyzer) -> bytes:
        """Add tiers for each speaker, with the hyphenated analysis of each word."""
        fields = list_added_fields(analyze(word) for p in self.passages for word in p.words)
        added: dict[tuple[Role, Tier | None], list[Annotation]] = {}
        for tier, annotation, word_tier, words in self.utterances:
            for interval in filter(split_annotation, words or [annotation]):
                analyses = list(map(analyze, split_annotation(interval)))
                for role, get_value in fields.items():
                    value = " ".join("-".join(map(get_value, analysis)) for analysis in analyses)
                    key = role, word_tier if words else tier
                    added.setdefault(key, []).append(interval._replace(value=value))
        return self._append_tiers(added)

    def _append_tiers(self, added: Mapping[tuple[Role, Tier | None], list[Annotation]]) -> bytes:
        text = _TIER_COUNT.sub(lambda m: f"{m[1]}{int(m[2]) + len(added)}", self.read_verbatim(), 1)
        names, is_long = list(self.all_names), "tiers?" in text.partition("<exists>")[0]
        start, end = self.time_range
        lines: list[str] = []
        for (role, source), annotations in added.items():
            names.append(make_tier_name(role, names, source.speaker if source else ""))
            intervals = list(_fill_gaps(annotations, start, end))
            lines += [f"    item [{len(names)}]:"] * is_long
            header = {"class": "IntervalTier", "name": names[-1], "xmin": start, "xmax": end}
            lines += _format_fields(header | {"intervals: size": len(intervals)}, 8, is_long)
            for number, (xmin, xmax, value, _) in enumerate(intervals, 1):
                lines += [f"        intervals [{number}]:"] * is_long
                lines += _format_fields({"xmin": xmin, "xmax": xmax, "text": value}, 12, is_long)
        return self.insert_lines(text, {len(text): lines})


def _unquote(token: str) -> str:
    if not token.startswith('"'):
        raise ValueError(token)
    return token[1:-1].replace('""', '"').strip()


def _parse_tier(tokens: Iterator[str]) -> Tier:
    """Consume the tokens of one tier. A tier of points has no annotations."""
    tier_class, quoted_name, _, _, size = islice(tokens, 5)
    name, annotations = _unquote(quoted_name), []
    for _ in range(int(size)):
        if _unquote(tier_class) == "IntervalTier":
            start, end, text = islice(tokens, 3)
            annotations.append(Annotation(float(start), float(end), _unquote(text)))
        else:
            _, _ = islice(tokens, 2)
    return Tier(name, name, name.partition("@")[2] or name.rpartition(" - ")[0], annotations)


def _fill_gaps(annotations: Iterable[Annotation], start: float, end: float) -> Iterable[Annotation]:
    """Yield `annotations`, and the empty intervals that cover the rest from `start` to `end`."""
    for annotation in annotations:
        if annotation.start > start:
            yield Annotation(start, annotation.start, "")
        yield annotation
        start = annotation.end
    if start < end:
        yield Annotation(start, end, "")


def _format_fields(fields: Mapping[str, object], indent: int, is_long: bool) -> Iterable[str]:
    for name, value in fields.items():
        text = '"' + value.replace('"', '""') + '"' if isinstance(value, str) else str(value)
        yield f"{' ' * indent}{name} = {text}" if is_long else text
