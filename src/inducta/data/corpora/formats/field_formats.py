"""The formats of `data.fieldwork`, as corpora."""

from collections.abc import Iterable, Iterator

from inducta.core.option_types import CorpusFormat
from inducta.data.corpora.records import (
    BLANK_ROW,
    ParserInput,
    RawUtterance,
    Speaker,
    Turn,
    TurnBatch,
)
from inducta.data.fieldwork.cldf import CldfDocument
from inducta.data.fieldwork.document import Document, TierOptions
from inducta.data.fieldwork.elan import ElanDocument
from inducta.data.fieldwork.flex import FlexDocument
from inducta.data.fieldwork.lift import LiftDocument
from inducta.data.fieldwork.textgrid import TextGridDocument
from inducta.data.fieldwork.toolbox import ToolboxDocument

DOCUMENT_CLASSES: dict[CorpusFormat, type[Document]] = {
    "elan": ElanDocument,
    "flex": FlexDocument,
    "lift": LiftDocument,
    "toolbox": ToolboxDocument,
    "textgrid": TextGridDocument,
    "cldf": CldfDocument,
}


def parse_documents(document_class: type[Document], source: ParserInput) -> Iterator[TurnBatch]:
    """Yield the passages of each file of `source`."""
    for file in source.files:
        document = document_class(file, TierOptions(source.tier))
        source.statistics.notices += document.notices
        turns = [
            Turn(Speaker(speaker), None, number, " ".join(words))
            for number, (words, speaker, _) in enumerate(document.passages, 1)
            if words or source.keep_rows
        ]
        yield TurnBatch(turns, _parse_turns)


def _parse_turns(turns: Iterable[Turn]) -> Iterator[RawUtterance]:
    return (RawUtterance(tuple(turn.text.split())) if turn.text else BLANK_ROW for turn in turns)
