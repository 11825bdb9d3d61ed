"""Families of attested errors, and intervals that treat the family as the sampling unit.

A learner that attaches "it" to one verb attaches it to others, so targets that share a word are
not independent observations.
"""

import math
import re
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from firstwords.agents.core.arrays import Floats, Offsets
from firstwords.analysis.statistics.bounds import Measure, get_bounds
from firstwords.analysis.statistics.intervals import Difference

MIN_FAMILIES = 5  # a mean over fewer families has no interval


def assign_families(reports: pd.DataFrame) -> dict[str, str]:
    """Return the family of each target in `reports`, which are rows of the `catalogue` table.

    A target's parts are its words or, if it is one word, the child's units. Its family is named
    after its first or its last part, whichever more targets of its kind share in that position.
    A tie selects the last. The rule reads no score and no word list.

    >>> targets = ["get it", "fix it", "the dog", "the cat", "all done"]
    >>> reports = pd.DataFrame({"target": targets, "child_units": "", "kind": "under"})
    >>> list(assign_families(reports).values())
    ['… it', '… it', 'the …', 'the …', '… done']
    """
    candidates = {}
    for row in reports.drop_duplicates("target").itertuples():
        words = row.target.removesuffix(f" ({row.child_units})").split()
        parts = words if len(words) > 1 else row.child_units.split()
        first, last = (re.sub(r"^\W+|\W+$", "", parts[index].lower()) for index in (0, -1))
        candidates[row.target] = (row.kind, f"… {last}"), (row.kind, f"{first} …")
    counts = Counter(key for keys in candidates.values() for key in keys)
    return {target: max(keys, key=counts.__getitem__)[1] for target, keys in candidates.items()}


def compute_family_interval(
    values: Floats, family_ids: Offsets, measure: Measure = None
) -> Difference:
    """Return the mean of `values` and its 95% interval over families. NaNs are ignored.

    The standard error is the delete-one-family jackknife's. The interval is Student's, with
    Satterthwaite's degrees of freedom, which fall as one family comes to dominate the mean. If
    every family has one target, it is the ordinary t interval. The bounds are NaN if there are
    fewer than MIN_FAMILIES families, and are truncated to the bounds of `measure`.
    """
    is_valid = ~np.isnan(values)
    values, family_ids = values[is_valid], family_ids[is_valid]
    mean = float(values.mean()) if len(values) else math.nan
    _, indices, sizes = np.unique(family_ids, return_inverse=True, return_counts=True)
    if (family_count := len(sizes)) < MIN_FAMILIES:
        return Difference(mean)
    # Row i maps the families' sums to the change in the mean when family i is deleted.
    deletion = (sizes[:, None] / len(values) - np.eye(family_count)) / (len(values) - sizes)[
        :, None
    ]
    changes = deletion @ np.bincount(indices, values - mean)
    standard_error = math.sqrt((1 - 1 / family_count) * (changes @ changes))
    covariance = (deletion * sizes) @ deletion.T  # up to a factor, for independent targets
    degrees_of_freedom = np.trace(covariance) ** 2 / (covariance**2).sum()
    half_width = float(stdtrit(degrees_of_freedom, 0.975)) * standard_error
    return Difference(mean, mean - half_width, mean + half_width).truncate(get_bounds(measure))
