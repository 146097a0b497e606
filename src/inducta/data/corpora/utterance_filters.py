"""The English filters of Perfors, Tenenbaum and Regier, and the cleaning that precedes them.

They removed ungrammatical utterances, and those with a sentential complement, a subordinate
clause, a conjunction, serial verbs or topicalisation. These filters approximate their manual
annotation with the corpus's grammatical relations, and do not depend on any grammar.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from inducta.data.corpora.categories import OMITTED
from inducta.data.corpora.records import Word

COMPOUND = "first part of a compound"

_NOUNS = ("n", "prop")
_VERBS = ("aux", "v", "vi", "part")
_ENDEARMENTS = {"dear", "honey", "sweetie", "sweetheart", "darling"}
_NEGATION = {"not", "n't"}
_SUBORDINATORS = {"because", "if", "while", "although", "though", "unless", "until", "so_that"}

# Relation names are from UD, from MOR's GRASP, and from `penn_treebank.convert_tree`, in order.
_VOCATIVE = {"vocative", "voc"}
_NOUN_MODIFIER = {"compound", "mod"}
_NAME_CONTINUATION = {"flat", "flat-name", ""}
_INDIRECT_OBJECT = {"iobj", "obj2"}
_SUBJECT = {"nsubj", "subj"}
_COMPLEX_RELATIONS = {
    "sentential complement": {
        *("ccomp", "csubj", "csubj-pass"),
        *("comp", "cpred", "cobj", "cpobj"),
        *("vp>sbar", "adjp>sbar"),
    },
    "subordinate clause": {"advcl", "advcl-relcl", "cjct", "s>sbar", "sq>sbar", "sbarq>sbar"},
    "conjunction": {"conj", "coord", "enum"},
    "juxtaposed clauses": {"parataxis"},
    "serial verbs": {"compound-svc", "srl"},
}


class CategorizedWord(NamedTuple):
    """A word with its category in the built-in English mapping."""

    word: Word
    category: str | None


def find_removals(words: Sequence[CategorizedWord]) -> dict[int, str]:
    """Return the removal reason for each of `words` that is outside the clause, by index."""
    phrases = _split_phrases(words)
    removed = {
        index: "vocative" for index, (word, _) in enumerate(words) if word.relation in _VOCATIVE
    }
    vocatives = [phrase for phrase in phrases if _is_vocative(words, phrase)]
    if len(vocatives) < len(phrases):
        removed.update((index, "vocative") for phrase in vocatives for index in phrase)
    remaining = [index for phrase in phrases for index in phrase if index not in removed]
    if _has_tag_question(words, remaining):
        removed.update(dict.fromkeys(remaining[-2:], "tag question"))
        del remaining[-2:]
    if remaining and words[remaining[0]].category == "c":
        removed[remaining.pop(0)] = "opening conjunction"
    for first, second in pairwise(remaining):
        if second == first + 1 and _is_compound(words[first], words[second]):
            removed[first] = COMPOUND
    return removed


def find_complex_construction(words: Sequence[CategorizedWord]) -> str | None:
    """Return the name of an excluded construction that `words` contain, or None."""
    relations = {word.relation for word, _ in words}
    for reason, markers in _COMPLEX_RELATIONS.items():
        if not markers.isdisjoint(relations):
            return reason
    if any(category == "comp" and word.lemma in _SUBORDINATORS for word, category in words):
        return "subordinate clause"
    if any(category == "c" for _, category in words):
        return "conjunction"
    if any(_is_serial_verb_pair(*pair) for pair in pairwise(words)):
        return "serial verbs"
    return "topicalisation" if _is_topicalized(words) else None


def _split_phrases(words: Sequence[CategorizedWord]) -> list[list[int]]:
    """Return the indices of the `words` that have a symbol, grouped between pauses and commas."""
    phrases: list[list[int]] = [[]]
    for index, (word, category) in enumerate(words):
        if word.follows_pause:
            phrases.append([])
        if category != OMITTED or word.lemma in _ENDEARMENTS:
            phrases[-1].append(index)
    return [phrase for phrase in phrases if phrase]


def _is_vocative(words: Sequence[CategorizedWord], phrase: Sequence[int]) -> bool:
    """Return whether `phrase` is only a name, as in "sit down, Anna". Parsers miss many."""
    is_continuation = phrase[0] > 0 and words[phrase[0] - 1].category in ("det", "c")
    return not is_continuation and all(
        words[index].category == "prop" or words[index].word.lemma in _ENDEARMENTS
        for index in phrase
    )


def _has_tag_question(words: Sequence[CategorizedWord], indices: Sequence[int]) -> bool:
    """Return whether the words at `indices` end in ", is it" or, with no pause, "isn't it"."""
    if len(indices) < 3:
        return False
    *statement, auxiliary, subject = indices
    if (words[auxiliary].category, words[subject].category) != ("aux", "pro"):
        return False
    if words[auxiliary].word.follows_pause:
        return True
    is_negated = (
        words[auxiliary + 1].word.lemma in _NEGATION and not words[auxiliary].word.is_clitic
    )
    categories = [words[index].category for index in statement]
    return (
        is_negated
        and categories[-1] not in ("wh", "c", "comp", "pro")
        and any(category in _VERBS for category in categories)
    )


def _is_compound(first: CategorizedWord, second: CategorizedWord) -> bool:
    """Return whether two adjacent words form one noun, as in "fire truck" and "Mr Brown"."""
    if first.category not in _NOUNS or second.category not in _NOUNS or second.word.follows_pause:
        return False
    if first.category == second.category == "prop":
        return first.word.relation not in _INDIRECT_OBJECT
    return first.word.relation in _NOUN_MODIFIER or second.word.relation in _NAME_CONTINUATION


def _is_serial_verb_pair(first: CategorizedWord, second: CategorizedWord) -> bool:
    """Return whether two adjacent words are serial verbs, as in "go get" and "come see"."""
    is_motion_verb = first.word.lemma in ("go", "come") and first.category in ("v", "vi")
    return is_motion_verb and second.category == "vi" and not second.word.follows_pause


def _is_topicalized(words: Sequence[CategorizedWord]) -> bool:
    """Return whether an object precedes its verb's subject in a statement: "that I like"."""
    for index, (word, category) in enumerate(words):
        if category in ("wh", "aux"):
            return False
        if word.relation == "obj" and word.head is not None and word.position < word.head:
            following = (pair.word for pair in words[index + 1 :])
            return any(w.relation in _SUBJECT and w.head == word.head for w in following)
    return False
