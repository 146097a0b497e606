"""Mapping part-of-speech tags to syntactic categories, by a table that users can replace."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from inducta.core.protocols import PathLike
from inducta.data.corpora.records import Word
from inducta.data.spreadsheets.reader import read_sheet
from inducta.data.spreadsheets.sheet import COMMENT_HEADINGS

ENGLISH_MAPPING = Path(__file__).with_name("english-categories.csv")
OMITTED = "-"
"""The category of a word that produces no symbol."""
_CONTEXT_COLUMNS = ("relation", "head", "dependents")
_CONDITION_COLUMNS = ("tag", "lemma", "features", *_CONTEXT_COLUMNS)


class _Rule(NamedTuple):
    conditions: dict[str, re.Pattern[str]]
    category: str
    needs_context: bool

    def is_match(self, **values: Iterable[str]) -> bool:
        """Return whether, for each column in `values`, some value meets the rule's condition."""
        for column, pattern in self.conditions.items():
            if column in values and not any(map(pattern.match, values[column])):
                return False
        return True


class CategoryMapping:
    """An ordered table of rules. The first rule that matches a word determines its category."""

    def __init__(self, path: PathLike = ENGLISH_MAPPING) -> None:
        sheet = read_sheet(path, expected_headings=["category"])
        sheet.require_column("tag")
        category_column = sheet.require_column("category")
        columns = {
            name: i for name in _CONDITION_COLUMNS if (i := sheet.find_column(name)) is not None
        }
        has_row_numbers = not sheet.header.cells[0]  # as written by R and pandas
        comment_count = sum(sheet.find_column(heading) is not None for heading in COMMENT_HEADINGS)
        if len(sheet.header.cells) > len(columns) + 1 + has_row_numbers + comment_count:
            cause = f"the header has an unknown column: {sheet.formatted_header}"
            remedy = f"Choose from {', '.join(_CONDITION_COLUMNS)}, category and note"
            raise sheet.make_error(cause, sheet.header.line, remedy)
        self._rules: list[_Rule] = []
        self._rules_by_tag: dict[str, list[_Rule]] = {}
        self._rules_by_word: dict[tuple[object, ...], list[_Rule]] = {}
        for line, cells in sheet.rows:
            category = cells[category_column]
            conditions = {
                name: _compile_condition(name, cells[i]) for name, i in columns.items() if cells[i]
            }
            if len(category.split()) == 1:
                needs_context = any(name in conditions for name in _CONTEXT_COLUMNS)
                self._rules.append(_Rule(conditions, category, needs_context))
            elif conditions or category:
                cause = f"category must be one word, got {category!r}"
                raise sheet.make_error(cause, line, f"To omit the matching words, write {OMITTED}")

    def categorize_words(self, words: Sequence[Word]) -> list[str | None]:
        """Return the category of each of an utterance's `words`, or None if no rule matches."""
        heads = {word.position: [word.relation] for word in words}
        dependents: dict[int | None, set[str]] = defaultdict(set)
        for word in words:
            dependents[word.head].add(word.relation)
        return [
            self._match_word(word, heads.get(word.head or -1, ()), dependents[word.position])
            for word in words
        ]

    def _match_word(self, word: Word, head: Iterable[str], dependents: Iterable[str]) -> str | None:
        """Return the category of `word`, given the relations of its `head` and `dependents`."""
        key = (word.tag, word.lemma, word.features)
        rules = self._rules_by_word.get(key)
        if rules is None:
            if word.tag not in self._rules_by_tag:
                matching = [rule for rule in self._rules if rule.is_match(tag=[word.tag])]
                self._rules_by_tag[word.tag] = matching
            rules = self._rules_by_word[key] = [
                rule
                for rule in self._rules_by_tag[word.tag]
                if rule.is_match(lemma=[word.lemma], features=word.features)
            ]
        for rule in rules:
            if not rule.needs_context or rule.is_match(
                relation=[word.relation], head=head, dependents=dependents
            ):
                return rule.category
        return None


def _compile_condition(column: str, cell: str) -> re.Pattern[str]:
    """Compile the space-separated glob patterns in `cell`. Only lemmas are case-sensitive."""
    if column in _CONTEXT_COLUMNS:
        cell = cell.replace(":", "-")
    alternatives = "|".join(map(translate, cell.split()))
    return re.compile(alternatives, 0 if column == "lemma" else re.IGNORECASE)
