"""Reading meanings and scenes from files and data frames."""

import pandas as pd
import pytest

import inducta
from inducta import InductaError
from inducta.networks.comprehension.meanings import Example, format_meaning, parse_meaning


@pytest.mark.parametrize(
    "text",
    [
        "the boy ate\tagent=boy action=eat\n",
        "Sentence\tMeaning\nthe boy ate\tagent = boy; action = eat\n",
        'sentence,meaning\nthe boy ate,"agent=boy, action=eat"\n',
        "Events\n\nsentence;agent;action;patient\nthe boy ate;boy;eat;\n",
    ],
)
def test_read_meanings_accepts_table_layouts(text, tmp_path):
    (tmp_path / "events.txt").write_text(text)
    expected = [("the boy ate", {"agent": "boy", "action": "eat"})]
    dataset = inducta.read_meanings(tmp_path / "events.txt")
    assert dataset.examples == inducta.read_meanings(expected).examples


def test_read_meanings_accepts_cogs_and_conllu(tmp_path):
    (tmp_path / "a.tsv").write_text(
        "story\tLAMBDA a . story ( a )\tprimitive\n"
        "Owls on a wall hoot .\thoot ( agent = * owl ( nmod . on = wall ) )\tin_distribution\n"
    )
    dataset = inducta.read_meanings(tmp_path / "a.tsv")
    assert format_meaning(dataset.examples[0].facts) == "hoot(agent=owl(nmod.on=wall))"
    assert dataset.statistics.dropped == {"no roles": 1}
    rows = [
        "1 The the DET _ _ 2 det _ _",
        "2 owls owl NOUN _ _ 3 nsubj _ _",
        "3 hoot hoot VERB _ _ 0 root _ _",
    ]
    (tmp_path / "a.conllu").write_text("\n".join(rows).replace(" ", "\t"))
    (example,) = inducta.read_meanings(tmp_path / "a.conllu").examples
    assert example == Example.from_words(["The", "owls", "hoot"], parse_meaning("hoot(nsubj=owl)"))


@pytest.mark.parametrize(
    ("meaning", "cause"),
    [
        ("eat(agent=boy", "not closed"),
        ("agent=boy)", "unmatched"),
        ("agent=, action=eat", "missing"),
        ("eat(boy)", "missing"),
        ("eat(agent=boy theme=cake)", "comma"),
    ],
)
def test_read_meanings_reports_line_of_syntax_error(meaning, cause, tmp_path):
    (tmp_path / "bad.tsv").write_text(f"a\tagent=a\nb\t{meaning}\n")
    with pytest.raises(InductaError, match=f"line 2.*{cause}"):
        inducta.read_meanings(tmp_path / "bad.tsv")


def test_readers_treat_missing_data_frame_cells_as_empty():
    frame = pd.DataFrame(
        {"sentence": ["Ann ate", "Bob hit"], "agent": ["Ann", "Bob"], "tool": [None, "bat"]}
    )
    expected = [("Ann ate", "agent=Ann"), ("Bob hit", "agent=Bob, tool=bat")]
    assert inducta.read_meanings(frame).examples == inducta.read_meanings(expected).examples
    frame = pd.DataFrame({"scene": ["a"], "sentence": ["b"], "question": ["c"], "answer": [None]})
    with pytest.raises(InductaError, match="the answer is missing"):
        inducta.read_exchanges(frame)
