"""The public handle on a finished run."""

from pathlib import Path
from typing import Any, Literal, get_args

from firstwords.agents.core.errors import InputError
from firstwords.analysis.results.arguments import check_name
from firstwords.analysis.results.tables import InMemoryRun, RunTables
from firstwords.simulation.execution.process import count_usable_cores
lazy from firstwords.analysis.report.latex import export_latex_tables
lazy from firstwords.analysis.report.page import write_report
lazy from firstwords.analysis.results.export import export_tables

ExportFormat = Literal["csv", "latex"]


class Results(RunTables):
    """A run's tables, each a DataFrame attribute such as `summary` or `curves`.

    `Results(folder)` opens a stored run. `run` and `simulate` return an instance whose `raw_config`
    is the scenario as it was passed, including any classes and objects in it.
    """

    def __init__(
        self,
        folder: str | Path | InMemoryRun,
        _table_prefix: str = "",
        raw_config: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(folder, _table_prefix)
        self.raw_config = raw_config

    def report(self, folder: str | Path | None = None, *, jobs: int | None = None) -> Path:
        """Write `report.html`, `figures/` and `tables/`, and return the report's path.

        Args:
            folder: The output directory (default: the run's). A run in memory requires it.
            jobs: The maximum number of cores to use (default: all).
        """
        return write_report(self, self._resolve_output_directory(folder), count_usable_cores(jobs))

    def export(self, folder: str | Path | None = None, *, format: ExportFormat = "csv") -> Path:
        """Write the run's tables as CSV, or the report's as LaTeX, and return the directory.

        Args:
            folder: The output directory (default: the run's `csv/` or `latex/`). A run in memory
                requires it.
            format: "csv" for every stored table, or "latex" for the tables of the report.
        """
        check_name("format", format, get_args(ExportFormat), "an export format")
        directory = self._resolve_output_directory(folder)
        write_files = export_tables if format == "csv" else export_latex_tables
        return write_files(self, directory / format if folder is None else directory)

    def _resolve_output_directory(self, directory: str | Path | None) -> Path:
        if directory is not None:
            return Path(directory).expanduser()
        if self.folder is None:
            raise InputError("folder is required for a run that is held in memory; got None.")
        return self.folder
