"""Vowels, consonants and vowel harmony by minimum description length, after Ellison (1992)."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import regex
from scipy.special import gammaln

from inducta.acquisition.common import LearningResult
from inducta.core.array_types import Bools, Floats, Ints
from inducta.core.errors import check_choice, check_range
from inducta.core.protocols import CorpusLike, SentenceLike
from inducta.core.provenance import Provenance
from inducta.core.result import JsonObject
from inducta.data.corpora.corpus import Sentence, as_sentence
from inducta.data.reading import as_corpus
from inducta.execution.task import spawn_rngs
from inducta.grammar.grammar import Grammar
from inducta.grammar.rules import Rule, Terminal
from inducta.stats.dirichlet import compute_log_evidence, compute_symmetric_log_evidence
from inducta.stats.model_selection import DECISIVE_MARGIN

MAX_SEGMENTS = 150
_EDGE, _START = 0, 2  # the id of the word boundary; the state before the first vowel
_PSEUDOCOUNT, _RESTART_COUNT, _MAX_AUTOMATA = 0.5, 10, 2
_WEIGHTS = np.geomspace(0.1, 1e5, 25)  # candidate concentrations of the prior on bigrams
_MIN_VOWEL_COVERAGE = 0.95  # the fraction of words that must contain a vowel
_MAX_NEUTRAL_BIAS = math.log(4)  # the log ratio of a neutral vowel's rates in the two states
_MIN_KAPPA = 0.5  # the agreement above which an automaton is called harmony


class Automaton(NamedTuple):
    """A two-state automaton, in which each vowel of `classes` selects its state.

    neutral : the vowels that keep the state, unless they come first in a word.
    agreement : Cohen's κ between successive non-neutral vowels: 0 by chance, 1 without exceptions.
    """

    classes: tuple[list[str], list[str]]
    neutral: list[str]
    saved_bits: float
    agreement: float
    is_harmony: bool


@dataclass(frozen=True, eq=False, repr=False)
class Phonology(LearningResult):
    """The sound pattern of a word list. `grammar` is a regular grammar that scores new words."""

    vowels: list[str]
    consonants: list[str]
    classes: list[list[str]]
    automata: list[Automaton]
    grammar: Grammar

    def to_json(self) -> JsonObject:
        """Return the fields as JSON-serializable values."""
        return super().to_json() | {"automata": [entry._asdict() for entry in self.automata]}

    def __str__(self) -> str:
        lines = [f"Vowels: {' '.join(self.vowels) or 'none found'}"]
        lines += [f"Consonants: {' '.join(self.consonants)}"] * bool(self.vowels)
        lines.append(f"Classes: {' | '.join(map(' '.join, self.classes))}")
        for classes, neutral, bits, agreement, is_harmony in self.automata:
            lines.append(
                f"{'Harmony' if is_harmony else 'Other dependency'}: "
                f"{' | '.join(map(' '.join, classes))}; neutral: {' '.join(neutral) or 'none'} "
                f"(saves {bits:,.0f} bits; agreement {agreement:.2f})"
            )
        return "\n".join(lines + ["No harmony."] * all(not a.is_harmony for a in self.automata))


def compute_code_length(counts: Ints) -> float:
    """Return the nats of an adaptive code for outcomes (columns) in contexts (rows)."""
    return -compute_symmetric_log_evidence(counts, counts.sum(1), counts.shape[1], _PSEUDOCOUNT)


def compute_class_code_length(bigrams: Ints, labels: Ints) -> float:
    """Return the nats of the partition `labels`, of class bigrams, and of segments in classes."""
    members = np.r_[-1, labels][:, None] == np.unique(np.r_[-1, labels])
    sizes, totals = members.sum(axis=0), bigrams.sum(axis=0)
    emissions = (gammaln(sizes + totals @ members) - gammaln(sizes)).sum()
    emissions -= gammaln(totals + 1).sum()
    partition = gammaln(len(labels) + 1) - gammaln(sizes).sum()
    return compute_code_length(members.T @ bigrams.astype(float) @ members) + emissions + partition


def minimize_cost(cost: Callable[[Ints], float], starts: Ints, label_count: int) -> Ints:
    """Change one label at a time while `cost` falls, from each of `starts`. Return the best."""
    results = []
    for labels in starts:
        best, previous = cost(labels), math.inf
        while best < previous:
            previous = best
            for index in range(len(labels)):
                unused = np.setdiff1d(np.arange(label_count), labels)
                for label in [*np.unique(labels), *unused[:2]]:
                    candidate = np.where(np.arange(len(labels)) == index, label, labels)
                    if (value := cost(candidate)) < best - 1e-6:
                        best, labels = value, candidate
        results.append((best, labels))
    return min(results, key=lambda result: result[0])[1]


def _find_vowels(words: Sequence[Ints], bigrams: Ints, rng: np.random.Generator) -> Bools:
    """Split the segments in two. Vowels alternate with the rest, and are in almost every word."""
    cost, size = partial(compute_class_code_length, bigrams), len(bigrams) - 1
    # An eigenvector of negative eigenvalue separates classes that alternate.
    scales = np.outer(*[bigrams.sum(axis=0)[1:] ** -0.5] * 2)
    spectral = np.linalg.eigh((bigrams + bigrams.T)[1:, 1:] * scales)[1][:, 0] > 0
    labels = minimize_cost(cost, np.vstack([spectral, rng.integers(2, size=(3, size))]), 2)
    members = np.eye(2)[labels]
    pairs = members.T @ bigrams[1:, 1:] @ members
    if np.linalg.det(pairs) >= 0 or cost(0 * labels) - cost(labels) < DECISIVE_MARGIN:
        return np.zeros(size + 1, bool)
    masks = [np.r_[False, labels == label] for label in (0, 1)]
    coverages = [np.mean([mask[word].any() for word in words]) for mask in masks]
    masks = [m for m, c in zip(masks, coverages, strict=True) if c >= _MIN_VOWEL_COVERAGE]
    return min(masks, key=np.sum, default=np.zeros(size + 1, bool))


class VowelTier:
    """The vowels of all words, concatenated. `tiers` maps each sequence of ids to its count.

    An automaton is one label per vowel: its state, 0 or 1, plus 2 if it is neutral.
    """

    def __init__(self, tiers: Mapping[tuple[int, ...], int], vowel_count: int) -> None:
        self.vowels = np.array([vowel for tier in tiers for vowel in tier], int)
        self.is_first = np.array([i == 0 for tier in tiers for i in range(len(tier))], bool)
        self.weights = np.repeat(list(tiers.values()), list(map(len, tiers)))
        self.vowel_count = vowel_count

    def count_vowels(self, automata: Sequence[Ints]) -> Ints:
        """Count vowels by the joint state of `automata`, which has one base-3 digit for each."""
        states = np.zeros(len(self.vowels), int)
        for labels in automata:
            own = labels[self.vowels]
            setters = np.where(self.is_first | (own < 2), np.arange(len(own)), 0)
            previous = np.roll(own[np.maximum.accumulate(setters)] % 2, 1)
            states = 3 * states + np.where(self.is_first, _START, previous)
        counts = np.zeros((3 ** len(automata), self.vowel_count), int)
        np.add.at(counts, (states, self.vowels), self.weights)
        return counts

    def compute_cost(self, automata: Sequence[Ints], labels: Ints) -> float:
        """Return the nats of listing the neutral `labels`, and of the vowels given all states."""
        counts = self.count_vowels([*automata, labels])
        rates = counts.reshape(-1, 3, self.vowel_count).sum(axis=0)[:2] + _PSEUDOCOUNT
        is_biased = np.ptp(np.log(rates / rates.sum(1, keepdims=True)), axis=0) > _MAX_NEUTRAL_BIAS
        penalties = np.where(is_biased, np.inf, counts.sum(axis=0) ** 0.5)  # above chance savings
        return float(penalties[labels > 1].sum()) + compute_code_length(counts)

    def describe_automaton(self, labels: Ints, names: Sequence[str], nats: float) -> Automaton:
        """Return the automaton `labels`, which saves `nats`, with the `names` of its vowels."""
        pairs = self.count_vowels([labels])[:2] @ np.eye(4)[labels][:, :2]
        chance = pairs.sum(axis=0) @ pairs.sum(axis=1) / max(pairs.sum(), 1)
        kappa = float((pairs.trace() - chance) / max(pairs.sum() - chance, 1e-9))
        masks = labels == 0, labels == 1, labels > 1
        first, second, neutral = (np.array(names)[mask].tolist() for mask in masks)
        return Automaton((first, second), neutral, nats / math.log(2), kappa, kappa > _MIN_KAPPA)


def _estimate_transitions(bigrams: Ints, labels: Ints) -> Floats:
    """Return P(segment | previous segment), under a Dirichlet prior centred on class bigrams."""
    members = np.r_[-1, labels][:, None] == np.unique(np.r_[-1, labels])
    class_counts, totals = members.T @ bigrams @ members + _PSEUDOCOUNT, bigrams.sum(axis=0) + 1
    base = members @ (class_counts / class_counts.sum(1, keepdims=True) / (totals @ members))
    base, rows = base @ members.T * totals, np.indices(bigrams.shape)[0].ravel()
    observed = bigrams.ravel().astype(float)
    evidence = [compute_log_evidence(observed, rows, w * base.ravel()) for w in _WEIGHTS]
    counts = bigrams + _WEIGHTS[np.argmax(evidence)] * base
    counts[_EDGE, _EDGE] = 0
    return counts / counts.sum(axis=1, keepdims=True)


def _build_grammar(
    names: Sequence[str], transitions: Floats, is_vowel: Bools, counts: Ints, automata: list[Ints]
) -> Grammar:
    """Return a grammar with a nonterminal per previous segment and state (row of `counts`)."""
    states, rules = list(product(range(3), repeat=len(automata))), list[Rule]()
    labels = np.zeros((len(names), len(automata)), int)
    labels[is_vowel] = np.transpose(automata)
    for state, row in zip(states, counts + _PSEUDOCOUNT, strict=True):
        keeps_state = ~is_vowel[:, None] | ((labels > 1) & (_START not in state))
        following = np.where(keeps_state, state, labels % 2).tolist()
        targets = [f"S{states.index(tuple(s))}_{segment}" for segment, s in enumerate(following)]
        sides = [(), *zip(map(Terminal, names[1:]), targets[1:], strict=True)]
        for previous, probs in enumerate(transitions.copy()):
            probs[is_vowel] = probs[is_vowel].sum() * row / row.sum()
            is_reachable = state == states[-1] or (_START not in state and previous != _EDGE)
            if is_reachable and following[previous] == list(state):
                rules += map(partial(Rule, targets[previous]), sides, probs.tolist(), strict=True)
    return Grammar((rule for rule in rules if rule.prob), f"S{len(states) - 1}_{_EDGE}")


def learn_phonology(
    words: CorpusLike, *, vowels: SentenceLike | None = None, seed: int = 0
) -> Phonology:
    """Find the vowels, segment classes and vowel harmony that describe `words` most briefly.

    words : one word per entry, with spaces between segments or else one segment per character.
    vowels : the vowels, if they are known. By default they are learned.
    """
    corpus, (rng,) = as_corpus(words), spawn_rngs(seed, 1)
    types: Counter[Sentence] = Counter()
    is_spaced = 2 * sum(len(word) > 1 for word in corpus.types) > len(corpus.types)
    for word, count in corpus.types.items():
        types[word if is_spaced else tuple(regex.findall(r"\X", "".join(word)))] += count
    del types[()]
    names = ["", *sorted({segment for word in types for segment in word})]
    check_range("the number of distinct segments", len(names) - 1, 2, MAX_SEGMENTS)
    ids = {name: index for index, name in enumerate(names)}
    encoded = [np.array([ids[segment] for segment in word]) for word in types]
    bigrams, type_bigrams = np.zeros((2, len(names), len(names)), int)
    for word, count in types.items():
        for first, second in pairwise(("", *word, "")):
            bigrams[ids[first], ids[second]] += count
            type_bigrams[ids[first], ids[second]] += 1
    if vowels is None:
        is_vowel = _find_vowels(encoded, type_bigrams, rng)
    else:
        for vowel in (vowels := list(as_sentence(vowels))):
            check_choice("a vowel", vowel, names[1:])
        is_vowel = np.isin(names, vowels)

    # Structure is learned from distinct words, because a repeated word is no new evidence.
    vowel_names, vowel_ids = np.array(names)[is_vowel].tolist(), is_vowel.cumsum() - 1
    tiers = Counter(tuple(vowel_ids[word[is_vowel[word]]].tolist()) for word in encoded)
    tier, automata, descriptions = VowelTier(tiers, len(vowel_names)), list[Ints](), []
    while len(vowel_names) > 1 and len(automata) < _MAX_AUTOMATA:
        starts = rng.integers(2, size=(_RESTART_COUNT, len(vowel_names)))
        cost = partial(tier.compute_cost, automata)
        labels = minimize_cost(cost, minimize_cost(cost, starts, 2)[None], 4)  # then allow neutrals
        saved = cost(0 * labels) - cost(labels) - len(labels) * math.log(2)
        if saved <= DECISIVE_MARGIN:
            break
        automata.append(labels)
        descriptions.append(tier.describe_automaton(labels, vowel_names, saved))
    singletons = np.arange(len(names) - 1)[None]
    labels = minimize_cost(partial(compute_class_code_length, bigrams), singletons, len(names))
    transitions, vowel_counts = _estimate_transitions(bigrams, labels), tier.count_vowels(automata)
    return Phonology(
        vowel_names,
        np.array(names)[~is_vowel].tolist()[1:],
        [np.array(names[1:])[labels == label].tolist() for label in dict.fromkeys(labels)],
        descriptions,
        _build_grammar(names, transitions, is_vowel, vowel_counts, automata),
        provenance=Provenance(corpus.sha256, {"vowels": vowels}, seed),
    )
