import os
import subprocess
import sys
from pathlib import Path

from rssmp_codec.native import library

CRASHING = """
import os, signal, fuzz

def exercise(data):
    if data == b"2":
        os.kill(os.getpid(), signal.SIGKILL)
    assert data != b"4"
    return "decoded"

fuzz.exercise, fuzz.make_case = exercise, lambda files, seed, case: b"%d" % case
print(dict(sorted(fuzz.fuzz([], seed=0, cases=range(7), jobs=2).items())))
"""


def said_by(program, **variables):
    """In a process of its own: the fuzzer forks, and this one has threads."""
    path = os.pathsep.join([str(Path(__file__).parents[2] / "scripts"), *sys.path])
    environment = os.environ | variables | {"PYTHONPATH": path}
    return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)


def test_mutated_files_are_decoded_or_refused_within_bounds():
    program = "import fuzz; print(*sorted(fuzz.fuzz(fuzz.specimens(), 0, range(600), 2)), sep=', ')"
    for part in "decoder", "dictionary", "paper", "syntax":
        library.path_of(part, library.CHECKED)  # No case's time should go on building.
    said = said_by(program, RSSMP_CPU=library.CHECKED)
    assert said == "decoded, refused, refused by a profile\n"


def test_a_crash_ends_only_its_own_case():
    assert said_by(CRASHING).splitlines()[-1] == "{'FAILED': 2, 'decoded': 5}"
    assert sorted(os.listdir()) == ["fuzz-0-2.rss", "fuzz-0-4.rss"]
