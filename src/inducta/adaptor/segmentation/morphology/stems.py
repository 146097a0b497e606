"""Choosing the stem among the morphs of a word.

A word is some prefixes, a stem and some suffixes. Each label has a Dirichlet process over forms:
stems are an open class of longer forms, and affixes are closed classes of short ones.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from inducta.data.corpora.corpus import Sentence
from inducta.data.fieldwork.interlinear import PREFIX, STEM, SUFFIX

type Labels = tuple[str, ...]

_CONCENTRATIONS = {PREFIX: 3.0, STEM: 1000.0, SUFFIX: 30.0}
_MEAN_LENGTHS = {PREFIX: 2.0, STEM: 4.0, SUFFIX: 2.3}
"""The mean of the Poisson distribution of a new form's length, in characters."""
_LOG_ALPHABET_SIZE = math.log(12)
"""The entropy of one character of a new form, in nats."""
_PREFIX_COUNT, _SUFFIX_COUNT = f"{PREFIX} count", f"{SUFFIX} count"
_MAX_AFFIXES = 1000
"""The pseudo-count of n affixes, 2 ** -n, stops falling here, before it underflows."""
_SUPPLIED_WEIGHT = 5
"""The number of predicted labels that one label from the user counts as."""
_PREFIX_DISCOUNT = 1
"""Subtracted from a prefix's count, so that two forms of one stem cannot make it a prefix."""
_ITERATIONS = 4


@cache
def _compute_new_form_weight(label: str, length: int) -> tuple[float, float]:
    """Return the weight for `label` of a new form of `length` characters, and its log."""
    mean = _MEAN_LENGTHS[label]
    log_prob = length * (math.log(mean) - _LOG_ALPHABET_SIZE) - mean - math.lgamma(length + 1)
    log_weight = log_prob + math.log(_CONCENTRATIONS[label])
    return math.exp(log_weight), log_weight


class StemModel:
    """Counts of labeled forms, and of words by their numbers of prefixes and of suffixes.

    counts : keyed by `label form`, such as `suffix ka`, or by `label count N`.
    """

    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts: dict[str, dict[str, int]] = defaultdict(dict)
        self._totals: dict[str, int] = defaultdict(int)
        for key, count in counts.items():
            category, _, value = key.rpartition(" ")
            self._counts[category][value] = count
            self._totals[category] += count

    @property
    def counts(self) -> dict[str, int]:
        """The positive counts, keyed as in the constructor."""
        return {
            f"{category} {value}": count
            for category, counts in self._counts.items()
            for value, count in counts.items()
            if count > 0
        }

    def add_word(self, forms: Sentence, labels: Sequence[str | None], weight: int = 1) -> None:
        """Count the `forms` that have `labels`. A negative `weight` removes them."""
        pairs = list(zip(labels, forms, strict=True))
        if STEM in labels:
            pairs.append((_PREFIX_COUNT, str(labels.count(PREFIX))))
            pairs.append((_SUFFIX_COUNT, str(labels.count(SUFFIX))))
        for category, value in pairs:
            if category:
                counts = self._counts[category]
                counts[value] = counts.get(value, 0) + weight
                self._totals[category] += weight

    def _score_forms(self, forms: Sentence, label: str) -> list[float]:
        counts, discount = self._counts[label], _PREFIX_DISCOUNT * (label == PREFIX)
        log_total, scores = math.log(self._totals[label] + _CONCENTRATIONS[label]), []
        for form in forms:
            weight, log_weight = _compute_new_form_weight(label, len(form))
            count = counts.get(form, 0) - discount
            scores.append((math.log(count + weight) if count > 0 else log_weight) - log_total)
        return scores

    def _select_stem(self, forms: Sentence, given: Sequence[str | None]) -> int:
        """Return the index of the most probable stem among `forms` without a `given` label."""
        prefixes = [*self._score_forms(forms[:-1], PREFIX), 0.0]
        suffixes = [0.0, *self._score_forms(forms[1:], SUFFIX)]
        prefix_counts, suffix_counts = self._counts[_PREFIX_COUNT], self._counts[_SUFFIX_COUNT]
        best_score, best_index, affix_score = -math.inf, 0, 0.0
        for index, stem_score in enumerate(self._score_forms(forms, STEM)):
            affix_score -= suffixes[index]  # relative to a stem at index 0
            suffix_count = len(forms) - 1 - index
            score = affix_score + stem_score
            score += math.log(prefix_counts.get(str(index), 0) + 0.5 ** min(index, _MAX_AFFIXES))
            score += math.log(
                suffix_counts.get(str(suffix_count), 0) + 0.5 ** min(suffix_count, _MAX_AFFIXES)
            )
            if score > best_score and not (given and given[index]):
                best_score, best_index = score, index
            affix_score += prefixes[index]
        return best_index

    def label_forms(self, forms: Sentence, given: Sequence[str | None] = ()) -> Labels:
        """Return the most probable labels of `forms` that keep any `given` ones."""
        if STEM in given:
            stem_index = given.index(STEM)
        else:
            stem_index = self._select_stem(forms, given) if len(forms) > 1 else 0
        defaults = _make_labels(stem_index, len(forms))
        if not given:
            return defaults
        return tuple(label or default for label, default in zip(given, defaults, strict=True))


def _make_labels(stem_index: int, count: int) -> Labels:
    return (PREFIX,) * stem_index + (STEM,) + (SUFFIX,) * (count - stem_index - 1)


def fit_stem_model(
    words: Iterable[Sentence], supplied: Iterable[tuple[Sentence, Sequence[str | None]]]
) -> StemModel:
    """Label `words` by iterated conditional modes, starting with the rarest morph as the stem.

    supplied : forms with the labels that the user gave them, such as whole words or single affixes.
    """
    model = StemModel({})
    labels_by_word: dict[Sentence, Labels] = dict.fromkeys(words, ())
    for forms, given in supplied:
        model.add_word(forms, given, _SUPPLIED_WEIGHT)
    frequencies = Counter(form for forms in labels_by_word for form in forms)
    for forms in labels_by_word:
        ranks = [(frequencies[form], -len(form)) for form in forms]
        labels_by_word[forms] = _make_labels(ranks.index(min(ranks)), len(forms))
        model.add_word(forms, labels_by_word[forms])
    for _ in range(_ITERATIONS):
        for forms, labels in labels_by_word.items():
            model.add_word(forms, labels, -1)
            labels_by_word[forms] = model.label_forms(forms)
            model.add_word(forms, labels_by_word[forms])
    return model
