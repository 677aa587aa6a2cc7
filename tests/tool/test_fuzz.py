import importlib
from pathlib import Path


def test_mutated_files_are_decoded_or_refused(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    fuzz = importlib.import_module("fuzz")
    counts = fuzz.fuzz(fuzz.specimens(), seed=0, cases=range(300), jobs=2)
    assert set(counts) == {"decoded", "refused", "refused by a profile"}
