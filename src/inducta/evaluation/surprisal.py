"""`score`: the surprisal of each word, region or sentence, under one model or several."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

from inducta.core.errors import InductaError, check_choice
from inducta.core.option_types import ScoreContext, ScoreUnit, TokenType
from inducta.core.protocols import CorpusLike, DataFrame, OpenVocabulary
from inducta.core.provenance import Provenance, compute_sha256
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.aligned_lines import format_row_errors
from inducta.data.corpora.corpus import Corpus
from inducta.data.stimuli.layouts import Layout, Stimuli, read_stimuli
from inducta.evaluation.scoring.model_scores import ModelScores, ScoredSentence, score_model
from inducta.evaluation.scoring.table import iter_records
from inducta.evaluation.word_surprisal import ModelsLike, as_named_models
lazy from inducta.evaluation.scoring.reading_time_gain import ReadingTimeFit
lazy from inducta.evaluation.scoring.reading_times import fit_reading_times, read_reading_times

_JSON_TYPES = (str, int, float, type(None))


@dataclass(frozen=True, repr=False)
class Scores:
    """The result of `score`. Index it by name for one of `models`.

    `sentences`, `unknown`, `impossible` and `perplexity` are those of the first model.

    reading_times : each model's gain in predicting the reading times, if they were given.
    """

    models: tuple[ModelScores, ...]
    reading_times: ReadingTimeFit | None
    provenance: Provenance
    _stimuli: Stimuli = field(compare=False)
    _unit: ScoreUnit
    interrupted = False

    def __getitem__(self, name: str) -> ModelScores:
        check_choice("model", name, by_name := {model.name: model for model in self.models})
        return by_name[name]

    @property
    def corpus(self) -> Corpus:
        """The sentences that were read."""
        return self._stimuli.corpus

    @property
    def notices(self) -> Sequence[str]:
        """Warnings about how the input was read."""
        return self._stimuli.notices

    @property
    def sentences(self) -> tuple[ScoredSentence, ...]:
        """The words, frequency, log probability and surprisals of each sentence."""
        return self.models[0].sentences

    @property
    def unknown(self) -> Counter[str]:
        """The counts of the words outside the model's vocabulary."""
        return self.models[0].unknown

    @property
    def impossible(self) -> int:
        """The number of sentences with probability 0."""
        return self.models[0].impossible

    @property
    def perplexity(self) -> float:
        """The perplexity per word, counting sentence ends, excluding `impossible` sentences."""
        return self.models[0].perplexity

    @property
    def errors(self) -> dict[int, str]:
        """The reason for skipping each sentence that some model could not score, by index."""
        return dict(sorted(error for model in self.models for error in model.errors.items()))

    def rows(self) -> Iterator[JsonObject]:
        """Yield one record for each word, region or sentence, for building a data frame.

        Each has the cells of its input row. A blank or skipped row has one record, without scores.
        """
        return iter_records(self._stimuli, self.models, self._unit)

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        document = self.models[0].to_json() | {"dropped": dict(self.corpus.dropped)}
        if len(self.models) > 1:
            document["models"] = [{"name": model.name} | model.to_json() for model in self.models]
        if self._stimuli.running_text or self._unit != "word":
            document["rows"] = [  # a data frame may have other types, such as dates
                {
                    key: cell if isinstance(cell, _JSON_TYPES) else str(cell)
                    for key, cell in row.items()
                }
                for row in self.rows()
            ]
        if self.reading_times:
            document["reading_times"] = self.reading_times.to_json()
        return document | serialize_metadata(self)

    def format_errors(self) -> list[str]:
        """Return a message for each of the first few skipped sentences."""
        return format_row_errors(self.errors, "Sentence" if self._stimuli.running_text else "Row")

    def format_models(self) -> list[str]:
        """Return a line with each model's perplexity and unknown words."""
        is_named = len(self.models) > 1
        return [f"{model.name}: {model}" if is_named else str(model) for model in self.models]

    def __str__(self) -> str:
        gains = ["", str(self.reading_times)] if self.reading_times else []
        return "\n".join([*self.notices, *self.format_errors(), *self.format_models(), *gains])

    __repr__ = __str__


def score(
    model: ModelsLike,
    corpus: CorpusLike | DataFrame,
    *,
    column: str | None = None,
    by: ScoreUnit | None = None,
    regions: Sequence[str] = (),
    group: str | Sequence[str] = (),
    order: str | None = None,
    subject: str | None = None,
    in_context: bool = False,
    context: ScoreContext | None = None,
    reading_time: str | None = None,
    frequency: str | None = None,
    frequency_corpus: CorpusLike | None = None,
    spillover: int = 2,
    verbatim: bool = False,
    tokens: TokenType | None = None,
    encoding: str | None = None,
) -> Scores:
    """Compute the surprisals of `corpus` under `model`, or under a mapping from names to models.

    corpus : sentences, a path, or a data frame.
    column : in a table, the heading of the sentences, or of the words or regions of a text.
    by : the unit of `rows`. The default is `region` with `regions` or `in_context`, and otherwise
        `word`. Within a sentence, `|` separates regions.
    regions : the headings of the columns that hold each sentence's regions, in order.
    group : the headings of the columns that identify the text of a row.
    order : the heading of the positions in a text (default: a column such as `zone`, or row order).
    subject : the heading of the readers, if a word has a row for each.
    in_context : read the rows as consecutive words or regions. `group`, `order` and `subject` imply
        this.
    context : whether a word is conditioned on its `sentence` or on its whole `text` (default: the
        text for pretrained models, and the sentence for the others).
    reading_time : the heading of the reading times, whose held-out gain is then estimated.
    frequency : the heading of the word frequencies or log frequencies for the baseline.
    frequency_corpus : a corpus in which to count them. By default they are estimated from the
        stimuli and from each model's surprisals in random contexts.
    spillover : the number of preceding rows whose predictors also enter the regression.
    verbatim : take each word as one token, without adapting case, punctuation or clitics.
    tokens, encoding : as for `read_corpus`.
    """
    models = as_named_models(model)
    group, regions = (
        [names] if isinstance(names, str) else list(names) for names in (group, regions)
    )
    layout = Layout(column, regions, group, order, subject, in_context, tokens, encoding)
    by = by or ("region" if regions or layout.is_running_text else "word")
    check_choice("by", by, get_args(ScoreUnit))
    check_choice("context", context or "text", get_args(ScoreContext))
    if not layout.is_running_text and (reading_time or context == "text"):
        name = "reading_time" if reading_time else 'context "text"'
        remedy = "Pass --group, or --in-context for a single text"
        raise InductaError(f"{name} needs one word or region in each row", remedy=remedy)
    if reading_time is None and not (frequency is None and frequency_corpus is None):
        raise InductaError("frequency and frequency_corpus apply only with reading_time")

    stimuli, times = read_stimuli(corpus, layout, split_regions=by == "region"), None
    if reading_time and (text := stimuli.running_text):
        times = read_reading_times(text, reading_time, frequency, frequency_corpus, spillover)
    verbatim = verbatim or stimuli.corpus.tokens != "words"
    scores = []
    for name, scorer in models.items():
        default_context = "text" if isinstance(scorer.vocabulary, OpenVocabulary) else "sentence"
        whole_texts = (context or default_context) == "text"
        scores.append(score_model(name, scorer, stimuli, verbatim, whole_texts))
    fit = None if times is None else fit_reading_times(times, models, scores, verbatim)

    sha256 = stimuli.corpus.sha256
    options: dict[str, object] = {"tokens": stimuli.corpus.tokens, "by": by, "verbatim": verbatim}
    if layout.is_running_text:
        options |= {"group": group, "order": order, "subject": subject, "context": context}
    if times is not None:
        options |= {"reading_time": reading_time, "frequency": frequency, "spillover": spillover}
        arrays = times.times, times.spans, times.subjects, *times.controls
        sha256 = compute_sha256(sha256.encode() + b"".join(array.tobytes() for array in arrays))
    return Scores(tuple(scores), fit, Provenance(sha256, options), stimuli, by)
