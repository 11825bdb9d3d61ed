import os
from importlib.util import find_spec

import pytest

if not (os.environ.get("CI") or find_spec("tomli_w")):  # in CI, a missing extra is a failure
    collect_ignore = ["test_session.py", "test_settings.py"]


@pytest.fixture
def custom_scenario_path(tmp_path):
    """A scenario with a user's strategy and corpus, outside the working directory."""
    directory = tmp_path / "my study"
    directory.mkdir()
    (directory / "custom.py").write_text(
        """
class FixedStep:
    def __init__(self, step: int, from_end: bool = False, notes: str = "", weights: dict = {}):
        self.step, self.from_end = step, from_end

    def segment(self, utterance):
        cuts = range(0, len(utterance), self.step)
        return [len(utterance) - cut for cut in cuts] if self.from_end else list(cuts)
"""
    )
    (directory / "speech.txt").write_text("look at the doggy\nis that a banana\n" * 50)
    (directory / "custom.toml").write_text(
        """
[caregiver]
corpus = "speech.txt"

[[cohort]]
name = '<img src=x onerror="window.ran=1">'
strategy = "custom.py:FixedStep"
step = 2
weights = { first = 1 }
"""
    )
    return directory / "custom.toml"
