"""The recorded runs of ASTRA-sim in astra-sim.csv, each of one collective over all ranks."""

import csv
import json
import math
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measured_runs import HERE, SimulationError

CHAKRA_COMM_TYPES = {"all_reduce": 0, "all_gather": 2, "all_to_all": 6, "reduce_scatter": 7}
NETWORK_KEYS = ("topology", "npus_count", "bandwidth", "latency")
SYSTEM_NUMBERS = ("endpoint-delay", "active-chunks-per-dimension", "preferred-dataset-splits", "local-mem-bw")
SYSTEM_WORDS = ("scheduling-policy", "collective-optimization")
FINISHED = re.compile(r"sys\[\d+\] finished, (\d+) cycles")


@dataclass(frozen=True)
class AstraRun:
    cells: dict[str, str]  # those that differ by dimension hold a word for each

    @property
    def name(self) -> str:
        return self.cells["run"]

    @property
    def set(self) -> str:
        return self.cells["set"]

    def write_inputs(self, folder: Path) -> list[str]:
        """Writes ASTRA-sim's input files, and returns the flags that name them."""
        cells = self.cells
        system: dict[str, object] = {key: int(cells[key]) for key in SYSTEM_NUMBERS}
        system |= {key: cells[key] for key in SYSTEM_WORDS}
        for op in CHAKRA_COMM_TYPES:
            system[f"{op.replace('_', '-')}-implementation"] = cells["implementation"].split()
        files = {
            "system": json.dumps(system),
            "network": "".join(f"{key}: [{', '.join(cells[key].split())}]\n" for key in NETWORK_KEYS),
            "remote-memory": json.dumps({"memory-type": "NO_MEMORY_EXPANSION"}),
        }
        for name, text in files.items():
            (folder / name).write_text(text)
        numbers = {"comm_type": CHAKRA_COMM_TYPES[cells["op"]], "comm_size": int(cells["bytes"])}
        attributes = [{"name": name, "int64Val": number} for name, number in numbers.items()]
        node = {"id": 1, "name": cells["op"], "type": "COMM_COLL_NODE", "attr": attributes}
        for rank in range(self.ranks):
            (folder / f"trace.{rank}.json").write_text(json.dumps(node))
        flags = [f"--{name}-configuration={folder / name}" for name in files]
        return [*flags, f"--workload-configuration={folder / 'trace'}"]

    @property
    def ranks(self) -> int:
        return math.prod(map(int, self.cells["npus_count"].split()))

    def error_percent(self, orrery: Path) -> float:
        mode = ["--congestion-aware"] if self.cells["congestion_aware"] == "true" else []
        with tempfile.TemporaryDirectory() as folder:
            command = [str(orrery), "astra", *self.write_inputs(Path(folder)), *mode]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        cycles = [int(count) for count in FINISHED.findall(done.stdout)]
        if done.returncode or len(cycles) != self.ranks:
            raise SimulationError(f"{self.name}: {len(cycles)} of {self.ranks} ranks finished: {done.stderr.strip()}")
        return 100 * (max(cycles) / int(self.cells["cycles"]) - 1)


def read_astra_runs() -> list[AstraRun]:
    with (HERE / "astra-sim.csv").open(newline="", encoding="utf-8") as rows:
        return [AstraRun(cells) for cells in csv.DictReader(rows)]
