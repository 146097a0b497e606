"""SyntaxGym suites and their predictions."""

import json
import math

import pandas as pd
import pytest
from pytest import approx

import inducta
from inducta.data.stimuli.predictions import RegionReference, parse_prediction
from inducta.evaluation.judging.predictions import compute_chance, compute_credit

MODEL = inducta.train_ngram(["the owls hunt mice", "the owl hunts mice", "the owls hunt"] * 3)
REGIONS = {"match": ["The owls", "hunt", "mice."], "mismatch": ["The owls", "hunts", "mice."]}
VALUES = {
    RegionReference(name, 1): value
    for name, value in zip("abcdxy", [1, 2, 2, 2, math.inf, math.inf], strict=True)
}


def build_suite(*formulas, regions=REGIONS, metric="sum"):
    conditions = [
        {
            "condition_name": name,
            "regions": [{"region_number": n, "content": text} for n, text in enumerate(texts, 1)],
        }
        for name, texts in regions.items()
    ]
    return {
        "meta": {"name": "agreement", "metric": metric},
        "predictions": [{"type": "formula", "formula": formula} for formula in formulas],
        "items": [{"item_number": 1, "conditions": conditions}],
    }


def parse_short_formula(text):
    """Parse `text`, in which a letter stands for region 1 of the condition of that name."""
    return (parse_prediction("".join(f"(1;%{c}%)" if c.isalpha() else c for c in text)).formula,)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a < b", 1),
        ("b - a + a > 1.5", 1),
        ("b - [a + a] = 0", 1),
        ("-(a - b) > 1.5", 0),
        ("[a > b] | (b = c)", 1),
        ("a < b & b < c", 1 / 2),
        ("a > b & b < c", 0),
        ("b < c & x < y", 1 / 4),
        ("b < c | x < y", 3 / 4),
        ("b < c & b < d", 1 / 3),
        ("b < c & c < b", 0),
        ("a < x", 1),
    ],
)
def test_compute_credit_guesses_at_ties(formula, expected):
    assert compute_credit(parse_short_formula(formula), VALUES) == approx(expected, abs=0.01)


def test_compute_chance_is_exact_for_disjoint_comparisons():
    assert compute_chance(parse_short_formula("a < b & c + d > x + y")) == 0.25


@pytest.mark.parametrize(
    "text",
    ["", "(1;%a%)", "1 < 2 < 3", "[1 < 2)", "1 & 2", "[1 < 2] + 1 > 0", "abs(1) > 0", "[" * 99],
)
def test_parse_prediction_rejects_invalid_formula(text):
    with pytest.raises(inducta.InductaError, match="cannot parse the prediction"):
        parse_prediction(text)


def test_judge_requires_every_prediction_of_suite(inducta_cli, tmp_path):
    suite = build_suite("(2;%match%) < (2;%mismatch%)", "(*;%match%) > (*;%mismatch%)")
    (tmp_path / "suites").mkdir()
    (tmp_path / "suites" / "a.json").write_text(json.dumps(suite, indent=2))
    (tmp_path / "suites" / "metadata.json").write_text("{}")
    MODEL.save(path := tmp_path / "model.inducta")
    (model,) = inducta_cli("judge", path, "--pairs", tmp_path / "suites", "--json").json["models"]
    assert [row["accuracy"] for row in model["predictions"]] == [1, 0]
    assert (model["accuracy"], model["paradigms"][0]["paradigm"]) == (0, "agreement")


@pytest.mark.parametrize(("metric", "function"), [("sum", sum), ("max", max), ("min", min)])
def test_judge_applies_metric_to_region(metric, function):
    expected = function(MODEL.surprisal("the owls")[:2])
    suite = build_suite(f"(1;%match%) = {expected}", metric=metric)
    assert inducta.judge(MODEL, suite).models[0].accuracy == 1


def test_judge_uses_sentence_end_for_unknown_period():
    regions = {"complete": ["The owls hunt", "."], "fragment": ["The owl", "."]}
    suite = build_suite("(2;%complete%) < (2;%fragment%)", regions=regions)
    assert inducta.judge(MODEL, suite).models[0].accuracy == 1


def test_judge_reads_region_table_with_or_without_prediction(tmp_path):
    frame = pd.DataFrame(
        [(1, name, n, text) for name, texts in REGIONS.items() for n, text in enumerate(texts, 1)],
        columns=["item_number", "condition_name", "region_number", "content"],
    )
    frame[::-1].to_csv(path := tmp_path / "suite.csv", index=False)
    reverse = "(2;%match%) > (2;%mismatch%)"
    sources = path, frame.assign(prediction=reverse), inducta.read_items(path, prediction=reverse)
    assert [inducta.judge(MODEL, items).models[0].accuracy for items in sources] == [1, 0, 0]
    with pytest.raises(inducta.InductaError, match="no prediction; pass --prediction"):
        inducta.read_items(frame.replace("mismatch", "other"))
    with pytest.raises(inducta.InductaError, match="'match' has no row for region 1"):
        inducta.read_items(frame[1:])
    with pytest.raises(inducta.InductaError, match="'match' has no region 9"):
        inducta.read_items(frame, prediction="(9;%match%) > 0")


def test_read_items_names_invalid_key_of_suite(tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps(build_suite(metric="total")))
    with pytest.raises(inducta.InductaError, match=r"a\.json: .*\$\.meta\.metric"):
        inducta.read_items(path)


def test_model_without_preferences_is_at_chance_on_syntaxgym(shared_data):
    model = inducta.Grammar.from_text("S -> 'unrelated'")
    result = inducta.judge(model, shared_data / "evaluation" / "syntaxgym.zip").models[0]
    assert (len(result.paradigms), result.overall.items) == (34, 842)
    by_name = {row.paradigm: row for row in result.paradigms}
    assert (by_name["number_orc"].accuracy, by_name["number_orc"].chance) == (0.25, 0.25)
