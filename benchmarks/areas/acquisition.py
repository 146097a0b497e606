"""The fit of the size principle, and the error rates of the models of acquisition."""

import csv
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import correlation, fmean

import numpy as np

import inducta
from areas import DATA_DIRECTORY
from inducta.acquisition.parameter_setting import read_parameter_space
from inducta.data.spreadsheets.reader import read_sheet
from inducta.studies.acquisition import simulations
from inducta.studies.acquisition.verb_classes import predict_double_object

TREE = (
    "((((sub1:0,sub2:0,sub3:0,sub:0):0.3,bas1:0.3,bas2:0.3,bas:0.3):0.5,"
    "sup1:0.8,sup2:0.8,sup:0.8):0.2,other:1);"
)
EXAMPLES = {
    "one": "sub1",
    "three_subordinate": "sub1; sub2; sub3",
    "three_basic": "sub1; bas1; bas2",
    "three_superordinate": "sub1; sup1; sup2",
}


def measure_size_principle(data: Path, seeds: range) -> None:
    """Correlate the model with the twelve means of experiments 1 and 3 of Lewis and Frank."""
    with open(data / "word-learning/xtmem.csv", encoding="utf-8") as file:
        trials = list(csv.DictReader(file))
    for trial in trials:  # the experiments spell the conditions differently
        name = trial["condition"].replace("3", "three_")
        trial["condition"] = next(condition for condition in EXAMPLES if condition.startswith(name))
    cells = [(condition, level) for condition in EXAMPLES for level in ("sub", "bas", "sup")]
    arguments = [(EXAMPLES[condition], level) for condition, level in cells]
    for bias in 1, 10:
        result = inducta.generalize(
            TREE, arguments, process="size-principle", parameters={"basic_bias": bias}, jobs=1
        )
        probs = [argument.probability for argument in result.arguments]
        print(f"basic_bias={bias}", np.round(probs, 2))
        for experiment in "13":
            rows = [trial for trial in trials if trial["exp"] == experiment]
            means = [
                fmean(float(row[f"prop_{level}"]) for row in rows if row["condition"] == condition)
                for condition, level in cells
            ]
            print(f"  experiment {experiment}", np.round(means, 2), correlation(probs, means))


_IRREGULAR = """took take taken take told tell gave give given give wrote write written write
brought bring paid pay sent send sold sell drove drive taught teach threw throw thrown throw
shot shoot flew fly fed feed slid slide lent lend said say sang sing carried carry""".split()  # noqa: SIM905
_BASE_FORMS = dict(zip(_IRREGULAR[::2], _IRREGULAR[1::2], strict=True))


def _get_stem(verb: str) -> str:
    return re.sub(r"(?<=..)(.)\1?(?:ing|ed|es|s|e)?$", r"\1", _BASE_FORMS.get(verb, verb))


def measure_verbs(data: Path, seeds: range) -> None:
    """Train on the verb phrases V NP NP and V NP to NP of a treebank; test on DAIS."""
    sheet, ratings = read_sheet(data / "word-learning/dais.csv.gz"), dict[str, list[float]]()
    headings = "DOsentence", "BehavDOpreference"
    columns = (sheet.get_cells(sheet.require_column(heading)) for heading in headings)
    for sentence, rating in zip(*columns, strict=True):
        ratings.setdefault(_get_stem(sentence.split()[1]), []).append(float(rating))
    uses: Counter[tuple[str, bool]] = Counter()
    for utterance in inducta.read_corpus(data / "childes/childes-treebank-adam.zip").utterances:
        for node in utterance.tree.subtrees() if utterance.tree else ():
            children = [child for child in node.children if isinstance(child, inducta.Tree)]
            frame = " ".join(f"{c.label}:{word}" for c in children for word in c.leaves()[:1])
            if match := re.match(r"VB\w?:(\S+) NP:\S+ (?:(NP):|PP:to\b)", frame):
                uses[_get_stem(match[1].lower()), bool(match[2])] += 1
    probs = dict(zip(ratings, predict_double_object(uses, ratings, 0), strict=True))
    heard = [verb for verb in ratings if uses[verb, True] + uses[verb, False]]
    raw = {verb: uses[verb, True] / (uses[verb, True] + uses[verb, False]) for verb in heard}
    conditions = ("model", probs), ("model, heard", {v: probs[v] for v in heard}), ("counts", raw)
    for name, values in conditions:
        r = correlation([*values.values()], [fmean(ratings[verb]) for verb in values])
        print(f"{name}: r = {r:.3f} over {len(values)} verbs")


def print_calibration(label: str, outcomes: list[tuple[float, bool]]) -> None:
    """Print the stated and actual accuracy of (probability, is true) pairs, by confidence."""
    probs, truths = np.transpose(outcomes)
    stated, correct = np.maximum(probs, 1 - probs), (probs > 0.5) == truths
    for low, high in (0.5, 0.8), (0.8, 0.95), (0.95, 1.1):
        if (chosen := (low <= stated) & (stated < high)).any():
            figures = f"{stated[chosen].mean():.3f}, right {correct[chosen].mean():.3f}"
            print(f"  {label}: stated {figures}, of {chosen.sum()}")


def measure_overhypotheses(data: Path, seeds: range) -> None:
    """Sample 8 categories of 5 objects with 3 features of 5 values, and hold one object out."""
    for name, alphas in {
        "noise": [[1e6] * 3] * 2,
        "one kind": [[0.1, 3, 3]] * 2,
        "two kinds": [[0.1, 3, 3], [3, 0.1, 3]],
    }.items():
        several, constant, memberships = [], [], []
        for seed in seeds:
            rng, rows = np.random.default_rng(seed), []
            for category in range(8):
                thetas = [rng.dirichlet([alpha / 5] * 5) for alpha in alphas[category % 2]]
                for member in range(6):
                    label = {"category": f"c{category}"} if member else {"object": f"c{category}"}
                    rows.append(label | {f"f{i}": rng.choice(5, p=p) for i, p in enumerate(thetas)})
            result = inducta.learn_overhypotheses(rows, kinds=True, effort="quick", seed=seed)
            several.append(result.several_kinds)
            constant.append(result.uniformity["c0"]["f0"] > 0.5)
            for truth, probs in result.classifications.items():
                memberships += [(max(probs.values()), max(probs, key=probs.get) == truth)]
        sure = np.greater(several, 0.95).sum(), np.less(several, 0.05).sum()
        stated, correct = np.mean(memberships, axis=0)
        print(
            f"{name}: sure of several kinds {sure[0]}, of one {sure[1]}; f0 uniform {sum(constant)}"
        )
        print(f"  best category: stated {stated:.3f}, right {correct:.3f}, of {len(memberships)}")


def measure_predicability(data: Path, seeds: range) -> None:
    """Simulate clean worlds, sparse worlds with false statements, and noise with uneven rates."""
    for rate, noise in (0.5, 0), (0.4, 0.02), (0.25, 0.01):
        outcomes = []
        for model in ("tree", "flat") if rate == 0.4 else ("tree", "flat", "none"):
            results = []
            for seed in seeds:
                statements, sensible = simulations.sample_statements(model, seed, rate, noise)
                if model == "none" and noise:
                    rng = np.random.default_rng(seed)
                    rates = np.outer(rng.random(30), rng.random(60))
                    pairs = np.argwhere(rng.random(rates.shape) < rates)
                    statements = [(f"o{name}", f"p{predicate}") for name, predicate in pairs]
                results.append(result := inducta.learn_predicability(statements, seed=seed))
                for row in result.rows() if model != "none" else ():
                    outcomes.append(
                        (row["sensible"], (row["object"], row["predicate"]) in sensible)
                    )
            print_verdicts(f"{model}, rate {rate}, noise {noise}", results, [model] * len(seeds))
        print_calibration("sensible", outcomes)


def print_verdicts(label: str, results: list, truths: list[str]) -> None:
    """Print how many `results` are right, decided, and decided but wrong."""
    right = np.array([result.winner for result in results]) == truths
    decided = np.array([result.decided for result in results])
    wrong = (decided & ~right).sum()
    print(
        f"{label}: right {right.sum()}, decided {decided.sum()}, wrongly {wrong}, of {len(right)}"
    )


def measure_phonology(data: Path, seeds: range) -> None:
    """Learn 300 words with and without harmony, and the same words with shuffled letters."""
    classes = {frozenset(simulations.FRONT_VOWELS), frozenset(simulations.BACK_VOWELS)}
    for harmony in 0.9, 0.6, 0, None:
        counts = defaultdict(int)
        for seed in seeds:
            words, rng = (
                simulations.sample_words(300, harmony or 0, seed),
                np.random.default_rng(seed),
            )
            if harmony is None:
                letters = iter(rng.permutation(list("".join(words))))
                words = ["".join(next(letters) for _ in word) for word in words]
            result = inducta.learn_phonology(words, seed=seed)
            counts["vowels found"] += bool(result.vowels)
            counts["vowels right"] += set(result.vowels) == frozenset.union(*classes)
            counts["harmony"] += any(automaton.is_harmony for automaton in result.automata)
            counts["automata"] += len(result.automata)
            counts["classes right"] += any(
                set(map(frozenset, automaton.classes)) == classes for automaton in result.automata
            )
        print("shuffled" if harmony is None else f"harmony {harmony}", dict(counts))


def measure_parameters(data: Path, seeds: range) -> None:
    """Sample 50 sentences of each grammar, and replace a fraction by random strings."""
    grammars = read_parameter_space("example:word-order")[1]
    for noise in 0, 0.1, 1:
        results, truths = [], []
        for seed, (name, grammar) in enumerate([*grammars.items()] * (len(seeds) // 5)):
            rng, words = np.random.default_rng(seed), ["subj", "obj", "verb", "aux", "adv"]
            corpus = [
                rng.choice(words, len(sentence)).tolist() if rng.random() < noise else sentence
                for sentence in grammar.sample(50, seed=seed)
            ]
            results.append(inducta.learn_parameters("example:word-order", corpus))
            truths.append("none" if noise == 1 else name)
        print_verdicts(f"noise {noise}", results, truths)


MEASUREMENTS = {
    "size-principle": measure_size_principle,
    "overhypotheses": measure_overhypotheses,
    "verbs": measure_verbs,
    "predicability": measure_predicability,
    "phonology": measure_phonology,
    "parameters": measure_parameters,
}


def main(*models: str, data: Path = DATA_DIRECTORY, seeds: int = 20, first_seed: int = 100) -> None:
    """Measure `models` (default: all) on `seeds` data sets per condition."""
    for model in models or MEASUREMENTS:
        print(f"== {model}", flush=True)
        MEASUREMENTS[model](data, range(first_seed, first_seed + seeds))
