"""Toolbox (Shoebox) files in Standard Format: interlinear texts and lexicons."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from inducta.data.fieldwork.document import (
    Analyzer,
    Document,
    Passage,
    Role,
    TierOptions,
    classify_tier,
    is_added_tier,
    list_added_fields,
    make_tier_name,
    select_by_role,
)
from inducta.data.fieldwork.interlinear import (
    Analysis,
    Morpheme,
    clean_word,
    pair_lines,
    parse_morphemes,
    split_words,
)
from inducta.data.input_files import DecodedFile

_FIELD = re.compile(r"^\ufeff?\\(?P<marker>\S+)(?P<value>.*(?:\n(?!\\).*)*)", re.MULTILINE)
_REST_OF_LINE = re.compile(r".*\n?")
_MARKED_LINE = re.compile(r"\\[A-Za-z_][\w@.-]*(?:\s|$)")
_SNIFFED_CHARACTERS = 5000
_HEADWORD_MARKERS = ("lx", "lex", "lexeme")
_ALLOMORPH_MARKERS = ("a", "va")
_RECORD_MARKER = "ref"
_WIDTH_FUNCTIONS: tuple[Callable[[str], int], ...] = (
    lambda text: len(text.encode()),
    len,
    lambda text: sum(not unicodedata.combining(character) for character in text),
)
"""Toolbox aligns columns by bytes, and other editors by code points or by visible characters."""


class _Field(NamedTuple):
    """A `marker`, the `value` after it with its leading spaces, and the offset of its end."""

    marker: str
    value: str
    end: int


class _Bundle(NamedTuple):
    """A line of the text or a headword, and the fields that annotate it."""

    head: _Field
    fields: list[_Field]

    def find_field(self, markers: Sequence[str]) -> _Field | None:
        return next((field for field in self.fields if field.marker in markers), None)


class ToolboxDocument(Document):
    """A Toolbox file. The lines that one `\\ref` record wraps are one passage."""

    extensions = (".sfm", ".tbt")

    def __init__(self, file: DecodedFile, options: TierOptions) -> None:
        super().__init__(file, options)
        fields = _parse_fields(file.text)
        self.markers = list(dict.fromkeys(field.marker for field in fields if field.value.strip()))
        headwords = [marker for marker in self.markers if marker.lower() in _HEADWORD_MARKERS]
        self.is_lexicon = bool(headwords)
        defaults = headwords or select_by_role(self.markers, Role.TEXT)
        defaults = defaults or select_by_role(self.markers, Role.WORD)
        if not (marker := self._resolve_marker(options.tier) or next(iter(defaults), None)):
            raise self.make_tier_error("no marker is clearly the text", self.markers)
        self.marker, self.groups = marker, list[list[int]]()
        """The indices of the bundles of each passage."""
        bundles, is_open = _bundle_fields(fields, marker), False
        has_records = _RECORD_MARKER in self.markers and not self.is_lexicon
        for index, bundle in enumerate(bundles):
            if not is_open:
                self.groups.append([])
            self.groups[-1].append(index)
            is_open = has_records and not bundle.find_field([_RECORD_MARKER, "ft"])
        texts = (" ".join(bundles[index].head.value for index in group) for group in self.groups)
        self.passages = [Passage(split_words(text)) for text in texts]

    @staticmethod
    def is_match(text: str) -> bool:
        """Return whether `text` has Toolbox's header, or most of its first lines have a marker."""
        lines = [line for line in text[:_SNIFFED_CHARACTERS].split("\n") if line.strip()]
        marked_count = sum(bool(_MARKED_LINE.match(line)) for line in lines)
        return text.lstrip().startswith("\\_sh ") or 2 * marked_count > len(lines) > 0

    def _resolve_marker(self, name: str | None) -> str | None:
        if name is not None and name.lstrip("\\") not in self.markers:
            raise self.make_tier_error(f"there is no marker {name!r} with text", self.markers)
        return name and name.lstrip("\\")

    def _read_bundles(self) -> list[_Bundle]:
        """Return the bundles without normalization, which would shift columns and offsets."""
        return _bundle_fields(_parse_fields(self.read_verbatim()), self.marker)

    def _select_gloss_markers(self, is_added: bool) -> list[str]:
        markers = (marker for marker in self.markers if is_added_tier(marker) == is_added)
        return select_by_role(markers, Role.GLOSS)

    def iter_analyses(self) -> Iterator[tuple[str, Analysis]]:
        """Yield the words of each line whose morphemes align with it."""
        named = self._resolve_marker(self.options.analysis_tier)
        markers = [named] if named else select_by_role(self.markers, Role.MORPH)
        if (is_added := any(map(is_added_tier, markers))) and not named:
            self.note_unreviewed(markers[0])
        gloss_markers = [] if self.is_lexicon else self._select_gloss_markers(is_added)
        unaligned_count = 0
        for bundle in self._read_bundles():
            if (morphs := bundle.find_field(markers)) and morphs.value.strip():
                lines = bundle.head, morphs, bundle.find_field(gloss_markers) or _Field("", "", 0)
                pairs = pair_lines(*(field.value for field in lines)) or _pair_columns(*lines)
                unaligned_count += not pairs
                yield from pairs
        if unaligned_count:
            notice = f"lines whose morphemes do not align with their words: {unaligned_count:,}"
            self.notices.append(f"{self.file.name}: skipped {notice}.")

    def iter_lexicon(self) -> Iterator[Morpheme]:
        """Yield each headword and its alternate forms, with the first gloss."""
        gloss_markers = self._select_gloss_markers(False)
        for bundle in self._read_bundles() if self.is_lexicon else ():
            gloss = (
                " ".join(field.value.split()) if (field := bundle.find_field(gloss_markers)) else ""
            )
            for morpheme in parse_morphemes([bundle.head.value.strip()]):
                yield morpheme._replace(gloss=gloss)
                for field in bundle.fields:
                    if field.marker in _ALLOMORPH_MARKERS:
                        for form, *_ in parse_morphemes([field.value.strip()]):
                            yield Morpheme(form, morpheme.label, gloss, morpheme.form)

    def add_words(self, utterances: Sequence[Sequence[str]]) -> bytes:
        """Add a field with the words of each passage."""
        bundles, marker = self._read_bundles(), make_tier_name(Role.WORD, self.markers)
        insertions = {
            self._find_end(bundles[group[-1]]): [f"\\{marker} {' '.join(words)}"]
            for group, words in zip(self.groups, utterances, strict=True)
            if words
        }
        return self.insert_lines(self.read_verbatim(), insertions)

    def add_morphs(self, analyze: Analyzer) -> bytes:
        """Add fields with the hyphenated analysis of each line."""
        fields = list_added_fields(analyze(word) for p in self.passages for word in p.words)
        markers = {role: make_tier_name(role, self.markers) for role in fields}
        insertions = {}
        for bundle in self._read_bundles():
            if analyses := list(filter(None, map(analyze, split_words(bundle.head.value)))):
                insertions[self._find_end(bundle)] = [
                    f"\\{markers[role]} " + " ".join("-".join(map(get_value, a)) for a in analyses)
                    for role, get_value in fields.items()
                ]
        return self.insert_lines(self.read_verbatim(), insertions)

    def _find_end(self, bundle: _Bundle) -> int:
        """Return the offset after the interlinear lines of `bundle`, which must stay adjacent."""
        end = bundle.head.end
        for field in () if self.is_lexicon else bundle.fields:
            if field.marker in (_RECORD_MARKER, "id") or _is_translation(field.marker):
                break
            end = field.end
        return end


def _is_translation(marker: str) -> bool:
    return marker not in ("ps", "pos") and classify_tier(marker)[0] == Role.OTHER


def _parse_fields(text: str) -> list[_Field]:
    """Return the fields of `text`. A line without a marker continues the field before it."""
    fields = []
    for match in _FIELD.finditer(text):
        value = match["value"].rstrip()
        line_end = _REST_OF_LINE.match(text, match.start("value") + len(value))
        assert line_end
        fields.append(_Field(match["marker"], value, line_end.end()))
    return fields


def _bundle_fields(fields: Iterable[_Field], marker: str) -> list[_Bundle]:
    bundles = []
    for field in fields:
        if field.marker == marker:
            bundles.append(_Bundle(field, []))
        elif bundles:
            bundles[-1].fields.append(field)
    return bundles


def _pair_columns(text: _Field, morphs: _Field, glosses: _Field) -> list[tuple[str, Analysis]]:
    """Return the analyses of a line in which each word starts in the column of a morpheme."""
    for measure_width in _WIDTH_FUNCTIONS:
        words, forms, glossed = (
            {measure_width(f.value[: m.start()]): m[0] for m in re.finditer(r"\S+", f.value)}
            for f in (text, morphs, glosses)
        )
        if all(column in forms for column, word in words.items() if clean_word(word)):
            columns = list(words)
            groups: list[list[int]] = [[] for _ in columns]
            for column in forms if columns else ():
                groups[max(bisect_right(columns, column) - 1, 0)].append(column)
            analyses = (
                parse_morphemes(map(forms.__getitem__, group), (glossed.get(c, "") for c in group))
                for group in groups
            )
            pairs = zip(map(clean_word, words.values()), analyses, strict=True)
            return [(word, analysis) for word, analysis in pairs if word and analysis]
    return []
