"""The disk cache of machine code."""

import subprocess
import sys

import pytest

from tests.helpers import build_env_vars

PRELUDE = """
import multiprocessing
import numpy as np
from numba.core import event
from firstwords.agents.core.rng import draw_uniform
from firstwords.agents.segmenter import Segmenter
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.usc import UniqueStress, find_next_stress

batch = UtteranceBatch(np.zeros(3, np.int32), np.array([True, True, False]), np.array([0, 3]))

def compute_cuts(_=None):
    return Segmenter(UniqueStress(), 1, np.random.SeedSequence(0)).segment_batch(batch).tolist()
"""
REPORT_COMPILATION = """
with event.install_recorder("numba:compile") as compilations:
    print(compute_cuts(), "compiled" if compilations.buffer else "cached")
"""
EXPECTED_CUTS = "[True, False, True]"


@pytest.fixture
def run_script(tmp_path):
    def run_in_subprocess(code, **overrides):
        defaults = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DISABLE_JIT": "0"}
        env_vars = build_env_vars(**defaults | {"NUMBA_BOUNDSCHECK": "0"} | overrides)
        command = [sys.executable, "-c", PRELUDE + code]
        return subprocess.check_output(command, env=env_vars, text=True, timeout=120).strip()

    return run_in_subprocess


def test_corrupt_cache_file_is_recompiled_then_reused(run_script, tmp_path):
    assert run_script(REPORT_COMPILATION) == f"{EXPECTED_CUTS} compiled"
    for path in tmp_path.rglob("*.bin"):
        path.write_bytes(path.read_bytes()[:100])
    assert run_script(REPORT_COMPILATION) == f"{EXPECTED_CUTS} compiled"
    assert run_script(REPORT_COMPILATION) == f"{EXPECTED_CUTS} cached"


def test_cache_key_includes_bounds_checking(run_script):
    run_script("find_next_stress(batch, 0, 3)")
    code = "try: find_next_stress(batch, 3, 4)\nexcept IndexError: print('checked')"
    assert run_script(code, NUMBA_BOUNDSCHECK="1") == "checked"


def test_unwritable_cache_is_ignored(run_script, tmp_path):
    (tmp_path / "numba").write_text("not a directory")
    assert run_script(REPORT_COMPILATION) == f"{EXPECTED_CUTS} compiled"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_forked_process_can_compile(run_script):
    code = """
draw_uniform(np.ones(2, np.uint64))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(compute_cuts, range(2)))
"""
    assert run_script(code) == f"{EXPECTED_CUTS} {EXPECTED_CUTS}"
