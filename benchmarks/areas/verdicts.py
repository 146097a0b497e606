"""Error rates of `compare`: false context-free verdicts, and power on centre embedding."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Literal

import inducta
from areas import DATA_DIRECTORY
from areas.recovery import sample_center_embedding_grammar

type Sentences = Sequence[tuple[str, ...]]
NULL_KINDS = ("bigram", "trigram", "hmm", "automaton")
NULL_SIZES, POWER_SIZES = (500, 1_500, 4_000, 10_000, 20_000), (300, 1_000, 3_000, 8_000, 20_000)
_SONG_PHRASE_LENGTH = 12


def read_real_corpora(data: Path) -> dict[str, Sentences]:
    """Return Adam's input under two tag sets, and finch song cut into phrases at random."""
    corpora = {
        name: list(
            inducta.read_corpus(data / f"childes/brown-adam-{name}.zip", tokens="categories")
        )
        for name in ("ud", "mor")
    }
    rng, phrases = Random(0), [()]
    for song in (data / "sequences/finch.txt").read_text().split():
        for syllable in song[1:-1]:
            phrases[-1] += (syllable,)
            if rng.random() * _SONG_PHRASE_LENGTH < 1:
                phrases.append(())
    return corpora | {"song": list(filter(None, phrases))}


def sample_fitted_automaton(corpus: Sentences, size: int, kind: str, rng: Random) -> Sentences:
    """Fit a deterministic automaton to `corpus` by counting, and sample `size` sentences.

    Its state is the last word, the last two words, or that of a random transition table.
    """
    state_count, table = rng.randint(8, 30), {}

    def get_successor(state: tuple, word: str) -> tuple:
        if kind == "automaton":
            return table.setdefault((state, word), (rng.randrange(state_count),))
        return (*state, word)[-1 - (kind == "trigram") :]

    continuations = defaultdict(list)
    for sentence in corpus:
        state: tuple = ()
        for word in sentence:
            continuations[state].append(word)
            state = get_successor(state, word)
        continuations[state].append(None)
    sentences = []
    for _ in range(size):
        state, words = (), []
        while (word := rng.choice(continuations[state])) is not None:
            state = get_successor(state, word)
            words.append(word)
        sentences.append(tuple(words))
    return sentences


def sample_fitted_hmm(corpus: Sentences, size: int, rng: Random) -> Sentences:
    """Fit a hidden Markov model of 6 to 16 states to `corpus` by EM, and sample from it."""
    states = [f"Q{index}" for index in range(rng.randint(6, 16))]
    words = sorted({word for sentence in corpus for word in sentence})
    options = {"S": states}
    for state in states:
        options[state] = [f"E{state}", f"E{state} T{state}"]
        options |= {f"T{state}": states, f"E{state}": list(map(repr, words))}
    lines = []
    for lhs, sides in options.items():
        weights = [rng.lognormvariate(0, 1) for _ in sides]
        lines += [
            f"{lhs} -> {rhs} [{w / sum(weights)}]" for rhs, w in zip(sides, weights, strict=True)
        ]
    initial = inducta.Grammar.from_text("\n".join(lines))
    fitted = inducta.fit(initial, rng.sample(corpus, 3_000), iterations=60).grammar
    return fitted.sample(size, seed=rng.getrandbits(30))


def sample_relative_clause_grammar(rng: Random) -> str:
    """Return a grammar with centre-embedded relative clauses and random word classes."""
    nested, modified = rng.uniform(0.12, 0.3), rng.choice([0, rng.uniform(0.1, 0.25)])
    relative = rng.choice(["B 'that' NP V", "B NP V", "NP V 'that' B", "B 'that' NP V Adv"])
    is_head_final = relative.startswith("NP")
    relative = "'who' NP V B" if is_head_final else relative
    transitive = "NP NP V" if is_head_final else "NP V NP"
    lines = [
        f"S -> NP V [0.5] | {transitive} [0.35] | NP V 'and' S [0.15]",
        f"NP -> B [{1 - nested - modified}] | {relative} [{nested}] | B P NP [{modified}]",
        rng.choice(["B -> D N [0.7] | D A N [0.3]", "B -> N [0.6] | A N [0.4]", "B -> D N"]),
    ]
    for name, max_size in {"D": 3, "P": 4, "N": 25, "V": 10, "A": 8, "Adv": 3}.items():
        weights = [1 / rank for rank in range(1, rng.randint(1 + max_size // 4, max_size) + 1)]
        lines += [
            f"{name} -> '{name.lower()}{i}' [{w / sum(weights)}]" for i, w in enumerate(weights)
        ]
    return "\n".join(lines)


def iter_corpora(
    source: str, data: Path, seed: int, indices: Sequence[int]
) -> Iterator[tuple[str, Sentences]]:
    """Yield the name and sentences of the 60 null corpora, or the 20 centre-embedding ones."""
    real = list(read_real_corpora(data).items()) if source == "null" else []
    for index in indices or range(60 if real else 20):
        rng = Random(f"{source} {seed} {index}")
        if real:
            (name, corpus), kind, size = (
                real[index % 3],
                NULL_KINDS[index % 4],
                NULL_SIZES[index % 5],
            )
            if kind == "hmm":
                yield f"{index} {kind} {name}", sample_fitted_hmm(corpus, size, rng)
            else:
                yield f"{index} {kind} {name}", sample_fitted_automaton(corpus, size, kind, rng)
        else:
            kind = "relatives" if index % 4 else "brackets"
            sample = (
                sample_relative_clause_grammar if index % 4 else sample_center_embedding_grammar
            )
            grammar = inducta.Grammar.from_text(sample(rng))
            yield f"{index} {kind}", grammar.sample(POWER_SIZES[index % 5], seed=seed + index)


def main(
    source: Literal["null", "embedding"],
    *indices: int,
    effort: Literal["quick", "normal", "thorough"] = "normal",
    score: str = "integrated",
    count: str = "inferred",
    seed: int = 0,
    jobs: int | None = None,
    data: Path = DATA_DIRECTORY,
) -> None:
    """Compare on finite-state corpora (null) or centre-embedding ones, and count the verdicts."""
    outcomes = Counter[str]()
    for name, corpus in iter_corpora(source, data, seed, indices):
        start = time.perf_counter()
        result = inducta.compare(
            corpus, score=score, count=count, effort=effort, seed=seed, jobs=jobs
        )
        outcomes[f"{result.winner}, {'decided' if result.decided else 'undecided'}"] += 1
        seconds = time.perf_counter() - start
        print(f"{name:18} {len(corpus):6,} lines {seconds:4.0f} s  {result.verdict}", flush=True)
    print(dict(outcomes))
