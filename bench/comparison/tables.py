"""Results as Markdown."""

from collections.abc import Iterable

from comparison.results import HEADINGS, Results, Row, figure
from comparison.targets import targets_for


def markdown(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def title(run: Results) -> str:
    return f"{run.device_name} ({run.device}), beside {run.peer}"


def targets_table(run: Results) -> str:
    rows = []
    for target in targets_for(run):
        cells = ["not measured", ""]
        if (value := target.measured(run.rows)) is not None:
            cells = [target.text(value), "yes" if target.reached(value) >= 1 else "**no**"]
        rows.append([target.work, target.text(target.goal), *cells])
    return markdown(["work", "target", "measured", "met"], rows)


def cases_table(run: Results) -> str:
    reasons = {name: " ".join(reason.split()) for name, reason in run.failures.items()}
    failed = ([name, "failed", "", "", "", "", reason] for name, reason in reasons.items())
    return markdown(HEADINGS, [*(row.cells() for row in run.rows.values()), *failed])


def devices_table(first: Results, other: Results) -> str:
    rows = []
    for name, row in other.rows.items():
        if base := first.rows.get(name):
            ratio = Row(name, row.value, row.unit, peer=base.value).ratio
            rows.append([name, figure(row.value), figure(base.value), row.unit, f"{ratio:.2f}×"])
    return markdown(["case", other.device, first.device, "unit", "ratio"], rows)
