import numpy as np
import pytest

from inducta.studies import run_study
from inducta.studies.adaptor.verb_morphology import derive_gold_split


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (("making", "make", "VBG"), ("mak", "ing")),
        (("tries", "try", "VBZ"), ("tri", "es")),
        (("makes", "make", "VBZ"), ("make", "s")),
        (("known", "know", "VBN"), ("know", "n")),
        (("need", "need", "VB"), ("need",)),
        (("went", "go", "VBD"), ("went",)),
        (("is", "be", "VBZ"), ("is",)),
    ],
)
def test_derive_gold_split_follows_tag(row, expected):
    assert derive_gold_split(*row) == expected


def run_quick_study(name, directory, file, lines, **options):
    (directory / file).write_text("\n".join(lines) + "\n")
    return run_study(name, directory, effort="quick", **options).findings


def test_brent_study_scores_each_model(tmp_path):
    words = "yu", "si", "D6", "bUk", "dOgi"
    lines = [f"{a} {b}" for a in words for b in words if a != b]
    scores = [
        comparison.reproduced
        for comparison in run_quick_study("brent", tmp_path, "br-phono.txt", lines).comparisons
    ]
    assert len(scores) == 5 and scores[0] < 0.5 < scores[1]


def test_verb_study_exceeds_unsplit_baseline(shared_data):
    findings = run_study("verb-morphology", shared_data, effort="quick").findings
    assert findings.rates[0].success_count == 1


def test_name_study_lists_parts(tmp_path):
    names = [f"Dr {a} {b}\t1" for a in ("Ann", "Bo", "Cy") for b in ("Lee", "Poe", "Roe")]
    _, most_probable = run_quick_study("name-structure", tmp_path, "en-ewt-names.tsv", names).tables
    assert len(most_probable.rows) == 9 and all(
        " dr]" in name or " dr " in name for name, _ in most_probable.rows
    )


def test_topic_study_separates_two_vocabularies(tmp_path):
    texts = {"pets": "cat dog fur paw bark", "money": "bank loan rate tax debt"}
    rng = np.random.default_rng(0)
    rows = [
        f"{d}\t{genre}\t{' '.join(rng.choice(text.split(), 12))}"
        for d in range(12)
        for genre, text in texts.items()
    ]
    findings = run_quick_study(
        "topic-collocations", tmp_path, "en-ewt-documents.tsv", rows, sizes={"topics": 2}
    )
    assert findings.comparisons[0].reproduced > 0.8 > findings.comparisons[1].reproduced
