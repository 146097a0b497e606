"""The headers of a CHAT transcript: its language, its participants and their ages."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from inducta.data.corpora.records import Speaker
from inducta.data.corpora.speaker_roles import DAYS_PER_MONTH, classify_speaker

_HEADER = re.compile(r"^ *@([^:\n]+):(.*(?:\n[^@\n].*)*)", re.MULTILINE)
_AGE = re.compile(r"(\d{1,3})(?:;(\d{0,2})(?:\.(\d{0,2}))?)?(?!\d)")
_DATE = re.compile(r"(\d\d?)-([A-Z]{3})-(\d{4})")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_ID_CODE, _ID_AGE, _ID_ROLE = 2, 3, 7
"""Field indices in an @ID header."""


class Headers(NamedTuple):
    """The headers that precede the first utterance. Ages are in months."""

    is_english: bool | None
    speakers: dict[str, Speaker]
    target_age: float | None
    """None if unknown, or if there are target children of several ages and none is CHI."""

    def get_child_age(self, speaker: Speaker) -> float | None:
        """Return the age of `speaker` if that is a child, and otherwise of the target child."""
        is_child = speaker.age is not None and classify_speaker(speaker) == "children"
        return speaker.age if is_child or _is_target(speaker) else self.target_age


def parse_headers(text: str) -> Headers:
    """Parse the header lines in `text`."""
    pairs = [(" ".join(key.lower().split()), value.strip()) for key, value in _HEADER.findall(text)]
    values = dict(pairs)
    entries = (entry.split() for entry in values.get("participants", "").split(","))
    roles = {entry[0]: entry[-1] if entry[1:] else "" for entry in entries if entry}
    ages: dict[str, str] = {}
    for value in (value for key, value in pairs if key == "id"):
        fields = [field.strip() for field in value.split("|")] + [""] * _ID_ROLE
        code = fields[_ID_CODE]
        ages[code], roles[code] = fields[_ID_AGE], roles.get(code) or fields[_ID_ROLE]
    speakers = [
        Speaker(code, role, _find_age(code.lower(), ages.get(code), values))
        for code, role in roles.items()
    ]
    has_child = any(classify_speaker(s._replace(has_child=False)) == "children" for s in speakers)
    by_code = {speaker.code: speaker._replace(has_child=has_child) for speaker in speakers}
    targets = [by_code["CHI"]] if "CHI" in by_code else filter(_is_target, speakers)
    target_ages = {speaker.age for speaker in targets} - {None}
    languages = re.findall(r"\w+", values.get("languages", "").lower())
    is_english = languages[0] in ("eng", "en") if languages else None
    return Headers(is_english, by_code, target_ages.pop() if len(target_ages) == 1 else None)


def _is_target(speaker: Speaker) -> bool:
    return speaker.role.lower() == "target_child"


def _find_age(code: str, declared: str | None, values: dict[str, str]) -> float | None:
    """Return the `declared` age, or that in `@Age of`, or the time from `@Birth of` to `@Date`."""
    if match := _AGE.match(declared or values.get(f"age of {code}", "")):
        years, months, days = (int(field or 0) for field in match.groups())
        return 12 * years + months + days / DAYS_PER_MONTH
    birth, today = (_parse_date(values.get(key, "")) for key in (f"birth of {code}", "date"))
    if birth is None or today is None or today < birth:
        return None
    months, days = 12 * (today.year - birth.year) + today.month - birth.month, today.day - birth.day
    if days < 0:
        months, days = months - 1, days + monthrange(birth.year, birth.month)[1]
    return months + min(days, DAYS_PER_MONTH - 1) / DAYS_PER_MONTH


def _parse_date(text: str) -> date | None:
    with suppress(ValueError):
        if match := _DATE.match(text.upper()):
            return date(int(match[3]), _MONTHS.index(match[2]) + 1, int(match[1]))
    return None
