"""The widgets that plot a choice of runs."""

from support.paths import DATA

from pqlab import report


def test_the_widgets_redraw_the_figure():
    pickers, picture, caption = report.explore(DATA).children
    runs, suites, metric, levels = (box.children[1] for box in pickers.children)
    seen = {bytes(picture.value)}
    for picker, value in [
        (metric, "energy_mj_per_conn"),
        (runs, list(runs.options)),
        (suites, [suites.options[0][1]]),
        (levels, [40]),
    ]:
        picker.value = value
        assert bytes(picture.value).startswith(b"\x89PNG")
        assert bytes(picture.value) not in seen
        seen.add(bytes(picture.value))
    assert "Published by" in caption.value
    runs.value = []
    assert "Choose a run" in caption.value
