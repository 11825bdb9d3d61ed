"""Parsing of a `[sweep]` table, and its expansion to cells."""

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from firstwords.agents.core.arrays import Floats
from firstwords.agents.core.validation import validate_model
from firstwords.scenarios.sampling import (
    SENSITIVITY_DESIGNS,
    count_cells_per_point,
    sample_unit_cube,
)
from firstwords.scenarios.source_map import SourceMap

type Cell = dict[str, Any]  # one value for each swept key
type Axis = list[Any] | SweepRange

MAX_CELL_COUNT = 10_000
_MIN_BASE_POINT_COUNT = 4


class SweepDesign(BaseModel):
    """The keys of `[sweep]` that specify how the swept keys are combined."""

    model_config = ConfigDict(frozen=True)

    design: Literal["grid", "latin_hypercube", "sobol", "saltelli", "morris"] = Field(
        default="grid",
        description="A full factorial grid, a space-filling sample, or a sample for Sobol indices "
        "(saltelli) or for Morris screening",
    )
    points: int | None = Field(
        default=None,
        ge=1,
        le=MAX_CELL_COUNT,
        description="The number of points in the sample; for saltelli and morris, of base points",
    )
    in_turn: list[str] = Field(
        default=[],
        description="Keys of a grid to vary one at a time, the rest keeping the scenario's values",
    )


class SweepRange(BaseModel):
    """An interval of values, such as `{ from = 1, to = 100, steps = 5, scale = "log" }`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    start: float = Field(alias="from")
    to: float
    steps: int | None = Field(default=None, ge=2, le=MAX_CELL_COUNT)
    scale: Literal["linear", "log"] = "linear"

    @model_validator(mode="after")
    def _validate_log_bounds(self) -> Self:
        if self.scale == "log" and min(self.start, self.to) <= 0:
            raise ValueError(
                f'from and to must be > 0 with scale = "log"; got {self.start:g} and {self.to:g}'
            )
        return self

    def interpolate_value(self, fraction: float) -> float:
        """Return the value at `fraction` (0 to 1) of the range.

        It has 10 significant digits, so that 0.3 is not 0.30000000000000004.
        """
        if self.scale == "log":
            return float(f"{self.start * (self.to / self.start) ** fraction:.10g}")
        return float(f"{self.start + (self.to - self.start) * fraction:.10g}")


@dataclass(frozen=True)
class Sweep:
    """A validated `[sweep]` table."""

    options: SweepDesign
    axes: dict[str, Axis]

    @property
    def is_sensitivity_design(self) -> bool:
        """Whether the analysis depends on the order of the cells."""
        return self.options.design in SENSITIVITY_DESIGNS

    @property
    def level_count(self) -> int:
        """The number of levels of a Morris design: even, >= 4, and enough for the longest list."""
        length = max(len(axis) if isinstance(axis, list) else 0 for axis in self.axes.values())
        return max(4, length + length % 2)

    def sample_fractions(self, seed: int) -> Floats:
        """Return the position (0 to 1) of each cell of a sampled design on each axis."""
        point_count = self.options.points or 0
        fractions = sample_unit_cube(
            self.options.design, len(self.axes), point_count, self.level_count, seed
        )
        for index, axis in enumerate(self.axes.values()):
            if self.options.design == "morris" and isinstance(axis, list) and len(axis) > 1:
                # The values of a list are evenly spaced from 0 to 1, and a level takes the nearest.
                fractions[:, index] = np.round(fractions[:, index] * (len(axis) - 1)) / (
                    len(axis) - 1
                )
        return fractions

    def build_cells(self, seed: int, integer_keys: Container[str]) -> list[Cell]:
        """Return the cells. `seed` seeds a sample, and ranges over `integer_keys` are rounded."""

        def select_value(key: str, fraction: float) -> Any:
            if isinstance(axis := self.axes[key], list):
                return axis[min(int(fraction * len(axis)), len(axis) - 1)]
            value = axis.interpolate_value(fraction)
            return round(value) if key in integer_keys else value

        def list_partial_cells(key: str) -> list[Cell]:
            if isinstance(axis := self.axes[key], list):
                return [{key: value} for value in axis]
            return [{key: select_value(key, x)} for x in np.linspace(0, 1, _count_values(axis))]

        if self.options.design != "grid":
            return [
                {key: select_value(key, x) for key, x in zip(self.axes, point, strict=True)}
                for point in self.sample_fractions(seed).tolist()
            ]
        in_turn = self.options.in_turn
        factors = [list_partial_cells(key) for key in self.axes if key not in in_turn]
        factors.append([cell for key in in_turn for cell in list_partial_cells(key)] or [{}])
        return [
            {key: value for cell in partial_cells for key, value in cell.items()}
            for partial_cells in product(*factors)
        ]


def parse_sweep(table: Mapping[str, Any], source_map: SourceMap) -> Sweep:
    """Validate the flattened `[sweep]` `table`. Errors are located with `source_map`."""
    options = validate_model(SweepDesign, table, source_map.make_error_factory("sweep"))
    axes = {
        key: _parse_axis(key, value, options.design, source_map)
        for key, value in table.items()
        if key not in SweepDesign.model_fields
    }
    validate_design = _validate_grid if options.design == "grid" else _validate_sample
    validate_design(options, axes, source_map)
    return Sweep(options, axes)


def _parse_axis(key: str, value: Any, design: str, source_map: SourceMap) -> Axis:
    create_error = source_map.make_error_factory("sweep", key)
    if isinstance(value, Mapping):
        table = {name.lower(): item for name, item in value.items()}
        axis = validate_model(SweepRange, table, create_error)
        if design == "grid" and axis.steps is None:
            raise create_error((), "a range on a grid requires steps, such as steps = 5.")
        if design != "grid" and axis.steps is not None:
            message = f'design = "{design}" samples the whole range. Remove steps = {axis.steps}.'
            raise create_error(("steps",), message)
        return axis
    if isinstance(value, list | tuple | range | np.ndarray) and len(value):
        return [item.item() if isinstance(item, np.generic) else item for item in value]
    raise create_error(
        (),
        "expected a non-empty list, such as [0, 5, 20], or a range, such as "
        f"{{ from = 0, to = 20, steps = 5 }}; got {value!r:.60}.",
    )


def _count_values(axis: Axis) -> int:
    return len(axis) if isinstance(axis, list) else axis.steps or 0


def _validate_grid(options: SweepDesign, axes: dict[str, Axis], source_map: SourceMap) -> None:
    create_error = source_map.make_error_factory("sweep")
    if options.points is not None:
        message = f'points = {options.points} requires a sampled design, such as "sobol".'
        raise create_error(("points",), message)
    if unknown_keys := [key for key in options.in_turn if key not in axes]:
        raise create_error(("in_turn",), f"'{unknown_keys[0]}' is not one of the swept keys.")
    cell_count = math.prod(_count_values(axes[key]) for key in axes if key not in options.in_turn)
    cell_count *= sum(_count_values(axes[key]) for key in options.in_turn) or 1
    if cell_count > MAX_CELL_COUNT:
        message = f"a grid must have at most {MAX_CELL_COUNT:,} cells; got {cell_count:,}."
        raise create_error((), f'{message} Try design = "sobol" or "saltelli".')


def _validate_sample(options: SweepDesign, axes: dict[str, Axis], source_map: SourceMap) -> None:
    create_error, design = source_map.make_error_factory("sweep"), f'design = "{options.design}"'
    if options.in_turn or not axes:
        raise create_error(("design",), f"{design} requires a swept key, and no in_turn.")
    if options.points is None:
        raise create_error(("design",), f"{design} requires points, such as points = 32.")
    if options.design in ("sobol", "saltelli") and options.points.bit_count() != 1:
        message = f"points must be a power of two, such as {1 << options.points.bit_length()}"
        raise create_error(("points",), f"{message}, with {design}; got {options.points}.")
    if options.design in SENSITIVITY_DESIGNS and options.points < _MIN_BASE_POINT_COUNT:
        message = f"points must be >= {_MIN_BASE_POINT_COUNT} with {design}; got {options.points}."
        raise create_error(("points",), message)
    cells_per_point = count_cells_per_point(options.design, len(axes))
    if options.points * cells_per_point > MAX_CELL_COUNT:
        raise create_error(
            ("points",),
            f"points must be <= {MAX_CELL_COUNT // cells_per_point:,}, because {design} with "
            f"{len(axes)} keys has {cells_per_point} cells per point and a sweep has at most "
            f"{MAX_CELL_COUNT:,}; got {options.points:,}.",
        )
