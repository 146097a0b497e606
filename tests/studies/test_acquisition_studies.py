"""The studies of acquisition, on built-in and public data."""

import inducta


def get_headline_rows(name, **options):
    findings = inducta.run_study(name, effort="quick", jobs=1, **options).findings
    return {row[0]: row[1:] for row in findings.headline.rows}


def test_shape_bias_reverses_for_substances():
    rows = get_headline_rows("shape-bias")
    assert rows["0 categories of 2"][0] < 0.4 < 0.5 < rows["4 categories of 2"][0]
    assert rows["both kinds; dax is a solid"][0] > 0.5 < rows["both kinds; dax is a substance"][1]


def test_verb_classes_generalizes_rare_verb_but_not_frequent_exception():
    rows = get_headline_rows("verb-classes")
    assert rows["gave"][2] > rows["sent"][2] > 5 * rows["donated"][2]
    assert (rows["gave"][3], rows["donated"][3]) == ("yes", "no")


def test_m_constraint_recovers_each_model():
    assert [row[0] for row in get_headline_rows("m-constraint").values()] == ["1 of 1"] * 3


def test_parameter_setting_recovers_subset_languages():
    recovered, wrong, variational = get_headline_rows("parameter-setting")[100]
    assert (recovered, wrong) == (16, 0) and variational < 16


def test_phonology_predicts_english_onset_ratings(shared_data):
    (table,) = inducta.run_study("phonology", shared_data / "phonology").findings.tables
    assert table.rows[1][0] == "English" and table.rows[1][2] >= 0.85
