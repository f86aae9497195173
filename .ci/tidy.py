#!/usr/bin/env python3
"""Runs clang-tidy on the project's sources, or on those named. A source that passed is skipped until it, a project
header that it includes, the checks or clang-tidy itself changes."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
SETTINGS = ROOT / ".clang-tidy"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "orrery" / "tidy"
INCLUDE = re.compile(rb'^#include "(.+)"', re.MULTILINE)


@cache
def digest(path: Path) -> bytes:
    """A hash of a file and of the project's headers that it includes."""
    text = path.read_bytes()
    headers = [folder / name.decode() for name in INCLUDE.findall(text) for folder in (ROOT, path.parent)]
    return hashlib.sha256(b"".join([text, *(digest(header) for header in headers if header.exists())])).digest()


def sources_of(compiled: Path) -> list[Path]:
    """The project's sources in one compilation. CMake writes a file for each folder, which includes them."""
    if compiled.parent.name == "Unity":
        return [Path(name.decode()) for name in INCLUDE.findall(compiled.read_bytes())]
    return [] if compiled.is_relative_to(BUILD) else [compiled]


def passes(sources: list[Path], flags: tuple[str, ...]) -> bool:
    """Most of the time goes on libraries' headers, so the sources that are compiled as one are checked as one."""
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as batch:
        batch.writelines(f'#include "{source}"\n' for source in sources)
        batch.flush()
        command = ["clang-tidy", "--quiet", f"--config-file={SETTINGS}", batch.name, "--", *flags, "-w"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    tool = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout.splitlines()[0]
    named = {Path(name).resolve() for name in sys.argv[1:]}
    stamps: dict[Path, Path] = {}
    batches: list[tuple[list[Path], tuple[str, ...]]] = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        sources = [one for one in sources_of(Path(entry["file"])) if one not in stamps and (not named or one in named)]
        for source in sources:
            stamps[source] = PASSED / hashlib.sha256(tool + digest(SETTINGS) + digest(source)).hexdigest()
        stale = [source for source in sources if not stamps[source].exists()]
        if stale:
            _, *flags, _, _, _, _ = shlex.split(entry["command"])  # COMPILER ... -o OUTPUT -c SOURCE
            batches.append((stale, tuple(flags)))
    if not stamps:
        sys.exit("clang-tidy: build/compile_commands.json lists no such source")

    def check(batch: tuple[list[Path], tuple[str, ...]]) -> bool:
        if not passes(*batch):
            return False
        for source in batch[0]:
            stamps[source].touch()
        return True

    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(check, batches)).count(False)
    print(f"clang-tidy: {len(stamps)} sources, with findings in {failures} of {len(batches)} batches")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
