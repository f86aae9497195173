#!/usr/bin/env python3
"""Fits the constants of configs/nccl/ to measured rows, and cross-validates the fit. Needs numpy and scipy.

The rows are those of validation/measured/nccl.csv. A series is the rows whose names differ only after the last dash.
The formula is that of docs/nccl.md, for whole nodes; times are in microseconds.
"""

import argparse
import sys
from typing import Any

import numpy as np  # type: ignore[import-not-found, unused-ignore]
from measure import ROOT
from scipy.optimize import least_squares  # type: ignore[import-not-found, import-untyped, unused-ignore]

sys.path.append(str(ROOT / "validation"))
from measured_runs import read_runs

Array = Any

# Generation, domain size, and bytes per microsecond within and between domains.
CLUSTERS = {
    "dgx-a100": ("ampere", 8, 300e3, 25e3),
    "dgx-h100": ("hopper", 8, 450e3, 50e3),
    "dgx-b200": ("blackwell", 8, 900e3, 50e3),
    "gb200-nvl72": ("blackwell", 72, 900e3, 50e3),
}
SCALE_UP_LATENCY, NETWORK_LATENCY = 0.5, 2.0
FLAG_OVERHEAD = {"ll": 2, "ll128": 128 / 120, "simple": 1}
SET_WEIGHTS = {"under-1MiB": 0.6, "multi-node": 1.3, "one-node": 1.0}

# Each constant's prior, and how far it may stray, as a logarithm. The rows span four nodes at most, so the constants
# that decide a large job's time are held to NCCL's own.
PER_GENERATION = {
    "ll.launch": (6.6, 0.5), "ll.hop": (0.4, 0.6), "ll.efficiency": (0.3, 0.5),
    "ll128.launch": (14, 0.15), "ll128.hop": (1.2, 0.2), "ll128.efficiency": (0.7, 0.2),
    "simple.launch": (22, 0.2), "simple.hop": (3.4, 0.15), "simple.efficiency": (0.8, 0.2),
    "local_copy": (0.35, 0.5), "nvls.launch": (25, 0.3), "nvls.fill": (7, 0.5), "nvls.efficiency": (0.6, 0.2),
    "all_to_all.launch": (8, 0.5), "all_to_all.fill": (40, 0.6), "all_to_all.efficiency": (0.9, 0.2),
    "all_to_all.local_copy": (0.35, 0.8),
}  # fmt: skip
SHARED = {
    "ll.network_hop": (2.7, 0.01), "ll128.network_hop": (4, 0.01), "simple.network_hop": (14, 0.01),
    "ll.network_efficiency": (0.15, 0.5), "ll128.network_efficiency": (0.86, 0.01),
    "simple.network_efficiency": (0.95, 0.05), "network_fill": (50, 1), "all_to_all.peer": (0.25, 0.4),
    "tree.efficiency": (0.7, 0.3), "tree.network_hop": (3, 0.5), "tree.network_efficiency": (0.85, 0.01),
}  # fmt: skip
PRIORS = {
    **{(owner, key): prior for owner in ("ampere", "hopper", "blackwell") for key, prior in PER_GENERATION.items()},
    **{("all", key): prior for key, prior in SHARED.items()},
    ("blackwell", "nvls.efficiency"): (0.54, 0.01),  # the slope of the largest sizes, which a ring could also explain
    ("gb200-nvl72", "nvls.efficiency"): (0.6, 0.2),
}


def fill(most: Array, busy: Array) -> Array:
    return most * np.sqrt(busy / (busy + most))


class Rows:
    def __init__(self) -> None:
        rows = read_runs("nccl")
        self.size = np.array([float(r.cells["workload.size"].removesuffix("B")) for r in rows])
        self.time = np.array([1e6 * r.seconds for r in rows])
        self.ranks = np.array([float(r.cells["accelerators"]) for r in rows])
        self.op = np.array([r.cells["workload.op"] for r in rows])
        self.set = np.array([r.set for r in rows])
        self.series = np.array([r.name.rsplit("-", 1)[0] for r in rows])
        self.generation, domain, self.scale_up, self.nic = map(
            np.array, zip(*(CLUSTERS[r.preset("clusters")] for r in rows), strict=True)
        )
        self.local = np.minimum(self.ranks, domain)
        self.weight = np.array([SET_WEIGHTS[name] for name in self.set])
        names = list(PRIORS)

        def place(key: str, cluster: str) -> int:
            owner = next(owner for owner in (cluster, CLUSTERS[cluster][0], "all") if (owner, key) in PRIORS)
            return names.index((owner, key))

        self.places = {
            key: np.array([place(key, r.preset("clusters")) for r in rows]) for key in PER_GENERATION | SHARED
        }

    def predict(self, logarithms: Array) -> Array:
        c = {key: np.exp(logarithms)[places] for key, places in self.places.items()}
        size, n, g = self.size, self.ranks, self.local
        nodes, reduces = n / g, self.op == "all_reduce"
        passes, spans = np.where(reduces, 2, 1), nodes > 1
        chain = np.minimum(g, 16) - 1 + np.ceil(np.log2(np.ceil(g / 16)))
        times = []
        for name, flags in FLAG_OVERHEAD.items():
            up = np.minimum(c[f"{name}.efficiency"], c["simple.efficiency"] / flags) * self.scale_up
            out = np.minimum(c[f"{name}.network_efficiency"], c["simple.network_efficiency"] / flags) * self.nic
            hop, network_hop = c[f"{name}.hop"] + SCALE_UP_LATENCY, c[f"{name}.network_hop"] + NETWORK_LATENCY
            volume = passes * (n - 1) / n * size
            busy = np.maximum(volume * (g - spans) / g / up, spans * volume / g / out) + c["local_copy"] * size / n / up
            latency = c[f"{name}.launch"] + passes * ((n - nodes) * hop + (nodes - 1) * network_hop)
            times.append(latency + busy + spans * fill(c["network_fill"], busy))

            tree_busy = (
                spans * np.minimum(2, nodes / 2) * size / g / out / np.where(nodes > 2, c["tree.network_efficiency"], 1)
            )
            tree_latency = 2 * np.ceil(np.log2(nodes)) * (network_hop + c["tree.network_hop"])
            busy = np.maximum(2 * (g - 1) / g * size / up / c["tree.efficiency"], tree_busy)
            tree = c[f"{name}.launch"] + 2 * chain * hop + tree_latency + busy + fill(c["network_fill"], busy)
            times.append(np.where(reduces & spans, tree, np.inf))

        # NVLS uses Simple, the last protocol above, between nodes.
        busy = np.maximum(size * (1 + 1 / g) / (c["nvls.efficiency"] * self.scale_up), tree_busy)
        nvls = c["nvls.launch"] + 2 * SCALE_UP_LATENCY + tree_latency + busy
        nvls += fill(c["nvls.fill"] * g + spans * c["network_fill"], busy)
        times.append(np.where(reduces & (self.generation != "ampere") & (g > 2), nvls, np.inf))

        busy = size * (n - 1 + c["all_to_all.local_copy"]) / n / (c["all_to_all.efficiency"] * up)
        exchange = c["all_to_all.launch"] + SCALE_UP_LATENCY + c["all_to_all.peer"] * (n - 1) + busy
        return np.where(self.op == "all_to_all", exchange + fill(c["all_to_all.fill"], busy), np.min(times, axis=0))

    def fit(self, kept: Array) -> Array:
        priors, spreads = np.array(list(PRIORS.values())).T
        most = [0 if key.endswith(("efficiency", "copy")) else 9 for _, key in PRIORS]

        def residuals(logarithms: Array) -> Array:
            errors = np.log(self.predict(logarithms) / self.time)
            robust = self.weight * errors / np.sqrt(np.hypot(errors, 0.03))
            return np.concatenate([robust[kept], 0.12 * (logarithms - np.log(priors)) / spreads])

        return least_squares(residuals, np.log(priors), bounds=(-9, most), max_nfev=40).x

    def report(self, title: str, predicted: Array) -> None:
        errors = 100 * abs(predicted / self.time - 1)
        print(title, ", ".join(f"{name} {errors[self.set == name].mean():.1f}%" for name in SET_WEIGHTS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.parse_args()
    rows = Rows()
    constants = rows.fit(rows.size > 0)
    for (owner, key), value in zip(PRIORS, np.exp(constants), strict=True):
        print(f"{owner:<12} {key:<26} {value:.3g}")
    rows.report("fitted:", rows.predict(constants))
    held_out = np.zeros_like(rows.time)
    for name in np.unique(rows.series):
        own = rows.series == name
        held_out[own] = rows.predict(rows.fit(~own))[own]
    rows.report("each series left out in turn:", held_out)


if __name__ == "__main__":
    main()
