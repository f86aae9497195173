"""The measured runs in measured/, each as a scenario and the time that it took."""

import csv
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MEASURED = HERE / "measured"
# Each file's kind of workload.
FILES = {"llm": "llm", "dlrm": "dlrm", "nccl": "collective"}
# Every other column is a scenario key, and is empty where the source does not say.
FACTS = {"run", "set", "measured_s", "calculon_s", "include", "source", "notes"}

Scenario = dict[str, Any]


class SimulationError(Exception):
    pass


@dataclass(frozen=True)
class MeasuredRun:
    file: str
    cells: dict[str, str]

    @property
    def name(self) -> str:
        return self.cells["run"]

    @property
    def set(self) -> str:
        return self.cells["set"]

    @property
    def seconds(self) -> float:
        return float(self.cells["measured_s"])

    def preset(self, folder: str) -> str:
        """The preset that it includes from that folder: "dgx-h100" for "clusters"."""
        prefix = f"{folder}/"
        return next(name.removeprefix(prefix) for name in self.cells["include"].split() if name.startswith(prefix))

    def scenario(self) -> Scenario:
        names = self.cells["include"].split()
        includes = [str(MEASURED / name) if name.endswith(".yaml") else name for name in names]
        document: Scenario = {"include": includes, "workload": {"kind": FILES[self.file]}}
        for key, cell in self.cells.items():
            if not cell or key in FACTS:
                continue
            *sections, name = key.split(".")
            section = document
            for part in sections:
                section = section.setdefault(part, {})
            section[name] = json.loads(cell) if re.fullmatch(r"\d+|true|false|\[.*\]", cell) else cell
        return document

    def simulate(self, orrery: Path, *assignments: str) -> dict[str, Any]:
        """The JSON result. An assignment reads KEY=VALUE."""
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(self.scenario(), file)
            file.flush()
            command = [str(orrery), "run", file.name, "--json", "-", *(f"--set={one}" for one in assignments)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SimulationError(f"{self.name}: orrery exited with {done.returncode}: {done.stderr.strip()}")
        result: dict[str, Any] = json.loads(done.stdout)
        return result

    def error_percent(self, predicted_seconds: float) -> float:
        return 100 * (predicted_seconds / self.seconds - 1)


def read_runs(file: str) -> list[MeasuredRun]:
    with (MEASURED / f"{file}.csv").open(newline="", encoding="utf-8") as rows:
        return [MeasuredRun(file, cells) for cells in csv.DictReader(rows)]


def read_thresholds() -> dict[str, dict[str, float]]:
    """For each figure, the most that it may be on each set, in percent."""
    thresholds: dict[str, dict[str, float]] = json.loads((HERE / "thresholds.json").read_text())
    return thresholds
