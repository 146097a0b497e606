"""The parser of CoNLL-U, CoNLL-U Plus, and the earlier CoNLL-X and CoNLL-2009."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from inducta.data.corpora.corpus import Arc
from inducta.data.corpora.formats.brackets import unescape_token
from inducta.data.corpora.punctuation import is_punctuation, marks_pause
from inducta.data.corpora.records import ParserInput, RawUtterance, Speaker, Turn, TurnBatch, Word

_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_HEAD_COLUMN = _COLUMNS.index("HEAD")
_CONLL_2009_COLUMNS = (
    *("ID", "FORM", "LEMMA", "PLEMMA", "XPOS", "PPOS", "FEATS", "PFEAT", "HEAD", "PHEAD"),
    *("DEPREL", "PDEPREL", "FILLPRED", "PRED"),
)
"""A column follows these for each predicate of the sentence."""
_DECLARED_COLUMNS = re.compile(r"\s*#\s*global\.columns\s*=(.*\bFORM\b.*)")
_CONLL_2009_START = re.compile(r"\s*1(?:\t[^\t\n]+){7}\t\d+\t(?:\d+|_)(?:\t[^\t\n]+){2}\t[Y_]\t")
_CONLL_X_START = re.compile(r"\s*1(?=.*\t_\t)(?:\t[^\t\n]+){5}\t\d+\t[^\d\s]\S*\n(?:2\t|\n)")
"""CoNLL-X without its last two columns, as MaltParser reads it."""
_SAMPLE_CHARACTERS = 20_000
_WORD_LINE = re.compile(r"^ *\d+(?:\t[^\t\n]*){9}\s*$", re.MULTILINE)
_SPACED_FILE_START = re.compile(r"\s*(?:#.*\n\s*)*1(?:-\d+)?(?:[ \t]+\S+){5}[ \t]+(?:\d+|_)\s.*_")
_WORD_ID = re.compile(r"\d{1,9}([-.]\d+)?")
_ENGLISH_FILE_NAME = re.compile(r"(?:^|[/\\])en_[^/\\]*$")


def is_conllu(text: str) -> bool:
    """Return whether `text` has numbered word lines of ten fields, with a head or `_`."""
    if _find_columns(text) != _COLUMNS:
        return True
    first = _WORD_LINE.search(text, 0, _SAMPLE_CHARACTERS)
    if first is None:
        return bool(_SPACED_FILE_START.match(text)) and text.lstrip().startswith("# ")
    fields = first[0].split("\t")
    upos, head = fields[3], fields[6]
    return head == "_" or (head.isdecimal() and not upos.isdecimal() and "_" in fields)


def _find_columns(text: str) -> tuple[str, ...]:
    """Return the names of the columns of `text`, by its declaration or its first word line."""
    if declaration := _DECLARED_COLUMNS.match(text):
        return tuple(declaration[1].split())
    if _CONLL_2009_START.match(text):
        return _CONLL_2009_COLUMNS
    return _COLUMNS[:-2] if _CONLL_X_START.match(text) else _COLUMNS


def _reorder_fields(fields: list[str], columns: tuple[str, ...], position: int) -> list[str]:
    """Return `fields`, named by `columns`, in the order of CoNLL-U, or [] if some are absent."""
    if len(fields) < len(columns):
        return []
    values = {"ID": str(position)} | dict(zip(columns, fields, strict=False))
    return [values.get(name, "_") for name in _COLUMNS]


def parse_conllu(source: ParserInput) -> Iterator[TurnBatch]:
    """Yield the sentences of each file, with the speakers and ages in their comments."""
    for file in source.files:
        parse = partial(_parse_batch, source, file.name, _find_columns(file.text))
        yield TurnBatch(_iter_turns(file.text), parse)


def _iter_turns(text: str) -> Iterator[Turn]:
    for start, lines in _split_sentences(text):
        comments = dict(_split_key_value(line.lstrip("# ")) for line in lines if line[0] == "#")
        age_text = comments.get("speaker_age", "")  # in UD-CHILDES, always the child's age
        age = float(age_text) if re.fullmatch(r"\d+(\.\d*)?", age_text) else None
        speaker = Speaker(comments.get("speaker", ""), comments.get("speaker_role", ""))
        if word_lines := [line for line in lines if line[0] != "#"]:
            yield Turn(speaker, age, start, "\n".join(word_lines))


def _parse_batch(
    source: ParserInput, name: str, columns: tuple[str, ...], turns: Iterable[Turn]
) -> Iterator[RawUtterance]:
    """Yield the syntactic words of `turns`, ignoring multiword tokens and empty nodes."""
    is_english = True if _ENGLISH_FILE_NAME.search(name) else None
    for turn in turns:
        rows = [_split_fields(line) for line in turn.text.split("\n")]
        if columns != _COLUMNS:
            rows = [_reorder_fields(row, columns, position) for position, row in enumerate(rows, 1)]
        if not all(len(row) == len(_COLUMNS) and _WORD_ID.fullmatch(row[0]) for row in rows):
            yield from source.drop_row("a word line is not ten fields", name, turn.line)
            continue
        rows = [row for row in rows if row[0].isdecimal()]
        if words := tuple(_iter_words(rows)):
            yield RawUtterance(
                tuple(word.form for word in words),
                tagged=words if all(word.tag != "_" for word in words) else (),
                is_english=is_english,
                age=turn.child_age,
                removed=("punctuation",) * (len(rows) - len(words)),
                pauses=_find_pauses(rows, words),
                arcs=_extract_arcs(rows, words),
            )
        else:
            yield from source.drop_row("no words", name)


def _find_pauses(rows: Sequence[Sequence[str]], words: Sequence[Word]) -> tuple[int, ...]:
    """Return the index in `words` of each word that follows a comma or a similar mark in `rows`."""
    positions = [word.position for word in words]
    marks = (int(row[0]) for row in rows[:-1] if marks_pause(row[1]))
    return tuple(bisect_left(positions, mark) for mark in marks if mark not in positions)


def _extract_arcs(rows: Sequence[Sequence[str]], words: Sequence[Word]) -> tuple[Arc, ...]:
    """Return the arcs of `words`, or none if `rows` are not parsed.

    A dependent of punctuation is attached to that punctuation's head.
    """
    heads = {row[0]: row[_HEAD_COLUMN] for row in rows}
    if not all(map(str.isdecimal, heads.values())):
        return ()
    indices = {str(word.position): index for index, word in enumerate(words)}
    arcs = []
    for word in words:
        head, visited = str(word.head), set()
        while head not in indices and head in heads and head not in visited:
            visited.add(head)
            head = heads[head]
        arcs.append((indices.get(head), word.relation))
    return tuple(arcs)


def _split_sentences(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each sentence's first line number and its lines, even if no blank line ends it."""
    numbered_lines = enumerate(map(str.strip, text.split("\n")), 1)
    for _, block in groupby(numbered_lines, key=lambda pair: bool(pair[1])):
        lines: list[str] = []
        start, has_words = 0, False
        for number, line in block:
            if has_words and line.startswith(("#", "1\t", "1-")):
                yield start, lines
                start, lines, has_words = 0, [], False
            start = start or number
            has_words = has_words or bool(re.match(r"[1-9]\d*\t", line))
            lines.append(line)
        if any(lines):
            yield start, lines


def _split_fields(line: str) -> list[str]:
    return [field.strip() or "_" for field in line.split("\t")] if "\t" in line else line.split()


def _split_key_value(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    return key.strip(), value.strip()


def _iter_words(rows: Sequence[Sequence[str]]) -> Iterator[Word]:
    follows_pause = False
    for word_id, form, lemma, upos, xpos, feats, head, relation, _, misc in rows:
        if "B-" in form or "\\/" in form:
            form = unescape_token(form)
        if is_punctuation(form, xpos if upos == "_" else upos):
            follows_pause = follows_pause or form == ","
            continue
        form = "_".join(form.split())
        lemma = form if lemma == "_" else "_".join(lemma.split())
        features = map(_split_key_value, feats.split("|"))
        if segmentation := re.search(r"(?:^|\|)MSeg=([^|]+)", misc):
            morphemes = tuple(re.findall(r"[^-=\s]+", segmentation[1]))
        else:
            morphemes = (lemma,) if feats == "_" else (lemma, f"-{feats}")
        yield Word(
            form,
            tag=xpos if upos == "_" else upos,
            lemma=lemma,
            features=(*[name if value == "Yes" else value for name, value in features], xpos),
            morphemes=morphemes,
            relation="" if relation == "_" else relation.lower().replace(":", "-"),
            position=int(word_id),
            head=int(head) or None if head.isdecimal() and len(head) < 10 else None,
            follows_pause=follows_pause,
            is_clitic=form.startswith(("'", "’", "n't", "n’t")),
        )
        follows_pause = False
