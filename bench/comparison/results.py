"""What a run measured, and its JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

LESS_IS_BETTER = ("s", "ms", "MiB")


@dataclass
class Row:
    name: str
    value: float
    unit: str
    peer: float | None = None
    error: float | None = None  # Against the reference; none for a row that has no result.
    note: str = ""

    @property
    def ratio(self) -> float | None:
        """Above 1, Weft is the faster, or the smaller."""
        if self.peer is None:
            return None
        return self.peer / self.value if self.unit in LESS_IS_BETTER else self.value / self.peer

    def cells(self) -> list[str]:
        return [
            self.name,
            figure(self.value),
            "" if self.peer is None else figure(self.peer),
            self.unit,
            "" if self.ratio is None else f"{self.ratio:.2f}×",
            "" if self.error is None else f"{self.error:.1e}",
            self.note,
        ]


HEADINGS = ["case", "Weft", "peer", "unit", "ratio", "error", "note"]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def aligned(cells: list[str]) -> str:
    return "{:<36} {:>8} {:>8} {:<8} {:>6} {:>7}  {}".format(*cells).rstrip()


@dataclass
class Results:
    """Of one device."""

    device: str
    device_name: str
    peer: str
    rows: dict[str, Row] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def save(path: Path, runs: list[Results]) -> None:
    entries = [asdict(run) | {"rows": list(map(asdict, run.rows.values()))} for run in runs]
    path.write_text(json.dumps(entries, indent=1) + "\n", encoding="utf-8")


def load(path: Path) -> list[Results]:
    return [
        Results(**entry | {"rows": {row["name"]: Row(**row) for row in entry["rows"]}})
        for entry in json.loads(path.read_text(encoding="utf-8"))
    ]
