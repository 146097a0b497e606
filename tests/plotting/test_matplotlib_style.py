from inducta.plotting.matplotlib_style import render_figure, wrap_text


def test_render_figure_formats_log_axis_without_mathtext():
    svg = render_figure(lambda axes: axes.loglog([1, 10_000], [2, 5]))
    assert ">10,000<" in svg and "mathdefault" not in svg


def test_wrap_text_preserves_text_and_graphemes():
    assert wrap_text("subject_verb agreement", 10) == "subject_\nverb\nagreement"
    assert wrap_text("ŋ̊" * 5, 2).split() == ["ŋ̊ŋ̊", "ŋ̊ŋ̊", "ŋ̊"]
