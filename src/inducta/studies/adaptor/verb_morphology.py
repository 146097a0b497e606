"""Splitting English verbs into a stem and a suffix."""

from collections import Counter
from statistics import mean

from inducta.adaptor.segmentation.morphemes import morphs
from inducta.data.spreadsheets.reader import read_sheet
from inducta.studies.adaptor.common import run_learner
from inducta.studies.frame import (
    Comparison,
    Findings,
    ReplicationRate,
    ResultTable,
    Settings,
    Study,
)

VERBS = "en-ewt-verbs.tsv"


def derive_gold_split(form: str, lemma: str, tag: str) -> tuple[str, ...]:
    """Split `form` into a stem and the suffix that `tag` implies, if `form` ends with it."""
    endings = {"VBG": ["ing"], "VBD": ["ed"], "VBN": ["ed", "en"], "VBZ": ["s"]}.get(tag, [])
    if tag == "VBZ" and form in (f"{lemma}es", f"{lemma[:-1]}ies"):
        endings = ["es"]
    elif tag == "VBN" and form == f"{lemma}n" and not lemma.endswith("e"):
        endings = ["n"]
    for ending in endings:
        if form != lemma and form.endswith(ending) and len(form) > len(ending) + 1:
            return form.removesuffix(ending), ending
    return (form,)


def run_verb_morphology(settings: Settings) -> Findings:
    """Train on the distinct forms, and count those whose split equals the gold split."""
    sheet = read_sheet(settings.require_path(VERBS))
    gold: Counter[tuple[str, ...]] = Counter()
    for _, (form, lemma, tag, count) in (sheet.header, *sheet.rows):
        gold[derive_gold_split(form, lemma, tag)] += int(count)
    forms = list(dict.fromkeys(map("".join, gold)))

    def compute_accuracy(correct: list[tuple[str, ...]]) -> tuple[float, float]:
        return sum(gold[split] for split in correct) / gold.total(), len(correct) / len(gold)

    scores, suffixes = [], Counter[str]()
    for seed in settings.seeds:
        result = run_learner(morphs, settings, forms, model="stem-suffix", seed=seed)
        scores.append(
            compute_accuracy([split for split in gold if result["".join(split)].morphs == split])
        )
        suffixes.update({m.form: n for m, n in result.lexicon.items() if m.label == "suffix"})
    tokens, types = map(mean, zip(*scores, strict=True))
    unsplit = compute_accuracy([split for split in gold if len(split) == 1])
    top_suffixes = [(f"-{form}", n / len(scores)) for form, n in suffixes.most_common(12)]
    return Findings(
        [
            Comparison("tokens split correctly", 0.70, tokens),
            Comparison("types split correctly", 0.66, types),
            Comparison("tokens, if nothing is split", None, unsplit[0]),
            Comparison("types, if nothing is split", None, unsplit[1]),
        ],
        [
            ReplicationRate.from_outcomes(
                "more types are correct than if nothing is split",
                (t > unsplit[1] for _, t in scores),
            )
        ],
        [ResultTable("The most frequent suffixes", ("suffix", "forms"), top_suffixes)],
        notes=[
            "The published figures are for 7,170 verb types of the Penn Treebank, which is not "
            f"public. These are {len(gold):,} types from the English Web Treebank, with splits "
            "derived by rule from their lemmas and tags. An irregular form has no suffix, and "
            "the stem of 'making' is 'mak', so 'mak-e' counts as wrong."
        ],
    )


STUDY = Study(
    "Stems and suffixes of English verbs",
    "Johnson, Griffiths and Goldwater (2007)",
    run_verb_morphology,
    needs=[VERBS],
    sizes={"seeds": (1, 3, 10)},
)
