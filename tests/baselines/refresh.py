"""Rewrite the baseline tables: `make baselines`.

A change to a committed value is rejected unless RESULTS_VERSION has been raised. New cases,
conditions, tables and columns need no new version.
"""

import io
import shutil
import sys
from pathlib import Path

import pandas as pd

from firstwords.simulation.runs.fingerprint import RESULTS_VERSION
from tests.baselines.cases import CASES

TABLE_DIRECTORY = Path(__file__).parent / "tables"
VERSION_FILE_NAME = "results_version.txt"


def read_version(directory=TABLE_DIRECTORY):
    return int((directory / VERSION_FILE_NAME).read_text("utf-8"))


def read_baseline(case, directory=TABLE_DIRECTORY):
    """Return the committed tables of `case` by name."""
    return {path.stem: pd.read_csv(path) for path in sorted((directory / case).glob("*.csv"))}


def find_differences(expected_tables, actual_tables):
    """Describe each expected table that `actual_tables` lacks or holds with other values."""
    differences = []
    for name, expected in expected_tables.items():
        if name not in actual_tables:
            differences.append(f"{name}: the table is missing")
            continue
        actual = pd.read_csv(io.StringIO(actual_tables[name].to_csv(index=False)))
        if "condition" in expected:
            actual = actual[actual["condition"].isin(expected["condition"])].reset_index(drop=True)
        try:
            # The tolerance covers only the last bits of exp and log, which vary by processor.
            pd.testing.assert_frame_equal(
                actual.filter(expected.columns), expected, rtol=1e-12, atol=0
            )
        except AssertionError as error:
            differences.append(f"{name}: {error}")
    return differences


def refresh_baselines(cases, results_version, directory=TABLE_DIRECTORY):
    """Write the tables of `cases`. Exit if a value changed and `results_version` did not."""
    tables_by_case = {case: compute_tables() for case, compute_tables in cases.items()}
    if results_version <= read_version(directory):
        for case, tables in tables_by_case.items():
            if differences := find_differences(read_baseline(case, directory), tables):
                sys.exit(
                    f"{case}/{differences[0]}\nResults changed while RESULTS_VERSION is still "
                    f"{results_version}. If the change is intended, raise RESULTS_VERSION and "
                    "add an upgrade step to CHANGELOG.md."
                )
    shutil.rmtree(directory)
    for case, tables in tables_by_case.items():
        (directory / case).mkdir(parents=True)
        for name, table in tables.items():
            table.to_csv(directory / case / f"{name}.csv", index=False, lineterminator="\n")
    (directory / VERSION_FILE_NAME).write_text(f"{results_version}\n", "utf-8")


if __name__ == "__main__":
    refresh_baselines(CASES, RESULTS_VERSION)
