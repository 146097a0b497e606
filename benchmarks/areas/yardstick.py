"""Training language models on the Adam corpus, and evaluating them on Zorro."""

import time
from collections.abc import Callable
from pathlib import Path

import inducta
from areas import DATA_DIRECTORY


def _time_call[Value](function: Callable[[], Value]) -> tuple[Value, float]:
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def main(*saved: Path, data: Path = DATA_DIRECTORY) -> None:
    """Time the built-in learners, and then any `saved` models or grammars trained on Adam."""
    adam, directory = data / "childes" / "brown-adam-ud.zip", data / "evaluation"
    words, tags = (inducta.read_corpus(adam, tokens=tokens) for tokens in ("words", "categories"))
    factories = {
        "trigram": lambda: inducta.train_ngram(words),
        "hmm": lambda: inducta.train_hmm(words),
        "trigram of categories": lambda: inducta.train_ngram(tags),
    } | {path.name: (lambda path=path: inducta.load(path)) for path in saved}
    for name, make_model in factories.items():
        model, train_seconds = _time_call(make_model)
        result, judge_seconds = _time_call(
            lambda m=model: inducta.judge(m, directory / "zorro", lexicon=tags)
        )
        training_corpus = (
            tags if "det" in model.vocabulary and "prep" in model.vocabulary else words
        )
        _, score_seconds = _time_call(
            lambda m=model, corpus=training_corpus: inducta.score(m, corpus)
        )
        overall = result.models[0].overall
        print(
            f"{name:22} built in {train_seconds:5.1f} s; Adam's surprisals in"
            f" {score_seconds:5.1f} s; Zorro in {judge_seconds:5.1f} s:"
            f" accuracy {overall.accuracy:.1%}, {overall.ties:,} ties",
            flush=True,
        )

    reali = directory / "reali-christiansen"
    bigram = inducta.train_ngram(
        reali / "bernstein-ratner.txt.gz", order=2, smoothing="interpolated"
    )
    for name, items in {
        "Reali pairs": inducta.read_items(
            reali / "grammatical.txt", bad=reali / "ungrammatical.txt"
        ),
        "six-way": inducta.read_items(
            directory / "yedetore" / "six-way.txt.gz", choices=6, answer=5
        ),
    }.items():
        print(f"interpolated bigram, {name}: {inducta.judge(bigram, items).models[0].accuracy:.1%}")
