"""The results of parsing every sentence of a corpus, as `inducta parse` reports them."""

import math
from functools import partial

from inducta.core.errors import InductaError
from inducta.core.option_types import IncrementalMethod
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject, serialize_metadata
from inducta.data.aligned_lines import add_row_errors, as_aligned_lines
from inducta.data.corpora.corpus import Corpus, Sentence
from inducta.grammar.grammar import Grammar
lazy from inducta.grammar.incremental_parser import parse_incrementally


class CorpusParse:
    """The most probable tree of each sentence of `corpus`. `name` identifies `grammar`.

    count_parses : also count each sentence's parses.
    best, sample : also list this many most probable, or sampled, trees of each sentence.
    brackets : also give the posterior probability of each bracket of the most probable tree.
    """

    interrupted = False

    def __init__(
        self,
        grammar: Grammar,
        name: str,
        corpus: Corpus,
        count_parses: bool,
        best: int | None,
        sample: int | None,
        seed: int,
        brackets: bool = False,
    ) -> None:
        self.grammar, self.corpus = grammar, corpus
        self.provenance = Provenance(
            corpus.sha256, {"grammar": name, "tokens": corpus.tokens}, seed
        )

        def parse_batch(sentences: list[Sentence]) -> list[JsonObject]:
            rows: list[JsonObject]
            if brackets:
                rows = [
                    bracketing.to_json() | {"bracketed": str(bracketing)}
                    if bracketing
                    else {"tree": None}
                    for bracketing in grammar.compute_bracketings(sentences)
                ]
            else:
                rows = [{"tree": tree and str(tree)} for tree in grammar.parses(sentences)]
            if count_parses:
                for row, count in zip(rows, grammar.parse_counts(sentences), strict=True):
                    row["parses"] = "infinite" if count == math.inf else count
            if best is not None:
                for row, sentence in zip(rows, sentences, strict=True):
                    ranked = grammar.best_parses(sentence, best)
                    row["best"] = [{"tree": str(tree), "log_prob": value} for tree, value in ranked]
            return rows

        results, self.lines = as_aligned_lines(corpus).map_rows(parse_batch)
        empty: JsonObject = {"tree": None} | ({"parses": None} if count_parses else {})
        empty |= {key: [] for key, n in [("best", best), ("samples", sample)] if n is not None}
        empty |= {"brackets": [], "bracketed": None} if brackets else {}
        self.rows: list[JsonObject] = []
        self.unparsed: list[Sentence] = []
        errors: dict[int, str] = {}
        for index, (line, result) in enumerate(zip(corpus.utterances, results, strict=True)):
            row = {"sentence": " ".join(line.symbols), "count": line.frequency} | empty
            self.rows.append(row := row | (result or {}))
            if result and not result["tree"]:
                self.unparsed.append(line.symbols)
            elif result and sample is not None:
                try:
                    row_seed = seed * len(corpus) + index
                    trees = grammar.sample_parses(line.symbols, sample, seed=row_seed)
                    row["samples"] = list(map(str, trees))
                except InductaError as error:
                    errors[index] = error.cause
        self.lines = self.lines.mark_rows(errors)

    @property
    def unknown_words(self) -> list[str]:
        """The distinct words of the unparsed sentences that are not terminals of the grammar."""
        words = dict.fromkeys(word for sentence in self.unparsed for word in sentence)
        return [word for word in words if word not in self.grammar.vocabulary]

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values, with each sentence's log probability."""
        log_probs, lines = self.lines.map_rows(self.grammar.log_probs)
        rows = (row | {"log_prob": p} for row, p in zip(self.rows, log_probs, strict=True))
        return {
            "sentences": add_row_errors(rows, lines.errors),
            "unparsed": len(self.unparsed),
            "dropped": dict(self.corpus.dropped),
        } | serialize_metadata(self)

    def __str__(self) -> str:
        return "".join(map(_format_row, self.rows))


def _format_row(row: JsonObject) -> str:
    """Return one line for the tree of `row`, or a paragraph if it lists several trees."""
    prefix = f"{row['parses']}\t" if row.get("parses") is not None else ""
    if "best" in row:
        lines = [f"{prefix}{parse['log_prob']:.4f}\t{parse['tree']}" for parse in row["best"]]
    elif "samples" in row:
        lines = [prefix + tree for tree in row["samples"]]
    else:
        return f"{prefix}{row.get('bracketed', row['tree']) or ''}\n"
    return "\n".join([*lines, "\n"])


class IncrementalCorpusParse:
    """`parse_incrementally` of each sentence of `corpus`, showing `best` analyses per word."""

    interrupted = False

    def __init__(
        self,
        grammar: Grammar,
        name: str,
        corpus: Corpus,
        method: IncrementalMethod,
        width: int,
        best: int,
        seed: int,
    ) -> None:
        options = {"grammar": name, "method": method, "width": width}
        self.max_analyses, self.provenance = best, Provenance(corpus.sha256, options, seed)
        parse = partial(parse_incrementally, grammar, method=method, width=width, seed=seed)
        self.parses, self.lines = as_aligned_lines(corpus).map_rows(partial(map, parse))

    def to_json(self) -> JsonObject:
        """Return the result as JSON-serializable values."""
        empty: JsonObject = {"tree": None, "words": []}
        documents = (parse.to_json(self.max_analyses) if parse else empty for parse in self.parses)
        rows = ({key: document[key] for key in empty} for document in documents)
        return {"sentences": add_row_errors(rows, self.lines.errors)} | serialize_metadata(self)

    def __str__(self) -> str:
        texts = (parse.to_text(self.max_analyses) if parse else "" for parse in self.parses)
        return "\n".join(f"{text}\n" for text in texts)
