"""Prints the Markdown tables of docs/performance.md, from the JSON files that compare.py wrote."""

import argparse
from pathlib import Path

from comparison import chart, results, tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="JSON")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw it here, with matplotlib")
    arguments = parser.parse_args()
    try:
        runs = [run for path in arguments.files for run in results.load(path)]
    except (OSError, ValueError, TypeError, KeyError) as error:
        parser.error(f"cannot read the results: {error}")
    for run in runs:
        print(f"## {tables.title(run)}\n\n{tables.targets_table(run)}\n{tables.cases_table(run)}")
    if arguments.chart:
        chart.draw(runs, arguments.chart)


if __name__ == "__main__":
    main()
