"""Classifying speakers as adults or children, by age or by CHAT role."""

from inducta.data.corpora.records import Speaker

DAYS_PER_MONTH = 30
_ADULT_MONTHS = 18 * 12
_CHILD_ROLES = {"target_child", "child", "boy", "girl", "playmate", "teenager"}
_NON_PERSON_ROLES = {"environment", "media", "text", "toy", "playrole", "non_human", "lena"}
_GROUP_BY_NEUTRAL_ROLE = {
    **dict.fromkeys(["brother", "sister", "sibling", "cousin", "friend", "student"], "children"),
    **dict.fromkeys(["participant", "speaker", "subject", "informant", "partner"], "adults"),
    **dict.fromkeys(["relative", "visitor", "guest", "member", "male", "female"], "adults"),
    **dict.fromkeys(["other", "audience", ""], "adults"),
    **dict.fromkeys(["group", "unidentified", "uncertain"]),
}
"""The roles that do not imply an age, and the group of each in a recording with a child."""


def classify_speaker(speaker: Speaker) -> str | None:
    """Return `adults`, `children` or None, by the speaker's age if known, and otherwise by role."""
    role = speaker.role.lower()
    if speaker.age:
        return "adults" if speaker.age >= _ADULT_MONTHS else "children"
    if role in _CHILD_ROLES or (speaker.code == "CHI" and role in _GROUP_BY_NEUTRAL_ROLE):
        return "children"
    if role in _NON_PERSON_ROLES:
        return None
    return _GROUP_BY_NEUTRAL_ROLE.get(role, "adults") if speaker.has_child else "adults"


def has_uncertain_group(speaker: Speaker) -> bool:
    """Return whether `classify_speaker` has neither an age nor a role that implies one."""
    is_neutral = bool(speaker.role) and speaker.role.lower() in _GROUP_BY_NEUTRAL_ROLE
    return is_neutral and speaker.has_child and not speaker.age and speaker.code != "CHI"
