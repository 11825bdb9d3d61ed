"""Parameter values: constants, and distributions from which each learner samples a value."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from firstwords.agents.core.errors import format_suggestion
from firstwords.agents.core.validation import ErrorFactory, validate_model
from firstwords.scenarios.schema import is_integer_field


class Distribution(BaseModel):
    """The distribution of one parameter among the learners of a cohort."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    distribution: str

    def sample_value(self, rng: np.random.Generator) -> Any:
        """Return one value, sampled with `rng`."""
        raise NotImplementedError

    def get_representative_values(self) -> list[Any]:
        """Return the values that must be valid for the parameter."""
        raise NotImplementedError


class Uniform(Distribution):
    low: float
    high: float

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low must be < high; got low = {self.low:g} and high = {self.high:g}")
        return self

    def sample_value(self, rng: np.random.Generator) -> float:
        return rng.uniform(self.low, self.high)

    def get_representative_values(self) -> list[Any]:
        return [self.low, self.high]


class LogUniform(Uniform):
    low: float = Field(gt=0)

    def sample_value(self, rng: np.random.Generator) -> float:
        return math.exp(rng.uniform(math.log(self.low), math.log(self.high)))


class Normal(Distribution):
    mean: float
    sd: float = Field(gt=0)

    def sample_value(self, rng: np.random.Generator) -> float:
        return rng.normal(self.mean, self.sd)

    def get_representative_values(self) -> list[Any]:
        return [self.mean]


class LogNormal(Distribution):
    median: float = Field(gt=0)
    sigma: float = Field(gt=0, le=10)

    def sample_value(self, rng: np.random.Generator) -> float:
        return rng.lognormal(math.log(self.median), self.sigma)

    def get_representative_values(self) -> list[Any]:
        return [self.median]


class Choice(Distribution):
    values: list[Any] = Field(min_length=1)

    def sample_value(self, rng: np.random.Generator) -> Any:
        return self.values[rng.integers(len(self.values))]

    def get_representative_values(self) -> list[Any]:
        return self.values


DISTRIBUTIONS: dict[str, type[Distribution]] = {
    cls.__name__.lower(): cls for cls in (Uniform, LogUniform, Normal, LogNormal, Choice)
}


def parse_parameter_value(raw_value: Any, error_factory: ErrorFactory) -> Any:
    """Interpret a strategy parameter's `raw_value`, whether from a file, `--set` or a sweep.

    Return a `Distribution` for a table with a `distribution` key. Return any other value
    unchanged, as a constant. Errors are created by `error_factory`.
    """
    if not isinstance(raw_value, Mapping):
        return raw_value
    table = {str(key).lower(): value for key, value in raw_value.items()}
    if "distribution" not in table:
        return raw_value
    name = str(table["distribution"]).lower()
    if name not in DISTRIBUTIONS:
        hint = format_suggestion(name, DISTRIBUTIONS)
        raise error_factory((), f"there is no distribution '{name}'. {hint}")
    return validate_model(DISTRIBUTIONS[name], table | {"distribution": name}, error_factory)


def list_representative_samples(
    model: type[BaseModel], distributions: Mapping[str, Distribution]
) -> list[dict[str, Any]]:
    """Return samples of `model`'s parameters that include every representative value.

    The first has the first value of each of `distributions`; each other changes one parameter.
    """
    values = {key: item.get_representative_values() for key, item in distributions.items()}
    first_sample = {key: values[key][0] for key in values}
    variants = [first_sample | {key: value} for key in values for value in values[key][1:]]
    return [round_sample(model, sample) for sample in (first_sample, *variants)]


def round_sample(model: type[BaseModel], sample: Mapping[str, Any]) -> dict[str, Any]:
    """Return `sample` with the values of `model`'s integer parameters rounded."""
    return {
        key: round(value) if isinstance(value, float) and is_integer_field(model, key) else value
        for key, value in sample.items()
    }
