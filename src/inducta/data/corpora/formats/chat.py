"""The parser of CHAT transcripts."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from inducta.core.errors import add_error_location, check_choice
from inducta.data.corpora.formats.chat_headers import Headers, parse_headers
from inducta.data.corpora.formats.chat_main_tier import BULLET, PAUSE, MainTier, parse_main_tier
from inducta.data.corpora.formats.chat_mor_tier import align_mor_tier, split_mor_words
from inducta.data.corpora.records import ParserInput, RawUtterance, Speaker, Turn, TurnBatch
from inducta.data.input_files import DecodedFile

_FILE_START = re.compile(
    r"\s*(?:@(?:UTF8|Begin)\s|@(?:Languages|Participants|PID|Font|Window):|\*[A-Z]{3}:\s)"
)
_TURN_START = re.compile(r"\n(?= *\*)")
_SPEAKER_CODE = re.compile(r" *\*([^\s:]+):")
_TIER_START = re.compile(r"\n *(?:%([^\s:]*):?|@)")
"""The name of a dependent tier, or the start of a header. Other lines are continuations."""
_TIER_NAME = re.compile(r"\n *%([^\s:]+):")
_MAIN_TIER = "main"
_ORTHOGRAPHIC_TIERS = ("wor", "flo", "ort", "eng", "gls")
"""The dependent tiers that are written like the main tier."""
_GRA_TIER_BY_MOR_TIER = {"mor": "gra", "trn": "grt", "umor": "ugra"}
_TIER_MARKUP = re.compile(rf"{BULLET}|{PAUSE}|[‹›〔〕]|(?<!\S)(?:\+?[./!?\"]+|[,*])(?!\S)")


class _Transcript(NamedTuple):
    name: str
    headers: Headers
    first_line: int
    turns: list[str]
    """The text of each main line with its dependent tiers."""


def is_chat(text: str) -> bool:
    """Return whether `text` starts with a CHAT header or a main line."""
    return bool(_FILE_START.match(text))


def parse_chat(source: ParserInput) -> Iterator[TurnBatch]:
    """Yield the turns of each file, in order of the child's age and then of file name."""
    tier = _resolve_tier(source.tier, source.files)
    for transcript in sorted(map(_split_transcript, source.files), key=_get_sort_key):
        parse = partial(_parse_batch, source, transcript, tier)
        yield TurnBatch(_iter_turns(source, transcript), parse)


def _resolve_tier(tier: str | None, files: Sequence[DecodedFile]) -> str:
    """Return `tier` in lower case without its `%`. `pho` also names the user tier `%xpho`."""
    if tier is None:
        return _MAIN_TIER
    names = {name.lower() for file in files for name in set(_TIER_NAME.findall(file.text))}
    name = tier.strip("%: ").lower()
    if f"x{name}" not in names:
        with add_error_location(files[0].name if len(files) == 1 else None):
            check_choice("tier", name, [_MAIN_TIER, *sorted(names)])
    return name


def _split_transcript(file: DecodedFile) -> _Transcript:
    header, *turns = _TURN_START.split("\n" + file.text)
    return _Transcript(file.name, parse_headers(header), header.count("\n") + 1, turns)


def _get_sort_key(transcript: _Transcript) -> tuple[float, str]:
    age = transcript.headers.target_age
    return math.inf if age is None else age, transcript.name


def _iter_turns(source: ParserInput, transcript: _Transcript) -> Iterator[Turn]:
    headers, line = transcript.headers, transcript.first_line
    ages = {code: headers.get_child_age(speaker) for code, speaker in headers.speakers.items()}
    for text in transcript.turns:
        if code := _SPEAKER_CODE.match(text):
            speaker = headers.speakers.get(code[1]) or Speaker(code[1])
            yield Turn(speaker, ages.get(code[1], headers.target_age), line, text[code.end() :])
        else:
            source.statistics.record_malformed("malformed line", transcript.name, line)
        line += text.count("\n") + 1


def _parse_batch(
    source: ParserInput, transcript: _Transcript, tier: str, turns: Iterable[Turn]
) -> Iterator[RawUtterance]:
    for turn in turns:
        main_line, *parts = _TIER_START.split(turn.text)
        tiers = {
            name.lower(): text for name, text in zip(parts[::2], parts[1::2], strict=True) if name
        }
        main = parse_main_tier(main_line)
        if tier != _MAIN_TIER:
            if (text := tiers.get(tier, tiers.get(f"x{tier}"))) is None:
                source.statistics.dropped[f"no %{tier} tier"] += 1
                continue
            words = _split_tier(tier, text)
            main = main._replace(words=words, post_pause_indices=set(), removed=())
        if not main.words:
            source.statistics.dropped["no intelligible words"] += 1
            continue
        is_english = main.language == "eng" if main.language else transcript.headers.is_english
        record = RawUtterance(
            main.words, 1, (), is_english, turn.child_age, None, main.defect, main.removed
        )
        if main.post_pause_indices:
            record = record._replace(pauses=tuple(sorted(main.post_pause_indices)))
        if source.needs_tags:
            record = _add_tags(record, main, tiers, tier, (transcript.name, turn.line))
        yield record


def _split_tier(tier: str, text: str) -> tuple[str, ...]:
    """Return the words of the dependent tier `tier`, without bullets, pauses and terminators."""
    if tier.removeprefix("x") in _GRA_TIER_BY_MOR_TIER:
        return split_mor_words(text)
    if tier.removeprefix("x") in _ORTHOGRAPHIC_TIERS:
        return parse_main_tier(text).words
    return tuple(_TIER_MARKUP.sub(" ", text).split())


def _add_tags(
    record: RawUtterance,
    main: MainTier,
    tiers: dict[str, str],
    tier: str,
    location: tuple[str, int],
) -> RawUtterance:
    """Return `record` with the tags of %mor, or of `tier` if that is a morphological tier."""
    name = tier.removeprefix("x") if tier.removeprefix("x") in _GRA_TIER_BY_MOR_TIER else "mor"
    if (mor_tier := tiers.get(name, tiers.get(f"x{name}"))) is None:
        return record
    gra_name = _GRA_TIER_BY_MOR_TIER[name]
    gra_tier = tiers.get(gra_name) or tiers.get(f"x{gra_name}", "")
    if not (tagged := align_mor_tier(main.words, main.post_pause_indices, mor_tier, gra_tier)):
        return record._replace(tag_error=(f"words and %{name} tier do not align", *location))
    if gra_tier and not tagged[0].relation and not record.defect:
        return record._replace(tagged=tagged, defect=f"%{name} and %{gra_name} tiers do not align")
    return record._replace(tagged=tagged)
