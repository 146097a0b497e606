"""The result that `inducta train ngram` and `inducta train hmm` report."""

from inducta.core.result import JsonObject
from inducta.data.corpora.corpus import Corpus
lazy from inducta.language_models.hmm import Hmm
lazy from inducta.language_models.ngram import NGram


class TrainingSummary:
    """A trained `model` and its perplexity on its training `corpus`."""

    def __init__(self, model: Hmm | NGram, corpus: Corpus) -> None:
        self.model, self.corpus, self.perplexity = model, corpus, model.perplexity(corpus)
        self.provenance, self.interrupted = model.provenance, model.interrupted

    def to_json(self) -> JsonObject:
        """Return the model's JSON, with the perplexity and the counts of dropped utterances."""
        dropped = dict(self.corpus.dropped)
        return self.model.to_json() | {"training_perplexity": self.perplexity, "dropped": dropped}

    def __str__(self) -> str:
        return f"{repr(self.model).strip('<>')}. Training perplexity: {self.perplexity:,.2f}."
