import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.register_profile("long", settings.get_profile("quick"), max_examples=600)
settings.load_profile("quick")

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The directory of real corpora. If it is missing, the test is skipped, or fails in CI."""
    if not DATA_DIRECTORY.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"no real corpora in {DATA_DIRECTORY}"
        )
    return DATA_DIRECTORY


@pytest.fixture
def named_brown(data, tmp_path, monkeypatch):
    """Make the corpus `brown` available with no download."""
    directory = tmp_path / "corpora"
    directory.mkdir()
    shutil.copy(data / "brown-2011.txt", directory)
    monkeypatch.setenv("FIRSTWORDS_DATA", str(directory))
