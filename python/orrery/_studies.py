import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orrery import _core
from orrery._inputs import File, Overrides, Scenario, load, progress_bar
from orrery._results import Explanation, Result, SearchResult


def simulate(scenario: Scenario, overrides: Overrides = None) -> Result:
    """Simulates one step.

    `scenario` is a file, or a dict whose paths are relative to the working directory. `overrides` maps dotted keys to
    values, as --set does. Raises InputError or DeadlockError.
    """
    fields, summary = _core.simulate(load(scenario, overrides))
    return Result(json.loads(fields), summary)


def explain(
    scenario: Scenario, overrides: Overrides = None, *, what_ifs: bool = True, report: File | None = None
) -> Explanation:
    """Simulates one step, and finds its critical path and what would help most.

    Each of the `what_ifs` is a simulation of its own. `report` names an HTML page to write.
    """
    fields, summary, page = _core.explain(load(scenario, overrides), what_ifs, report is not None)
    if report is not None:
        Path(report).write_bytes(page)
    return Explanation(json.loads(fields), summary)


def search(
    scenario: Scenario,
    overrides: Overrides = None,
    *,
    vary: Mapping[str, Any] | None = None,
    jobs: int = 0,
    time_limit: str | None = None,
    progress: bool | None = None,
) -> SearchResult:
    """Finds the fastest candidates that fit in memory and, given `costs`, the front of time against cost.

    `vary` adds to the scenario's `search.vary`. `jobs` counts threads, and 0 is one for each core.
    After `time_limit`, such as "30s", it gives the best so far, and `complete` is false.
    """
    changes = {**({} if vary is None else {"search.vary": vary}), **(overrides or {})}
    with progress_bar("searching", progress) as observer:
        text, summary = _core.search(load(scenario, changes), jobs, str(time_limit or ""), observer)
    fields = json.loads(text)
    return SearchResult(fields | {key: [Result(one) for one in fields[key]] for key in ("best", "front")}, summary)
