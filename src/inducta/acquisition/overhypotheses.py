"""Learning which features categories keep constant, from a table of objects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import get_args

import numpy as np
from scipy.special import softmax

from inducta.acquisition import common
from inducta.acquisition.kind_sampler import KIND_CONCENTRATION, KindSample, iter_kind_samples
from inducta.core.array_types import Ints
from inducta.core.errors import check_choice, check_range
from inducta.core.formatting import format_table
from inducta.core.option_types import Effort
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.spreadsheets.sheet import COMMENT_HEADINGS, Sheet
from inducta.execution.task import spawn_rngs
from inducta.stats.mcmc_diagnostics import compute_convergence

NEW_CATEGORY = "(new)"
MAX_CATEGORIES, MAX_VALUES, MAX_OBSERVATIONS = 1000, 5000, 5_000_000
_SAMPLE_COUNTS = {"quick": 60, "normal": 300, "thorough": 3000}  # per chain, after half as many
_MAX_R_HAT = 1.1


@dataclass(frozen=True, eq=False, repr=False)
class Overhypotheses(common.LearningResult):
    """Posterior means of the hierarchical model.

    kinds : the sampled partition of the categories that is closest to the posterior mean.
    several_kinds : the probability that there is more than one kind.
    uniformity : by category and feature, 1 / (1 + α). At 1, all members share one value.
    predictions : by category, feature and value, the probability for the next member.
    classifications : for each row without a category, the probability of each category.
    choices : by category, the probability that each such row is its one member among them.
    """

    kinds: list[list[str]]
    several_kinds: float
    uniformity: dict[str, dict[str, float]]
    predictions: dict[str, dict[str, dict[str, float]]]
    classifications: dict[str, dict[str, float]]
    choices: dict[str, dict[str, float]]

    def __str__(self) -> str:
        features = list(self.uniformity[self.kinds[0][0]])
        rows = [
            [*(f"{np.mean([self.uniformity[c][f] for c in kind]):.2f}" for f in features), names]
            for kind in self.kinds
            for names in [", ".join(kind)]
        ]
        table = format_table([*features, "categories"], rows, [len(features)])
        lines = ["Uniformity of each feature within a category, for each kind:", table]
        if self.provenance.options["kinds"]:
            lines.append(f"The probability of more than one kind is {self.several_kinds:.2f}.")
        for name, probs in self.classifications.items():
            best = (f"{category} {prob:.2f}" for category, prob in Counter(probs).most_common(3))
            lines.append(f"{name}: {', '.join(best)}")
        return "\n".join(lines)


def _read_objects(
    sheet: Sheet, category: str, features: Sequence[str] | None
) -> tuple[list[str], list[str], list[tuple[int, str]], Ints, dict[str, Ints]]:
    """Return the categories, features, (feature, value) pairs, counts and unlabelled rows."""
    category_column, count_column = sheet.require_column(category), sheet.find_column("count")
    name_column = sheet.find_column("object", "name", "item", "id")
    ignored = {category_column, count_column, name_column, sheet.find_column(*COMMENT_HEADINGS)}
    columns = [index for index, cell in enumerate(sheet.header.cells) if cell]
    columns = [*map(sheet.require_column, features or ())] or sorted(set(columns) - ignored)
    labels = common.read_labels(sheet, category_column)
    cells = {sheet.header.cells[column]: common.read_labels(sheet, column) for column in columns}
    cells = {heading: column for heading, column in cells.items() if any(column)}
    values = sorted({(f, v) for f, column in enumerate(cells.values()) for v in column if v})
    categories = {name: index for index, name in enumerate(dict.fromkeys(filter(None, labels)))}
    check_range("the number of categories", len(categories), 1, MAX_CATEGORIES)
    check_range("the number of feature values", len(values), 1, MAX_VALUES)
    indices = {value: index for index, value in enumerate(values)}
    counts, tests = np.zeros((len(categories), len(values)), int), dict[str, Ints]()
    for row, label, *row_values in zip(sheet.rows, labels, *cells.values(), strict=True):
        present = [indices[value] for value in enumerate(row_values) if value[1]]
        count = "1" if count_column is None else row.cells[count_column].removesuffix(".0")
        if not label:
            name = "" if name_column is None else row.cells[name_column]
            name = name if name and name not in tests else f"{name} (line {row.line})".strip()
            tests[name] = np.bincount(present, minlength=len(values))
        elif count.isdecimal() and len(count) < 10:
            counts[categories[label], present] += int(count)
        else:
            raise sheet.make_error(f"count must be a whole number, got {count!r}", row.line)
    check_range("the number of observed values", counts.sum(), 1, MAX_OBSERVATIONS)
    return list(categories), list(cells), values, counts, tests


def _select_partition(samples: Sequence[KindSample]) -> Ints:
    """Return the sampled partition with the least squared distance to the mean co-assignment."""
    counts = Counter(tuple(sample.kinds) for sample in samples)
    partitions = list(map(np.array, counts))
    mean = sum(np.equal.outer(kinds, kinds) * n / len(samples) for kinds, n in counts.items())
    return min(partitions, key=lambda kinds: np.square(np.equal.outer(kinds, kinds) - mean).sum())


def learn_overhypotheses(
    table: common.RecordsLike,
    *,
    category: str = "category",
    features: Sequence[str] | None = None,
    kinds: bool = False,
    effort: Effort = "normal",
    seed: int = 0,
    encoding: str | None = None,
) -> Overhypotheses:
    """Learn which features are constant within categories, and classify the unlabelled rows.

    table : a path, data frame or list of dicts, with one row per object and optionally a `count`.
    category, features : column headings (default features: all but names, counts and notes).
    kinds : whether categories may belong to several kinds, each with its own overhypotheses.
    """
    check_choice("effort", effort, get_args(Effort))
    sheet = common.as_sheet(table, [category], encoding)
    names, headings, values, counts, tests = _read_objects(sheet, category, features)
    owners, sample_count = np.array([feature for feature, _ in values]), _SAMPLE_COUNTS[effort]
    samples: list[KindSample] = []
    for kind_count, rng in zip((1, 8 if kinds else 1), spawn_rngs(seed, 2), strict=True):
        chain = iter_kind_samples(counts, owners, np.arange(len(names)) % kind_count, kinds, rng)
        samples += islice(chain, sample_count // 2, sample_count // 2 + sample_count)

    test_rows = np.reshape(list(tests.values()), (len(tests), len(values)))
    totals = counts @ np.equal.outer(owners, np.arange(len(headings)))
    predictions, uniformity, traces = np.zeros(counts.shape), np.zeros(totals.shape), []
    likelihoods = np.full((len(tests), len(names) + 1), -np.inf)
    for sample in samples:
        alpha = sample.alpha[sample.kinds][:, owners]
        probs = (counts + alpha * sample.beta[sample.kinds]) / (totals[:, owners] + alpha)
        predictions += probs / len(samples)
        uniformity += (correlations := 1 / (1 + sample.alpha[sample.kinds])) / len(samples)
        traces.append(correlations.mean(axis=0))
        # A new category joins an existing kind, or else founds one, whose β is uniform on average.
        means = np.vstack([sample.beta, 1 / np.bincount(owners)[owners]])
        sizes = np.append(np.bincount(sample.kinds), KIND_CONCENTRATION if kinds else 1e-300)
        novel = np.logaddexp.reduce(test_rows @ np.log(means).T + np.log(sizes / sizes.sum()), 1)
        likelihoods = np.logaddexp(likelihoods, np.c_[test_rows @ np.log(probs).T, novel])

    notes = common.describe_skipped(sheet)
    r_hats = [compute_convergence(trace.reshape(2, -1))[0] for trace in np.transpose(traces)]
    if (r_hat := np.nan_to_num(r_hats).max()) > _MAX_R_HAT:
        notes.append(f"The two chains disagree (R-hat {r_hat:.2f}). Raise the effort.")
    partition = _select_partition(samples)
    by_value = {name: {heading: dict[str, float]() for heading in headings} for name in names}
    for (row, column), prob in np.ndenumerate(predictions):
        by_value[names[row]][headings[owners[column]]][values[column][1]] = float(prob)
    input_sha256 = compute_sha256(repr((names, values, counts.tolist(), test_rows.tolist())))
    return Overhypotheses(
        [np.array(names)[partition == kind].tolist() for kind in dict.fromkeys(partition)],
        float(np.mean([sample.kinds.any() for sample in samples])),
        common.label_matrix(uniformity, names, headings),
        by_value,
        common.label_matrix(softmax(likelihoods, axis=1), list(tests), [*names, NEW_CATEGORY]),
        common.label_matrix(softmax(likelihoods, 0).T[:-1], names, list(tests)) if tests else {},
        provenance=Provenance(input_sha256, {"kinds": kinds, "effort": effort}, seed),
        notes=tuple(notes),
    )
