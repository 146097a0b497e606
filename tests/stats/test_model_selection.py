from inducta.stats.model_selection import select_model


def test_select_model_decides_on_large_margin_in_both_halves():
    result = select_model([{"a": -10, "b": -20}, {"a": -12, "b": -15}])
    assert (result.winner, result.margin, result.decided) == ("a", 5, True)


def test_select_model_reports_small_margin_as_weak_evidence():
    result = select_model([{"a": -10, "b": -12, "c": -30}] * 2)
    assert (result.doubt, result.contenders) == ("weak evidence", ("a", "b"))


def test_select_model_reports_disagreeing_halves_as_unfinished():
    result = select_model([{"a": -10, "b": -20}, {"a": -30, "b": -20}])
    assert (result.winner, result.doubt) == ("a", "unfinished search")
    assert result.contenders == ("a", "b")


def test_select_model_is_undecided_after_interrupt():
    assert not select_model([{"a": -10, "b": -90}] * 2, finished=False).decided
