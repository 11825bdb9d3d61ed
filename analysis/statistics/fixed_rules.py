"""Identification of the conditions whose strategy is a fixed rule, which learns nothing."""

import json
from typing import Any

from firstwords.analysis.results.tables import RunTables

# The built-in strategies whose cuts do not depend on earlier input, each with the parameter values
# that this requires. They are listed by name, because a stored run has no strategy objects.
_FIXED_RULE_PARAMETERS: dict[str, dict[str, Any]] = {
    "syllable": {},
    "utterance": {},
    "random": {},
    "short_utterance": {},
    "final_syllable": {},
    "usc": {},
    "metrical": {"pattern": "initial"},
}


def is_fixed_rule(strategy_name: str, parameters: dict[str, Any]) -> bool:
    """Return whether the strategy is known to ignore earlier input. A user's class is not."""
    required = _FIXED_RULE_PARAMETERS.get(strategy_name)
    return (
        required is not None
        and not parameters.get("fallback")
        and all(parameters.get(key, value) == value for key, value in required.items())
    )


def list_fixed_rule_conditions(results: RunTables) -> list[str]:
    """Return the names of the conditions whose strategy is a fixed rule."""
    table = results.conditions
    return [
        row.condition
        for row in table[table["strategy"].isin(_FIXED_RULE_PARAMETERS)].itertuples()
        if is_fixed_rule(row.strategy, json.loads(row.parameters))
    ]
