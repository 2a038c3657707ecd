"""Plots the CSV of `offblas bench --csv` as GFLOP/s against size.

Usage: plot.py RESULTS.csv PICTURE.png
"""

import csv
import sys
from collections import defaultdict

from matplotlib.figure import Figure


def read_curves(path: str) -> dict[str, list[tuple[float, float]]]:
    """Points for each routine and library. A size is the geometric mean of m, n and k."""
    curves = defaultdict(list)
    with open(path, newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            size = (float(row["m"]) * float(row["n"]) * float(row["k"])) ** (1 / 3)
            for column, cell in row.items():
                if column.endswith(" ms") and cell[:1].isdigit() and float(cell):
                    rate = float(row["gflop"]) / float(cell) * 1e3
                    curves[f"{row['routine']}, {column.removesuffix(' ms')}"].append((size, rate))
    return curves


def main(source: str, picture: str) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for label, points in read_curves(source).items():
        style = "k:" if label.endswith("floor") else ".-"
        axes.plot(*zip(*sorted(points), strict=True), style, label=label.replace("$", r"\$"))
    axes.set(xlabel="size", ylabel="GFLOP/s from host memory", ylim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except KeyError as column:
        sys.exit(f"{sys.argv[1]} has no column {column}. It must come from offblas bench --csv")
    except (OSError, ValueError) as error:
        sys.exit(str(error))
