"""Model recovery: how often `compare` selects the family that generated a corpus."""

import time
from collections import Counter
from random import Random
from typing import Any

WORDS = "abcdefgh"


def _format_rules(lhs: str, options: list[str], rng: Random) -> str:
    weights = [rng.uniform(1, 4) for _ in options]
    rules = (f"{rhs} [{w / sum(weights)}]" for rhs, w in zip(options, weights, strict=True))
    return f"{lhs} -> {' | '.join(rules)}\n"


def sample_flat_grammar(rng: Random) -> str:
    """Return a grammar of five to ten unrelated sentences."""
    lengths = [rng.randint(3, 7) for _ in range(rng.randint(5, 10))]
    sentences = [" ".join(map(repr, rng.choices(WORDS, k=n))) for n in lengths]
    return _format_rules("S", sentences, rng)


def sample_one_state_grammar(rng: Random) -> str:
    """Return a grammar of any string. With probability 1/2, final words are not distinctive."""
    words = WORDS[: rng.randint(3, 8)]
    if rng.random() < 0.5:
        return "S -> W S [0.7] | W [0.3]\n" + _format_rules("W", list(map(repr, words)), rng)
    return _format_rules("S", [f"'{word}' {rest}" for word in words for rest in ("S", "")], rng)


def sample_regular_grammar(rng: Random) -> str:
    """Return a chain of three to five states with random extra arcs and one word per arc."""
    size, words = rng.randint(3, 5), iter(f"'w{index}'" for index in range(99))
    rules = ""
    for state in range(size):
        next_state = f"Q{state + 1}" if state + 1 < size else ""
        targets = [next_state, next_state, f"Q{rng.randrange(size)}"]
        rules += _format_rules(f"Q{state}", [f"{next(words)} {target}" for target in targets], rng)
    return "%start Q0\n" + rules


def sample_center_embedding_grammar(rng: Random) -> str:
    """Return a grammar in which one to three pairs of words nest around a center."""
    pairs = [f"'a{index}' S 'b{index}'" for index in range(rng.randint(1, 3))]
    return _format_rules("S", [*pairs, rng.choice(["'c'", "'a0' 'b0'"])], rng)


SOURCES = {
    "flat": sample_flat_grammar,
    "one-state": sample_one_state_grammar,
    "regular": sample_regular_grammar,
    "context-free": sample_center_embedding_grammar,
}


def main(*, runs: int = 20, sentences: int = 500, jobs: int | None = None, only: str = "") -> None:
    """Sample a grammar and a corpus for each of `runs`, and compare with `--count tokens`."""
    import inducta

    for family, sample_grammar in SOURCES.items():
        if only in ("", family):
            start, winners = time.perf_counter(), Counter[Any]()
            for run in range(runs):
                grammar = inducta.Grammar.from_text(sample_grammar(Random(run)))
                corpus = grammar.sample(sentences, seed=run)
                result = inducta.compare(corpus, count="tokens", seed=run, jobs=jobs)
                winners[result.winner if result.decided else f"{result.winner} (undecided)"] += 1
            seconds = (time.perf_counter() - start) / runs
            print(f"{family:13} source, {seconds:.1f} s per run: {dict(winners)}", flush=True)
