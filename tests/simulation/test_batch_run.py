"""Each row of Mesa's `batch_run` has the seed that reproduces it."""

import mesa
import numpy as np
import pandas as pd
import pytest

from firstwords import Household, InputError

KEYS = {"strategy": "random", "corpus_size": 200}


@pytest.mark.filterwarnings("ignore:The `iterations` keyword:DeprecationWarning")
@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({}, {"rng": [None, None]}),
        ({}, {"iterations": 2}),
        ({}, {"rng": [5, 6]}),
        ({}, {"rng": np.random.SeedSequence(1).spawn(2)}),
        ({"seed": [5, 6]}, {}),
        ({"seed": np.arange(2)}, {}),
    ],
)
def test_seed_reporter_reproduces_row(parameters, options):
    rows = mesa.batch_run(Household, KEYS | parameters, display_progress=False, **options)
    table = pd.DataFrame(rows)
    assert table["seed"].nunique() == 2
    repeated = mesa.batch_run(
        Household, KEYS | {"seed": table["seed"].to_numpy()}, display_progress=False
    )
    assert [row["token_f"] for row in repeated] == table["token_f"].tolist()


def test_seed_and_rng_must_agree():
    assert Household(**KEYS, seed=5, rng=5).seed == 5
    with pytest.raises(InputError, match="got 5 and 6"):
        Household(**KEYS, seed=5, rng=6)


@pytest.mark.parametrize("keyword", ["rng", "block", "replicate", "seed"])
def test_keyword_of_wrong_type_raises_input_error(keyword):
    with pytest.raises(InputError, match=f"{keyword}.*'ten'"):
        Household(**KEYS, **{keyword: "ten"})
