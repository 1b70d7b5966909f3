"""Checks against public human data, which is not part of the project: `make validate DATA=folder`."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("DATA", ""))
    if not (folder / "montero2022").is_dir():
        pytest.fail("DATA must name the folder with the public data sets: see docs/reference/validation.md.")
    return folder.resolve()
