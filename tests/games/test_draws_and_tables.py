import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from games.draws import seat_keys, subkeys, uniforms
from games.tables import guard, unguard, write_parts, write_table
from model_bots.noise import PlayNoise


def test_the_generator_is_splitmix64():
    # The reference implementation's first outputs for the seed 1234567.
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert subkeys(np.array([1234567], dtype=np.uint64), np.arange(3)).tolist() == expected


def test_draws_are_uniform_and_unrelated_across_seeds_groups_seats_rounds_and_sources():
    groups = np.arange(20_000)
    keys = [subkeys(seat_keys(seed, groups + shift, seat), step) for seed, shift, seat, step in np.eye(5, 4, dtype=int)]
    draws = np.vstack([*map(uniforms, keys), PlayNoise(keys[0]).draw(6, "uniform")[:, 0]])
    assert min(stats.kstest(row, "uniform").pvalue for row in draws) > 1e-3
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 0.03


@settings(derandomize=True)
@given(st.text("'=+-@\t\r a1"))
def test_guarded_text_is_no_formula_and_comes_back(text):
    assert not guard(text).lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    assert unguard(guard(text)) == text


def test_a_csv_keeps_text_as_text_and_numbers_exact(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", 'a,"b"\nü', None], "x": [-0.1, 1 / 3, np.nan], "n": [-1, 2, 3]})
    write_table(table.assign(kind=table["=name"].astype("category"), flag=[True, False, True]), tmp_path / "t.csv")
    back = pd.read_csv(tmp_path / "t.csv")
    assert back["'=name"].tolist()[:2] == back["kind"].tolist()[:2] == ["'=1+1", 'a,"b"\nü']
    pd.testing.assert_frame_equal(back[["x", "n"]], table[["x", "n"]])
    assert back["flag"].tolist() == [True, False, True]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_write_that_fails_leaves_the_old_file(tmp_path, name):
    def parts():
        yield pd.DataFrame({"x": [1]})
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_parts(parts(), tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
