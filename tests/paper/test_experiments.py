import numpy as np
import soundfile
from click.testing import CliRunner

from scripts.paper.__main__ import main
from tests.paper.making import music


def test_the_table_is_made_from_the_sound_files_of_a_folder(tmp_path):
    tone = 0.5 * np.sin(np.arange(3000) / 5)
    soundfile.write(tmp_path / "tone.wav", tone + 0.01 * music(3000)[0], 16000)
    soundfile.write(tmp_path / "silence.wav", np.zeros(100), 16000)
    (tmp_path / "notes.txt").write_text("not audio")
    out = tmp_path / "out"
    arguments = [str(tmp_path), "--output", str(out), "--runs", "2", "--only", "table"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    rows = [line for line in (out / "results.md").read_text().splitlines() if line[:1] == "|"]
    assert [row.split()[1] for row in rows[2:]] == ["tone"]


def test_a_folder_without_sound_is_refused(tmp_path):
    result = CliRunner().invoke(main, [str(tmp_path), "--output", str(tmp_path)])
    assert result.exit_code == 1
    assert "no sound" in result.output
