"""Checks against public human data, which is not part of the project: `make validate DATA=folder`."""

import os
from pathlib import Path

import pytest

from analysis.importing import read_traces


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("DATA", ""))
    if not (folder / "montero2022").is_dir():
        pytest.fail("DATA must name the folder with the public data sets: see docs/reference/validation.md.")
    return folder.resolve()


@pytest.fixture(scope="session")
def montero_columns():
    return "participant=player,partner=opponent,action=action_player,partner_action=action_opponent"


@pytest.fixture(scope="session")
def montero(data, montero_columns):
    return read_traces(
        data / "montero2022" / "fix.csv", columns=montero_columns, payoffs="4,3,1,0", level="descriptive"
    )
