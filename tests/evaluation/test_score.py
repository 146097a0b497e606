"""`score` on the user's tables: tokenization, layouts and several models."""

import csv
import json
import math
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from pytest import approx

import inducta
from inducta.core.protocols import OpenVocabulary
from inducta.data.stimuli.sentence_boundaries import iter_sentence_ends

TRAINING = ["the dog does n't bark .", "the cat sleeps .", "we like the dog ."]
TRIGRAM, UNIGRAM = (inducta.train_ngram(TRAINING, order=order) for order in (3, 1))


class PositionModel:
    """An open-vocabulary model in which a word's surprisal is its position."""

    vocabulary = OpenVocabulary()
    log_prob = log_probs = surprisal = sample = repr

    def surprisals(self, corpus):
        self.inputs = list(corpus)
        return [[*map(float, range(1, len(words) + 1)), 0.5] for words in self.inputs]


@pytest.fixture(autouse=True)
def input_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRIGRAM.save("tri.inducta")
    UNIGRAM.save("uni.inducta")


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def get_column(result, heading="surprisal_bits"):
    return [row[heading] for row in result.rows()]


def test_score_sums_tokens_of_each_word():
    result = inducta.score(TRIGRAM, ["The dog, doesn't bark."])
    the, dog, does, clitic, bark, period, end = TRIGRAM.surprisal(TRAINING[0])
    assert get_column(result) == approx([the, dog, does + clitic, bark + period, end])
    assert get_column(result, "word") == ["The", "dog,", "doesn't", "bark.", "</s>"]
    document = result.to_json()
    assert (document["unknown"], document["removed"]) == ({}, {",": 1})
    assert document["sentences"][0]["tokens"] == TRAINING[0]


def test_score_keeps_symbols_that_are_not_text():
    assert inducta.score(TRIGRAM, ["The dog"], verbatim=True).unknown == {"The": 1}
    assert inducta.score(inducta.train_ngram(["a b"]), ["A!"], tokens="chars").unknown.total() == 2
    brackets = inducta.Grammar.from_text("S -> '(' ')'")
    assert inducta.score(brackets, ["( [ )"]).impossible == 1


def test_score_command_returns_cells_unchanged_for_each_model(inducta_cli):
    header = ["id", "sentence", "count", "surprisal_bits_tri", "z"]
    rows = [["007", "The  cat sleeps.", "many", 'a "b"', "-1.5e-05"], ["8", "", "", "", "-5%"]]
    with open("in.csv", "w", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
    command = "score tri.inducta --column sentence uni.inducta in.csv --by sentence -o out.csv"
    assert inducta_cli(*command.split()).status == 0
    actual = read_csv("out.csv")
    assert [[row[heading] for heading in header] for row in actual] == rows
    assert float(actual[0]["log_prob_uni"]) == approx(UNIGRAM.log_prob(TRAINING[1]))
    assert float(actual[0]["inducta_surprisal_bits_tri"]) == approx(
        sum(TRIGRAM.surprisal(TRAINING[1]))
    )


def test_score_workbook_has_numbers_and_no_formulas(inducta_cli):
    Path("in.csv").write_text("id,rt,stimulus\n007,350.5,=cat\n8,NA,1\n")
    inducta_cli("score", "tri.inducta", "in.csv", "--column", "stimulus", "-o", "out.xlsx")
    rows = list(openpyxl.load_workbook("out.xlsx").active.rows)
    assert [cell.value for cell in rows[1][-3:]] == ["007", 350.5, "=cat"]
    assert [cell.value for cell in rows[3][-3:]] == ["8", "NA", "1"]
    assert {cell.data_type for row in rows for cell in row} <= {"s", "n"}


def test_score_gives_equal_regions_for_each_layout():
    bits = TRIGRAM.surprisal(TRAINING[0])
    expected = approx([sum(bits[:2]), sum(bits[2:4]), sum(bits[4:6])])
    parts = ["The dog", "doesn't", "bark."]
    assert get_column(inducta.score(TRIGRAM, [" |".join(parts)], by="region")) == expected
    wide = pd.DataFrame([parts], columns=["a", "b", "c"])
    assert get_column(inducta.score(TRIGRAM, wide, regions=["a", "b", "c"])) == expected
    long = pd.DataFrame({"item": 1, "content": parts})
    assert get_column(inducta.score(TRIGRAM, long, column="content", group="item")) == expected
    by_word = inducta.score(TRIGRAM, long, column="content", in_context=True, by="word")
    assert get_column(by_word, "word") == ["The", "dog", "doesn't", "bark."]


STORIES = pd.DataFrame(
    [
        (story, position, word)
        for story, text in enumerate(["The cat sleeps. We like the dog.", "The dog"])
        for position, word in enumerate(text.split(), 1)
    ],
    columns=["story", "zone", "word"],
)


def test_score_orders_and_groups_words_and_keeps_rows():
    frame = pd.concat([STORIES.assign(subject=name) for name in "ab"]).sample(
        frac=1, random_state=0
    )
    result = inducta.score(TRIGRAM, frame, column="word", group="story")
    actual = pd.DataFrame(result.rows())
    pd.testing.assert_frame_equal(actual[frame.columns], frame.reset_index(drop=True))
    like = actual[actual.word == "like"].surprisal_bits
    assert list(like) == approx([TRIGRAM.surprisal("we like")[1]] * 2)
    assert len(result.sentences) == 3
    assert json.dumps(result.to_json()["rows"])
    by_sentence = inducta.score(TRIGRAM, STORIES, column="word", group="story", by="sentence")
    assert [(row["story"], row["zone"]) for row in by_sentence.rows()][1] == (0, None)


def test_score_gives_open_vocabulary_whole_texts_as_written():
    result = inducta.score(model := PositionModel(), STORIES, column="word", group="story")
    assert model.inputs[0] == ("The", "cat", "sleeps.", "We", "like", "the", "dog.")
    assert get_column(result) == list(STORIES.zone)
    result = inducta.score(model, STORIES, column="word", group="story", context="sentence")
    assert get_column(result) == [1, 2, 3, 1, 2, 3, 4, 1, 2]


def test_score_reads_quotation_across_rows_of_tsv(inducta_cli):
    Path("in.tsv").write_text('word\titem\n"The\t1\ncat\t1\nsleeps."\t1\n')
    inducta_cli("score", "tri.inducta", "in.tsv", "--column=word", "--group=item", "-o=out.csv")
    assert [row["word"] for row in read_csv("out.csv")] == ['"The', "cat", 'sleeps."']


def test_score_keeps_other_models_on_row_that_one_cannot_score():
    models = {"grammar": inducta.Grammar.from_text("S -> 'the'"), "trigram": TRIGRAM}
    result = inducta.score(models, ["the " * 1001, "the"], by="sentence")
    assert get_column(result, "log_prob_grammar") == [None, 0]
    assert all(map(math.isfinite, get_column(result, "log_prob_trigram")))
    assert list(result.errors) == [0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("w,t\na,1\nb,2\nc,1\n", {"group": "t"}, "line 4: the rows of the text '1' are not"),
        ("w,zone\na,1\nb,1\n", {"in_context": True}, "'b' has the same text and position as 'a'"),
        ("w,t\na,1\nb,\n", {"group": "t"}, "line 3: the cell under 't' is empty"),
        ("w,p\na,1\nb,x\n", {"order": "p"}, "'x' under 'p' is not a number"),
        ("w,t\na,1\n", {"group": "story"}, "there is no column 'story'"),
        ("w,t\na b,1\n", {"by": "region"}, "no sentence has regions"),
        ("w,t\na,1\n", {"reading_time": "t"}, "needs one word or region in each row"),
        ("w,t\na,1\n", {"reading_time": "t", "in_context": True}, "at least 100 words, got 1"),
    ],
)
def test_score_rejects_ambiguous_table(text, options, message):
    Path("in.csv").write_text(text)
    with pytest.raises(inducta.InductaError, match=message):
        inducta.score(TRIGRAM, "in.csv", column="w", **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See Mr. Fox. 'Why?' he said. So did I. Yes", [3, 6, 9, 10]),
        ("it rains . ” we stay ! ok", [4, 7, 8]),
        ("The U.S. Army has 3.5 J. Smiths", [7]),
    ],
)
def test_iter_sentence_ends_skips_abbreviations_and_quotations(text, expected):
    assert list(iter_sentence_ends([(word,) for word in text.split()])) == expected


def test_score_splits_natural_stories(shared_data):
    path = shared_data / "evaluation" / "natural-stories.tsv.gz"
    result = inducta.score(TRIGRAM, path, column="word", group="item")
    assert len(list(result.rows())) == 10256
    assert ("If", "you", "were", "to") in [row.sentence[:4] for row in result.sentences]
