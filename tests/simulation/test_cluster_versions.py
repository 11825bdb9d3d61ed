"""A Dask worker whose installation differs from the client's is rejected."""

import re
import sys
from importlib import import_module

import numpy as np
import pytest
lazy from distributed import Client

import firstwords
from firstwords.simulation.runs.fingerprint import RESULTS_VERSION, compute_simulation_hash
from tests.helpers import build_small_scenario
from tests.simulation.test_cluster import cluster  # noqa: F401

CLUSTER_MODULE = "firstwords.simulation.execution.cluster"


def test_mismatch_error_gives_worker_and_client_values(cluster, monkeypatch):  # noqa: F811
    """Each change to the workers persists, so they are made in reverse order of the checks."""
    address, _ = cluster

    def set_attribute(module_name, name, value):
        setattr(import_module(module_name), name, value)

    def create_other_rng(seed):
        return np.random.Generator(np.random.MT19937(seed))

    def assert_rejected(worker_pattern, client_value):
        pattern = rf"^{worker_pattern} on the worker at tcp://\S+, but {re.escape(client_value)} on"
        with pytest.raises(firstwords.InputError, match=pattern):
            firstwords.simulate(build_small_scenario(), scheduler=address)

    with Client(address, set_as_default=False) as client:
        client.run(set_attribute, "numpy.random", "default_rng", create_other_rng)
        assert_rejected(
            r"the hash of NumPy's random draws is \S+ \(NumPy \S+\)",
            f"{compute_simulation_hash()} (NumPy {np.__version__})",
        )

        client.run(set_attribute, "firstwords.simulation.runs.fingerprint", "RESULTS_VERSION", -1)
        assert_rejected("RESULTS_VERSION is -1", str(RESULTS_VERSION))

        client.run(set_attribute, "firstwords", "__version__", "0.0.1")
        with monkeypatch.context() as patch:  # as if the workers joined after the first check
            patch.setattr(f"{CLUSTER_MODULE}._check_worker_versions", lambda *_: None)
            assert_rejected(r"firstwords version is 0\.0\.1", firstwords.__version__)

        # Another release may lack the modules that the plan is unpickled from.
        client.run(lambda: sys.modules.update({CLUSTER_MODULE: None}))
        assert_rejected(r"firstwords version is 0\.0\.1", firstwords.__version__)

        client.run(lambda: sys.modules.update(firstwords=None))
        with pytest.raises(
            firstwords.InputError, match="firstwords cannot be imported on the worker at"
        ):
            firstwords.simulate(build_small_scenario(), scheduler=address)
