"""The select stage: filtering utterances by speaker and by the age of the target child."""

import math
import re
from collections.abc import Iterable, Sequence

from inducta.core.errors import InductaError, check_choice
from inducta.data.corpora.records import (
    LineRecords,
    RawUtterance,
    ReadStatistics,
    Speaker,
    Turn,
    TurnBatch,
)
from inducta.data.corpora.speaker_roles import DAYS_PER_MONTH, classify_speaker, has_uncertain_group

Speakers = str | Sequence[str]
Ages = str | tuple[float | None, float | None]

_GROUPS = ("adults", "children", "all")
_AGE = re.compile(r"(?P<years>\d+);(?:(?P<month>\d+)(?:\.(?P<day>\d*))?)?|(?P<months>\d+)")


def select_utterances(
    name: str,
    parsed: Iterable[RawUtterance | TurnBatch],
    speakers: Speakers | None,
    ages: Ages | None,
    default_speakers: str | None,
    statistics: ReadStatistics,
) -> Sequence[RawUtterance]:
    """Return the utterances of the corpus `name` that match `speakers` and `ages`.

    default_speakers : used if `speakers` is None. It is None for a format without speakers.
    """
    if default_speakers is None and (speakers not in (None, "all") or ages is not None):
        cause = f"this corpus has no speakers or ages, got speakers={speakers!r} and ages={ages!r}"
        raise InductaError(cause, file=name, remedy="Omit --speakers and --ages")
    if isinstance(parsed, LineRecords):
        return parsed
    selection = (default_speakers or "all") if speakers is None else speakers
    if speakers is None and selection == "adults":
        parsed = [
            item._replace(turns=list(item.turns)) if isinstance(item, TurnBatch) else item
            for item in parsed
        ]
        present = {
            turn.speaker for item in parsed if isinstance(item, TurnBatch) for turn in item.turns
        }
        if present and "adults" not in map(classify_speaker, present):
            statistics.notices.append(f"{name}: no speaker is an adult, so all are included.")
            selection = "all"
    speaker_filter = SpeakerFilter(selection, ages, statistics)
    utterances: list[RawUtterance] = []
    for item in parsed:
        if isinstance(item, TurnBatch):
            utterances += item.parse(filter(speaker_filter.accept_turn, item.turns))
        else:
            utterances.append(item)
    speaker_filter.check_matches(name)
    if uncertain := ", ".join(speaker_filter.list_uncertain_speakers()):
        statistics.notices.append(f"{name}: no age is given for {uncertain}; see --speakers.")
    if speakers is None and selection == "all" and "Target_Child" in statistics.speakers:
        statistics.notices.append(f"{name}: the child's speech is included; see --speakers adults.")
    return utterances


class SpeakerFilter:
    """A predicate on turns that also records which speakers and ages the corpus has."""

    def __init__(self, speakers: Speakers, ages: Ages | None, statistics: ReadStatistics) -> None:
        joined = speakers if isinstance(speakers, str) else ",".join(speakers)
        self._names = re.findall(r"[^\s,*]+", joined.lower())
        self._age_range = None if ages is None else _parse_age_range(ages)
        self._statistics = statistics
        self._matches: dict[Speaker, tuple[str, bool]] = {}  # (label, is_selected)
        self._seen_ages: set[float] = set()

    def accept_turn(self, turn: Turn) -> bool:
        """Count `turn` in the statistics, and return whether it is selected."""
        speaker, age = turn.speaker, turn.child_age
        if (match := self._matches.get(speaker)) is None:
            names = ("all", classify_speaker(speaker), speaker.code.lower(), speaker.role.lower())
            match = self._matches[speaker] = str(speaker), any(n in names for n in self._names)
        label, is_selected = match
        if not is_selected:
            self._statistics.other_speakers[label or "unnamed"] += 1
            return False
        if label:
            self._statistics.speakers[label] += 1
        if self._age_range is None:
            return True
        if age is not None:
            self._seen_ages.add(age)
            if self._age_range[0] <= age < self._age_range[1]:
                return True
        self._statistics.dropped["no age given" if age is None else "outside the chosen ages"] += 1
        return False

    def list_uncertain_speakers(self) -> list[str]:
        """Describe each speaker whose selection depends on a role that does not imply an age."""
        if "all" in self._names or {"adults", "children"}.isdisjoint(self._names):
            return []
        descriptions = (
            f"{'the included' if is_selected else 'the excluded'} {label}"
            for speaker, (label, is_selected) in self._matches.items()
            if has_uncertain_group(speaker)
        )
        return list(dict.fromkeys(descriptions))

    def check_matches(self, source: str) -> None:
        """Raise `InductaError` if a speaker name is unknown, or no turn of `source` matched."""
        seen = {name for speaker in self._matches for name in (speaker.code, speaker.role)}
        for name in self._names:
            check_choice("speakers", name, [*sorted(n.lower() for n in seen if n), *_GROUPS])
        if self._matches and not any(is_selected for _, is_selected in self._matches.values()):
            cause = f'no utterance matches speakers "{", ".join(self._names)}"'
            available = ", ".join(self._statistics.other_speakers)
            raise InductaError(cause, file=source, remedy=f"Choose all, or any of {available}")
        bounds, ages = self._age_range, self._seen_ages
        if bounds and not any(bounds[0] <= age < bounds[1] for age in ages):
            remedy = "The corpus records no ages, so omit --ages"
            if ages:
                youngest, oldest = format_age(min(ages)), format_age(max(ages))
                remedy = f"Its ages run from {youngest} to {oldest}; a plain number means months"
            raise InductaError("no utterance is within --ages", file=source, remedy=remedy)


def format_age(months: float) -> str:
    """Format an age in `months` as years;months."""
    years, month = divmod(int(months), 12)
    return f"{years};{month:02}"


def _parse_age_range(ages: Ages) -> tuple[float, float]:
    """Convert `ages` to a half-open interval in months."""
    if not isinstance(ages, str):
        minimum, maximum = ages
        return minimum or 0, math.inf if maximum is None else math.floor(maximum) + 1
    bounds = [bound.strip() for bound in re.split(r"[-–]", ages)]
    if len(bounds) > 2 or not any(bounds) or not all(map(_AGE.fullmatch, filter(None, bounds))):
        remedy = "Write years;months in quotes, as in '2;6-3;0', or months, as in 30-36"
        raise InductaError(f"ages must be an age range, got {ages!r}", remedy=remedy)
    start = _parse_age(bounds[0])[0] if bounds[0] else 0
    return start, _parse_age(bounds[-1])[1] if bounds[-1] else math.inf


def _parse_age(age: str) -> tuple[float, float]:
    """Return the start and end, in months, of the year, month or day that `age` specifies."""
    (match,) = _AGE.finditer(age)
    start = 12 * int(match["years"] or 0) + int(match["month"] or match["months"] or 0)
    if match["day"]:
        day = int(match["day"])
        return start + (day - 0.5) / DAYS_PER_MONTH, start + (day + 0.5) / DAYS_PER_MONTH
    return start, start + (1 if match["month"] or match["months"] else 12)
