from types import SimpleNamespace

from cuefuse.config.merge import load_settings
from cuefuse.reporting.figures import draw


def test_a_legend_covers_neither_its_panel_nor_the_axis_label():
    figure = {"title": "Costs", "kind": "cost", "experiments": {"SIFT": "sift"}}
    table = {"title": "Scores", "rows": [{"experiment": "sift", "paper": {"soccer": 50}}]}
    settings = load_settings(
        {"figures": {"cost": figure | {"datasets": ["soccer"]}}, "tables": {"scores": table}}
    )
    drawn = draw(SimpleNamespace(settings=settings, datasets={}), "cost")
    drawn.draw_without_rendering()
    (panel,) = drawn.axes
    legend = panel.get_legend().get_window_extent()
    assert legend.y0 >= 0 and legend.y1 < panel.xaxis.label.get_window_extent().y0
