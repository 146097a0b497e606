"""Summary statistics of a corpus, including the input that was excluded from it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from inducta.core.formatting import format_table
from inducta.core.result import JsonObject
from inducta.core.version import __version__
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.data.corpora.speaker_filter import format_age
from inducta.data.word_classes.inventory import ClassInventory

_MAX_SENTENCES = 10
_MAX_ROWS = 15


@dataclass(frozen=True)
class FrequentSentence:
    """A sentence type. For tags or categories, `example` is its most frequent wording."""

    sentence: str
    count: int
    example: str | None


@dataclass(frozen=True)
class CorpusSummary:
    """The statistics of a corpus. The field names are the documented JSON keys."""

    name: str
    format: str | None
    tokens: str
    utterances: int
    kept: int
    types: int
    symbols: int
    vocabulary: int
    dropped: Mapping[str, int]
    removed: Mapping[str, int]
    speakers: Mapping[str, int]
    other_speakers: Mapping[str, int]
    ages: tuple[float, float] | None
    commonest: list[FrequentSentence]
    note: str
    input_sha256: str
    version: str = __version__
    classes: ClassInventory | None = None

    def to_json(self) -> JsonObject:
        """Return the fields as JSON-serializable values."""
        fields = asdict(replace(self, classes=None))
        del fields["classes"]
        return fields | (self.classes.to_json() if self.classes else {})

    def __str__(self) -> str:
        ages = ", ages {} to {}".format(*map(format_age, self.ages)) if self.ages else ""
        heading = f"{self.name} ({self.format or 'sentences'}, read as {self.tokens}{ages})"
        sizes = {
            "Kept": self.kept,
            "Sentence types": self.types,
            "Symbols": self.symbols,
            "Distinct symbols": self.vocabulary,
        }
        rows = [[row.sentence, row.example or "", f"{row.count:,}"] for row in self.commonest]
        example_heading = "Example" if any(row.example for row in self.commonest) else ""
        sections = [
            "\n".join(filter(None, [heading, self.note])),
            _format_counts("Utterances", sizes, self.utterances),
            _format_counts("Utterances dropped", self.dropped),
            _format_counts("Tokens removed from kept utterances", self.removed),
            _format_counts("Selected speakers", self.speakers),
            _format_counts("Other speakers, not counted above", self.other_speakers),
            format_table(["Most frequent", example_heading, "Count"], rows, text_columns=2),
            str(self.classes or ""),
        ]
        return "\n\n".join(filter(None, sections))


def summarize_corpus(corpus: Corpus) -> CorpusSummary:
    """Compute the summary statistics of `corpus`."""
    ages = [utterance.age for utterance in corpus.utterances if utterance.age is not None]
    frequent = corpus.types.most_common(_MAX_SENTENCES)
    wordings: dict[Sentence, Counter[str]] = {sentence: Counter() for sentence, _ in frequent}
    for utterance in corpus.utterances:
        if utterance.words and utterance.symbols in wordings:
            wordings[utterance.symbols][utterance.text or " ".join(utterance.words)] += 1
    examples = {key: counts.most_common(1)[0][0] for key, counts in wordings.items() if counts}
    return CorpusSummary(
        name=corpus.name,
        format=corpus.format,
        tokens=corpus.tokens,
        utterances=corpus.kept + sum(corpus.dropped.values()),
        kept=corpus.kept,
        types=len(corpus.types),
        symbols=sum(len(sentence) * count for sentence, count in corpus.types.items()),
        vocabulary=len({symbol for sentence in corpus.types for symbol in sentence}),
        dropped=corpus.dropped,
        removed=corpus.removed,
        speakers=corpus.speakers,
        other_speakers=corpus.other_speakers,
        ages=(min(ages), max(ages)) if ages else None,
        commonest=[FrequentSentence(" ".join(key), n, examples.get(key)) for key, n in frequent],
        note=corpus.note,
        input_sha256=corpus.sha256,
        classes=corpus.classes,
    )


def _format_counts(title: str, counts: Mapping[str, int], total: int | None = None) -> str:
    if not counts:
        return ""
    rows = [[f"  {name}", f"{count:,}"] for name, count in counts.items()]
    if overflow := list(counts.values())[_MAX_ROWS:]:
        rows[_MAX_ROWS:] = [[f"  {len(overflow)} more", f"{sum(overflow):,}"]]
    return format_table([title, f"{sum(counts.values()) if total is None else total:,}"], rows)
