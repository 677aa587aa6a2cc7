"""Compile the kernels: python -m scripts.compiler [PART...]

A part is a subpackage that has entries. Libraries whose sources have not changed are left alone.
"""

import argparse
import importlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rssmp_codec.native import library
from rssmp_codec.native.library import CHECKED, LEVELS
from scripts.compiler.targets import SYSTEMS, THIS_SYSTEM, WEB, make_library

PACKAGE = Path(library.PACKAGE)
WEB_ENTRIES = {"decoder": ["segment_memory_needed", "segment_decode_segment"]}


def modules_with_entries(part: str) -> list[str]:
    paths = (
        path for path in sorted((PACKAGE / part).rglob("*.py")) if b"@entry" in path.read_bytes()
    )
    return [".".join(path.relative_to(library.ROOT).with_suffix("").parts) for path in paths]


def usual_levels(part: str, system: str) -> list[str]:
    levels = [LEVELS[0]] if part == "native" else [*SYSTEMS[system].levels]
    return levels + ["wasm"] * (part in WEB_ENTRIES)


def _sources() -> list[str]:
    """Every file that could have had a say: the modules imported so far, and the models."""
    files = [getattr(module, "__file__", None) for module in sys.modules.values()]
    own = [Path(file).resolve() for file in files if file] + list(PACKAGE.glob("models/*"))
    folders = PACKAGE.resolve(), Path(__file__).resolve().parent
    kept = (path for path in own if any(map(path.resolve().is_relative_to, folders)))
    return sorted({path.resolve().relative_to(folders[0].parent).as_posix() for path in kept})


def _write(path: Path, content: bytes) -> None:
    """Whole, and without disturbing a process that has the former one loaded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_name(f"{path.name}.{os.getpid()}")).write_bytes(content)
    draft.replace(path)


def build_part(part: str, levels: list[str], system: str, folder: Path) -> None:
    from rssmp_codec.native.calls import part_of, symbol_of
    from rssmp_codec.native.kernels import MARKED
    from scripts.compiler import spans, translation

    for name in modules_with_entries(part):
        importlib.import_module(name)
    stamp = library.stamp(_sources())
    entries = [each for each, mark in MARKED.items() if mark == "entry" and part_of(each) == part]
    spans.checking = CHECKED in levels
    text = translation.translate(entries)
    for level in levels:
        target = WEB if level == "wasm" else SYSTEMS[system]
        exports = WEB_ENTRIES[part] if target is WEB else [*map(symbol_of, entries)]
        processor = target.levels[LEVELS[0] if level == CHECKED else level]
        path = folder / library.file_name(part, level)
        _write(path, make_library(text, target, processor, exports))
        _write(path.with_name(f"{path.name}.sources"), stamp.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--levels", nargs="+", choices=[*LEVELS, "wasm", CHECKED])
    parser.add_argument("--system", choices=SYSTEMS, default=THIS_SYSTEM)
    parser.add_argument("--output", type=Path, default=library.BUILT)
    given = parser.parse_args()
    if given.system not in SYSTEMS:
        parser.error(f"rssmp can be built for {', '.join(SYSTEMS)}, and not for {given.system}")
    parts = given.parts or [
        path.name for path in PACKAGE.iterdir() if modules_with_entries(path.name)
    ]
    jobs = []
    for part in sorted(parts):
        paths = {
            level: given.output / library.file_name(part, level)
            for level in given.levels or usual_levels(part, given.system)
        }
        stale = [level for level, path in paths.items() if not library.is_current(str(path))]
        groups = [level for level in stale if level != CHECKED], [CHECKED] * (CHECKED in stale)
        jobs += [(part, levels) for levels in groups if levels]
    if len(jobs) == 1:
        build_part(*jobs[0], given.system, given.output)
        return
    # A process for each, so that its imports tell what it depends on.
    common = [sys.executable, "-m", __package__, "--system", given.system, "--output", given.output]
    commands = [[*common, part, "--levels", *levels] for part, levels in jobs]
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        runs = list(pool.map(partial(subprocess.run, cwd=library.ROOT), commands))
    sys.exit(any(run.returncode for run in runs))


if __name__ == "__main__":
    main()
