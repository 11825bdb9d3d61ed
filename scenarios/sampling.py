"""The samples of the unit cube from which the sampled sweep designs take their cells."""

import numpy as np
lazy from SALib.sample import morris, sobol
lazy from scipy.stats import qmc

from firstwords.agents.core.arrays import Floats

SENSITIVITY_DESIGNS = ("saltelli", "morris")


def count_cells_per_point(design: str, key_count: int) -> int:
    """Return the number of cells that `design` derives from each of its `points`."""
    return {"saltelli": 2 * key_count + 2, "morris": key_count + 1}.get(design, 1)


def sample_unit_cube(
    design: str, key_count: int, point_count: int, level_count: int, seed: int
) -> Floats:
    """Return a row per cell of `design`, with a coordinate from 0 to 1 per key.

    The rows of a sensitivity design are in SALib's order. Only "morris" uses `level_count`.
    """
    problem = {
        "num_vars": key_count,
        "names": list(map(str, range(key_count))),
        "bounds": [[0, 1]] * key_count,
    }
    if design == "saltelli":
        return np.asarray(sobol.sample(problem, point_count, seed=np.random.default_rng(seed)))
    if design == "morris":
        rng = np.random.default_rng(seed)
        # Rounding gives equal levels equal coordinates, however they were computed.
        return np.asarray(morris.sample(problem, point_count, level_count, seed=rng)).round(12)
    sampler_class = qmc.Sobol if design == "sobol" else qmc.LatinHypercube
    return np.asarray(sampler_class(key_count, rng=seed).random(point_count))
