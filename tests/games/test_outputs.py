import codecs
from pathlib import Path

import pandas as pd
import pytest

from games.errors import InputError
from games.outputs import claiming
from games.tables import write_parts, write_table, write_text

NAMES = ["effects.csv", "*.svg"]


def run(folder, command="fit", files=("effects.csv",), text="new", meanwhile=lambda: None, **options):
    with claiming(command, **options) as claim:
        claim.folder(folder, NAMES)
        meanwhile()
        for name in files:
            write_text(text, folder / name)


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.is_file()}


def test_a_command_replaces_its_own_work_and_removes_what_is_left_of_it(tmp_path):
    run(tmp_path, files=["effects.csv", "old.svg"], text="old")
    (tmp_path / "notes.csv").write_text("mine")
    run(tmp_path)
    assert contents(tmp_path) == {"effects.csv": "new", "notes.csv": "mine"}


@pytest.mark.parametrize("history", ["the user's", "changed since", "another command's"])
def test_any_other_file_is_refused_before_the_work_unless_forced(tmp_path, history):
    if history != "the user's":
        run(tmp_path, "fit" if history == "changed since" else "power", text="kept"[::-1])
    if history != "another command's":
        (tmp_path / "effects.csv").write_text("kept")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"effects\.csv was not written by `fit`.*--force"):
        run(tmp_path, meanwhile=lambda: pytest.fail("The work began."))
    assert contents(tmp_path) == before
    run(tmp_path, force=True)
    assert contents(tmp_path) == {"effects.csv": "new"}


def test_force_spares_inputs_and_files_that_are_not_in_the_way(tmp_path):
    (tmp_path / "mine.svg").write_text("mine")
    run(tmp_path, text="old", force=True)
    with (
        pytest.raises(InputError, match="is an input"),
        claiming("fit", force=True, inputs=[tmp_path / "effects.csv"]) as claim,
    ):
        claim.file(tmp_path / "effects.csv")
    assert contents(tmp_path) == {"effects.csv": "old", "mine.svg": "mine"}


def test_a_file_that_appears_during_the_work_is_kept_and_so_is_the_work(tmp_path):
    with pytest.raises(InputError, match=r"new version is in .*effects-2\.csv"):
        run(tmp_path, meanwhile=lambda: (tmp_path / "effects.csv").write_text("mine"))
    assert contents(tmp_path) == {"effects.csv": "mine", "effects-2.csv": "new"}


def test_a_large_file_whose_edit_kept_its_size_is_kept_too(tmp_path, monkeypatch):
    monkeypatch.setattr("games.outputs._LARGE_BYTES", 2)
    run(tmp_path, text="old")
    (tmp_path / "effects.csv").write_text("own")
    with pytest.raises(InputError, match=r"new version is in .*effects-2\.csv"):
        run(tmp_path)
    assert contents(tmp_path) == {"effects.csv": "own", "effects-2.csv": "new"}


def test_finished_work_survives_a_file_that_excel_holds_open(tmp_path, monkeypatch):
    run(tmp_path, text="old")
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name == "effects.csv":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match=r"open in another program.*effects-2\.csv"):
        run(tmp_path, files=["effects.csv", "later.svg"])
    with pytest.raises(InputError, match=r"effects-3\.csv"):
        write_text("from Python", tmp_path / "effects.csv")
    assert contents(tmp_path) == {
        "effects.csv": "old",
        "effects-2.csv": "new",
        "effects-3.csv": "from Python",
        "later.svg": "new",
    }


def test_only_a_csv_with_non_english_text_is_marked_as_utf8(tmp_path):
    parts = [pd.DataFrame({"name": [name]}) for name in ("Ann", "Łucja")]
    write_parts(parts, tmp_path / "polish.csv")
    write_table(parts[0], tmp_path / "english.csv")
    assert (tmp_path / "polish.csv").read_bytes().startswith(codecs.BOM_UTF8 + b"name\n")
    assert (tmp_path / "english.csv").read_bytes().startswith(b"name\n")
    assert pd.read_csv(tmp_path / "polish.csv")["name"].tolist() == ["Ann", "Łucja"]


@pytest.mark.parametrize("kind", [bool, "boolean", object])
def test_booleans_are_spelt_as_r_reads_them(tmp_path, kind):
    write_table(pd.DataFrame({"finished": pd.Series([True, False], dtype=kind)}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().replace('"', "").split() == ["finished", "TRUE", "FALSE"]
