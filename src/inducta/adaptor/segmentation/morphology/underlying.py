"""Predicting the underlying forms and glosses of morphs from those of known words."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq

from inducta.data.fieldwork.interlinear import Morpheme

_MIN_RULE_COUNT = 2
"""The number of known morphs that must show a change for it to apply to other forms."""


def _list_contexts(word: Sequence[Morpheme], index: int) -> list[Hashable]:
    """Return the keys of the morph at `index`, from the most specific to the least."""
    form, label, *_ = word[index]
    previous = word[index - 1].form if index else ""
    following = word[index + 1].form if index + 1 < len(word) else ""
    return [
        (form, label, "between", previous, following),
        (form, label, "before", following),
        (form, label, "after", previous[-1:], bool(following)),
        (form, label, bool(following)),
        (form, label),
    ]


def _list_rule_contexts(word: Sequence[Morpheme], index: int) -> list[Hashable]:
    """Return the keys of the changes that the end of an unseen morph may have undergone."""
    form, label, *_ = word[index]
    following = word[index + 1].form if index + 1 < len(word) else ""
    return [(label, form[-2:], following), (label, form[-1], following[:1])]


class MorphemeModel:
    """The most frequent reading of each form in its context, backing off to less context.

    words : known analyses, whose forms are normalized and labeled.
    """

    def __init__(self, words: Iterable[Sequence[Morpheme]]) -> None:
        self.underlying = defaultdict[Hashable, Counter[str]](Counter)
        self.glosses = defaultdict[Hashable, Counter[str]](Counter)
        self.rules = defaultdict[Hashable, Counter[tuple[str, str]]](Counter)
        """The endings that are removed from a form and added to it, to give its underlying form."""
        self.has_underlying = False
        for word in words:
            for index, (form, label, gloss, given) in enumerate(word):
                underlying = given or form
                self.has_underlying |= underlying != form
                for key in _list_contexts(word, index):
                    self.underlying[key][underlying] += 1
                    if gloss:
                        self.glosses[underlying, key][gloss] += 1
                if gloss:
                    self.glosses[underlying, label][gloss] += 1
                shared = sum(takewhile(bool, map(eq, form, underlying, strict=False)))
                for key in _list_rule_contexts(word, index):
                    self.rules[key][form[shared:], underlying[shared:]] += 1

    def annotate_word(self, word: Sequence[Morpheme]) -> Iterator[Morpheme]:
        """Yield the morphemes of `word`, predicting each missing underlying form and gloss."""
        for index, morpheme in enumerate(word):
            keys = _list_contexts(word, index)
            underlying = morpheme.underlying or _find_mode(self.underlying, keys)
            underlying = underlying or self._apply_rule(word, index)
            gloss_keys = [(underlying, key) for key in (*keys, morpheme.label)]
            gloss = morpheme.gloss or _find_mode(self.glosses, gloss_keys)
            yield morpheme._replace(gloss=gloss, underlying=underlying)

    def _apply_rule(self, word: Sequence[Morpheme], index: int) -> str:
        form = word[index].form
        for rules in filter(None, map(self.rules.get, _list_rule_contexts(word, index))):
            (((removed, added), count),) = rules.most_common(1)
            if count >= _MIN_RULE_COUNT and 2 * count > rules.total() and form.endswith(removed):
                return form.removesuffix(removed) + added or form
        return form


def _find_mode(counts: dict[Hashable, Counter[str]], keys: Iterable[Hashable]) -> str:
    """Return the most frequent value of the first of `keys` that has `counts`, or else ""."""
    return next((counts[key].most_common(1)[0][0] for key in keys if key in counts), "")
