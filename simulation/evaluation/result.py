"""The public result of `scorecard`, and its output files."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
lazy from matplotlib.figure import Figure

from firstwords.agents.core.errors import InputError
from firstwords.analysis.report.scorecard import (
    build_text_table,
    format_scorecard_markdown,
    format_scorecard_text,
    generate_footnotes,
)
from firstwords.analysis.results.export import serialize_csv
lazy from firstwords.analysis.figures.export import render_png_and_pdf
lazy from firstwords.analysis.figures.scorecard import plot_scorecard

_OUTPUT_SUFFIXES = (".md", ".csv", ".png", ".pdf")


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """The result of `scorecard`. Printing it shows the table of scores and what was skipped."""

    scores: pd.DataFrame
    """One row per score: its `strategy`, `measure`, `data` and `stage`; its `value`, with an
    interval from `low` to `high` over `n` of the units that `over` names; the `stress` in the
    input; whether the strategy was `fitted` to that data; and a `note` on why a score is missing or
    partial. `reference` marks the null learners, and `beats_null` a score that beats chance and all
    of them; `margin`, from `margin_low` to `margin_high`, is its lead over the `closest_null`.
    `never_made` counts the catalogue's targets that the strategy never makes. `chance_low` and
    `chance_high` bound a coin's score on the infants' findings. `fitted_to_superseded` says that
    the strategy was fitted to the superseded binding of these children, not to this measure."""
    missing_data_messages: list[str]
    """The data that could not be used, and how to obtain it."""
    warnings: list[str]
    """Warnings about the user's corpora and names."""

    def __repr__(self) -> str:
        return "\n".join([format_scorecard_text(self.scores), "", *self.skip_messages])

    @property
    def table(self) -> pd.DataFrame:
        """The scores as text, with intervals and footnote marks, and a column per strategy."""
        return build_text_table(self.scores)

    @property
    def skip_messages(self) -> list[str]:
        """A sentence for each unused corpus, and for each reason that a score is missing."""
        return [*self.missing_data_messages, *generate_footnotes(self.scores)]

    def figure(self, **options: Any) -> Figure:
        """Plot a panel for each measure. `options` are any figure's `width`, `labels` and `ax`."""
        return plot_scorecard(self.scores, **options)

    def save(self, out: str | Path | None = None) -> Path:
        """Write a Markdown page, the scores as CSV, and the figure as PNG and PDF.

        Args:
            out: The output directory, or the page's path if it ends in ".md" (default: the first
                of `runs/scorecard`, `runs/scorecard-2` and so on that does not exist).

        Returns:
            The page's path. The other files differ from it only in their suffix.

        Raises:
            InputError: If any of the files exists. None is overwritten.
        """
        page_path = resolve_page_path(out)
        markdown = format_scorecard_markdown(
            self.scores, page_path.with_suffix(".png").name, self.skip_messages + self.warnings
        )
        contents = markdown.encode(), serialize_csv(self.scores), *render_png_and_pdf(self.figure())
        page_path.parent.mkdir(parents=True, exist_ok=True)
        for suffix, content in zip(_OUTPUT_SUFFIXES, contents, strict=True):
            with page_path.with_suffix(suffix).open("xb") as file:
                file.write(content)
        return page_path


def resolve_page_path(out: str | Path | None) -> Path:
    """Return the page's path for `Scorecard.save(out)`. Raise InputError if a file conflicts."""
    if out is None:
        directories = (Path("runs", f"scorecard-{n}" if n > 1 else "scorecard") for n in count(1))
        out = next(directory for directory in directories if not directory.exists())
    path = Path(out).expanduser()
    page_path = path.with_suffix(".md") if path.suffix.lower() == ".md" else path / "scorecard.md"
    conflicts = [parent for parent in page_path.parents if parent.is_file()]
    conflicts += filter(Path.exists, map(page_path.with_suffix, _OUTPUT_SUFFIXES))
    if conflicts:
        raise InputError(
            f"{conflicts[0]} exists already. Nothing was changed; choose another --out."
        )
    return page_path
