"""Draws each figure as a share of its target."""

from pathlib import Path

from comparison.results import Results
from comparison.tables import title
from comparison.targets import targets_for

MET, MISSED = "#2b7bba", "#d9772b"
# Longer bars are cut, so that a large win does not squeeze the rest.
LONGEST = 2.0


def bars_of(run: Results) -> list[tuple[str, float, str]]:
    return [
        (target.work, target.reached(value), target.text(value))
        for target in targets_for(run)
        if (value := target.measured(run.rows)) is not None
    ]


def draw(runs: list[Results], path: Path) -> None:
    # Only here, so that measuring does not need it.
    import matplotlib
    from matplotlib.figure import Figure

    panels = [(run, bars) for run in runs if (bars := bars_of(run))]
    if not panels:
        raise SystemExit("There is nothing to draw: no case that has a target was measured.")
    heights = [len(bars) + 3 for _, bars in panels]
    figure = Figure(figsize=(9, 0.24 * sum(heights)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for (axes,), (run, bars) in zip(grid, panels, strict=True):
        works, shares, labels = zip(*bars, strict=True)
        colours = [MET if share >= 1 else MISSED for share in shares]
        lengths = [min(share, LONGEST) for share in shares]
        axes.barh(works, lengths, color=colours)
        for row, (length, label) in enumerate(zip(lengths, labels, strict=True)):
            axes.text(max(length, 1) + 0.02, row, label, va="center", fontsize=8)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xticks([0, 0.5, 1, 1.5, LONGEST], ["0", "50%", "target", "150%", "200% or more"])
        axes.set(xlim=(0, LONGEST * 1.2), ylim=(len(bars) - 0.4, -0.6))
        axes.set_title(title(run), loc="right", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "weft"}):
        figure.savefig(path, metadata={"Date": None})
