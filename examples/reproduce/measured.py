"""Predicted against measured, for the published LLM, DLRM and NCCL runs in validation/."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from lab import Findings, Lab, Table, panels

sys.path.append(str(Path(__file__).resolve().parents[2] / "validation"))
from measured_runs import MeasuredRun, read_runs

TITLES = {"llm": "LLM steps", "dlrm": "DLRM steps", "nccl": "NCCL collectives"}


@dataclass(frozen=True)
class Run:
    row: MeasuredRun
    predicted: float

    @property
    def measured(self) -> float:
        return self.row.seconds

    @property
    def error(self) -> float:
        return self.row.error_percent(self.predicted)


def by_set(runs: list[Run]) -> dict[str, list[Run]]:
    sets = defaultdict(list)
    for run in runs:
        sets[run.row.set].append(run)
    return sets


def summary(name: str, runs: list[Run]) -> list[str]:
    errors = [run.error for run in runs]
    return [
        name,
        str(len(runs)),
        f"{mean(map(abs, errors)):.1f}",
        f"{max(errors, key=abs):+.1f}",
        f"{mean(errors):+.1f}",
    ]


def draw(parity: Any, errors: Any, title: str, runs: list[Run]) -> None:
    for name, members in by_set(runs).items():
        measured = [run.measured for run in members]
        parity.plot(measured, [run.predicted for run in members], "o", alpha=0.75, mew=0, label=name)
        errors.plot(measured, [run.error for run in members], "o", alpha=0.75, mew=0)
    parity.axline((1e-2, 1e-2), (2e-2, 2e-2), color="grey", linewidth=0.7, zorder=0)
    limits = (min(run.measured for run in runs) / 1.6, max(run.measured for run in runs) * 1.6)
    parity.set(title=f"{title}: {len(runs)} runs", xscale="log", yscale="log", xlim=limits, ylim=limits)
    parity.set(ylabel="Predicted (s)")
    parity.legend()
    errors.axhspan(-10, 10, color="#eeeeee", zorder=0)
    errors.axhline(0, color="grey", linewidth=0.7, zorder=1)
    errors.set(xscale="log", xlim=limits, xlabel="Measured (s)", ylabel="Error (%); ±10 is shaded")


def study(lab: Lab) -> Findings:
    figure, axes = panels(2, len(TITLES), (14, 7.5))
    header = ["Runs", "Mean absolute error (%)", "Worst (%)", "Bias (%)"]
    lines = []
    compared: list[Run] = []
    for column, (file, title) in enumerate(TITLES.items()):
        rows = read_runs(file)
        outcomes = lab.simulate(file, {row.name: row.scenario() for row in rows})
        runs = [Run(row, outcomes[row.name].seconds) for row in rows]
        lines += [summary(f"{file.upper()}: {name}", members) for name, members in by_set(runs).items()]
        compared += [run for run in runs if run.row.cells.get("calculon_s")]
        draw(axes[column], axes[len(TITLES) + column], title, runs)
    calculon = [Run(run.row, float(run.row.cells["calculon_s"])) for run in compared]
    tables = [
        Table("Fitted errors: the presets' constants were fitted to these runs", ["Set", *header], lines),
        Table(
            "The runs that Calculon predicts",
            ["", *header],
            [summary("Ours, fitted", compared), summary("Calculon", calculon)],
        ),
    ]
    return Findings("Predicted against measured", tables, figure)
