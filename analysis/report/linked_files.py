"""The files beside a report's page, to which it links."""

import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from firstwords.agents.core.files import write_atomically
from firstwords.analysis.report.elements import DataFile, Table
from firstwords.analysis.results.export import serialize_csv

PAGE_FILENAME = "report.html"
_LINK_PATTERN = re.compile(r'<a href="((?:figures|tables)/[^"]+)"')
# A page of release 0.2.0 or earlier has no links, but ends each caption with the figure's path.
_CAPTION_PATTERN = re.compile(r"\((figures/[\w-]+)\.pdf\)</figcaption>")
_PATH_PATTERN = re.compile(r"(figures|tables)/[^/\\]+\.(png|pdf|csv|csv\.gz)")


def get_figure_paths(name: str) -> dict[str, str]:
    """Return the relative path of each file of the figure `name`, by the text of its link."""
    stem = f"figures/{name}"
    return {"PDF": f"{stem}.pdf", "PNG": f"{stem}.png", "data": f"{stem}-data.csv.gz"}


def get_table_paths(table: Table) -> dict[str, str]:
    """Return the relative path of each file of `table`, by the text of its link."""
    paths = {"all rows": f"tables/{table.file_stem}.csv"}
    return paths | ({"data": get_data_path(table.data)} if table.data else {})


def get_data_path(data: DataFile) -> str:
    """Return the relative path of the file of a table's `data`."""
    return f"tables/{data.name}-data.csv.gz"


def write_table_rows(table: Table, output_directory: Path) -> None:
    """Write every row of `table` as CSV, with its cells formatted as on the page."""
    # A repeated heading belongs to the column before it, such as the count of each stage's forms.
    names = [
        f"{name} {table.header[:index].count(name) + 1}" if table.header.count(name) > 1 else name
        for index, name in enumerate(table.header)
    ]
    cells = pd.DataFrame([list(map(str, row)) for row in table.rows], columns=names)
    with write_atomically(output_directory / get_table_paths(table)["all rows"]) as file:
        file.write(serialize_csv(cells))


def list_linked_paths(output_directory: Path) -> set[str]:
    """Return the relative paths of the files of the report in `output_directory`, if any."""
    try:
        page = (output_directory / PAGE_FILENAME).read_text("utf-8", errors="replace")
    except FileNotFoundError:
        return set()
    paths = [unquote(link) for link in _LINK_PATTERN.findall(page)]
    paths += [
        f"{stem}.{suffix}" for stem in _CAPTION_PATTERN.findall(page) for suffix in ("png", "pdf")
    ]
    return set(filter(_PATH_PATTERN.fullmatch, paths))


def delete_files(output_directory: Path, relative_paths: Collection[str]) -> None:
    """Delete those of `relative_paths` that are files in `output_directory`."""
    for path in (output_directory / name for name in relative_paths):
        if path.is_file():
            path.unlink()
