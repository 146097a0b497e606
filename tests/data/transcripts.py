"""Builders of small CHAT transcripts."""

PARTICIPANTS = "CHI Nora Target_Child, MOT Mother, FAT Father, BRO Tom Brother"


def make_transcript(*turns, age="2;06.00", language="eng", participants=PARTICIPANTS):
    header = [
        "@UTF8",
        "@Begin",
        f"@Languages:\t{language}",
        f"@Participants:\t{participants}",
        f"@ID:\t{language}|Test|CHI|{age}|female|||Target_Child|||",
    ]
    return "\n".join([*header, *turns, "@End", ""])


def make_turn(main_line, mor=None, relations=None, speaker="MOT"):
    """Return a turn that ends in a period. `relations` has `HEAD|RELATION` per %mor item."""
    lines = [f"*{speaker}:\t{main_line} ."]
    if mor:
        lines.append(f"%mor:\t{mor} .")
    if relations:
        items = [*relations.split(), "1|PUNCT"]
        lines.append("%gra:\t" + " ".join(f"{n}|{item}" for n, item in enumerate(items, 1)))
    return "\n".join(lines)


OWLS = make_turn("owls hoot", "noun|owl-Plur verb|hoot-Fin-Ind-Pres-P3", "2|NSUBJ 2|ROOT")
