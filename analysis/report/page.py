"""Writes a report: its HTML page, its figures and the data behind them."""

import base64
import logging
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

lazy import jinja2

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.files import write_atomically
from firstwords.analysis.report import linked_files
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    FigureSpec,
    Heading,
    Section,
    Table,
)
from firstwords.analysis.report.rendering import Renderer
from firstwords.analysis.results.export import reject_existing_paths, write_compressed_csv
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.result_warnings import collect_result_warnings

# These import Matplotlib. They are first used after the renderer has started its worker, so that
# both processes import it concurrently.
lazy from firstwords.analysis.figures.data import iter_figure_data
lazy from firstwords.analysis.figures.fonts import DEFAULT_FONT
lazy from firstwords.analysis.figures.style import find_font_families
lazy from firstwords.analysis.report.excerpts import ExcerptSelector
lazy from firstwords.analysis.report.notes import build_font_warning, generate_notes
lazy from firstwords.analysis.report.sections.registry import build_sections

# Longer curves enlarge this process, and a second one would add about 250 MB to save a small share
# of such a run's time.
_MAX_WINDOWS_WITH_WORKER = 250
# A secondary figure of at most this height at column width, in inches, suits any screen. Drawing it
# only once saves half of its time.
_MAX_COLUMN_ONLY_HEIGHT = 7.5
_NARROW_SUFFIX = "/narrow"  # of the name under which a figure is rendered for a small screen


def write_report(results: RunTables, output_directory: Path, jobs: int | None = None) -> Path:
    """Write `report.html`, `figures/` and `tables/`, and return the path of `report.html`.

    In the run's own directory, an earlier report and the files that it links to are replaced. In
    any other directory, raise InputError before writing anything if one of the files exists.

    Args:
        results: A finished run.
        output_directory: The directory to write into.
        jobs: 1 renders figures in this process only. Otherwise a second core is used if available.
    """
    page_path = output_directory / linked_files.PAGE_FILENAME
    is_run_directory = results.folder and results.folder.resolve() == output_directory.resolve()
    if not is_run_directory:
        reject_existing_paths([page_path])
    window_count = max(entry["timeline"]["windows"] for entry in results.manifest["settings"])
    with Renderer(1 if window_count > _MAX_WINDOWS_WITH_WORKER else jobs) as renderer:
        # Fonts other than the default may be unavailable in the worker process.
        is_portable = find_font_families(results) == [DEFAULT_FONT]
        data_by_path: dict[str, DataFile] = {}
        submit_figure = partial(_submit_figure, renderer, data_by_path, is_portable)
        sections = [
            replace(section, elements=list(map(submit_figure, section.elements)))
            for section in build_sections(results)
        ]
        paths = set(_iter_linked_paths(sections))
        if not is_run_directory:
            reject_existing_paths(output_directory / path for path in sorted(paths))
        _write_data(sections, data_by_path, output_directory)  # while the worker renders
        images = renderer.collect_images()
    for spec in _find_elements(sections, FigureSpec):
        figure_paths = linked_files.get_figure_paths(spec.name)
        for label, image in zip(("PNG", "PDF"), images[spec.name], strict=True):
            with write_atomically(output_directory / figure_paths[label]) as file:
                file.write(image)

    page = _render_page(results, sections, {name: png for name, (png, *_) in images.items()})
    linked_files.delete_files(
        output_directory, linked_files.list_linked_paths(output_directory) - paths
    )
    with write_atomically(page_path) as file:
        file.write(page.encode())
    return page_path


def _submit_figure(
    renderer: Renderer, data_by_path: dict[str, DataFile], is_portable: bool, spec: Element
) -> Element:
    """Queue the figure of `spec`, add its data to `data_by_path`, and return the element to show.

    That is `spec` with the figure's notes in its caption or, if the run has no data for the figure,
    a paragraph with the reason. An element that is not a figure is returned unchanged.
    """
    if not isinstance(spec, FigureSpec):
        return spec
    try:
        figure = spec.create_figure(width="column")
    except InputError as error:
        return f"The figure {spec.name} is omitted: {error}"
    if spec.is_main or figure.get_figheight() > _MAX_COLUMN_ONLY_HEIGHT:
        renderer.add_figure(spec.name + _NARROW_SUFFIX, figure, is_portable, include_pdf=False)
        figure = spec.create_figure(width="page")
    caption = " ".join([spec.caption, *figure.get_suptitle().splitlines()])
    data_path = linked_files.get_figure_paths(spec.name)["data"]
    data_by_path[data_path] = DataFile(spec.name, partial(iter_figure_data, figure))
    renderer.add_figure(spec.name, figure, is_portable)
    return replace(spec, caption=caption)


def _find_elements[T](sections: list[Section], element_type: type[T]) -> list[T]:
    return [
        item for section in sections for item in section.elements if isinstance(item, element_type)
    ]


def _iter_linked_paths(sections: list[Section]) -> Iterator[str]:
    for spec in _find_elements(sections, FigureSpec):
        yield from linked_files.get_figure_paths(spec.name).values()
    for table in _find_elements(sections, Table):
        yield from linked_files.get_table_paths(table).values()


def _write_data(
    sections: list[Section], figure_data: dict[str, DataFile], output_directory: Path
) -> None:
    """Write each table's rows, and the long-format data of the tables and of the figures."""
    tables = _find_elements(sections, Table)
    for table in tables:
        linked_files.write_table_rows(table, output_directory)
    table_data = {linked_files.get_data_path(item.data): item.data for item in tables if item.data}
    for path, data in (table_data | figure_data).items():
        write_compressed_csv(data.read_batches(), output_directory / path)


def _render_page(results: RunTables, sections: list[Section], pngs: dict[str, bytes]) -> str:
    """Render page.html. `pngs` holds each figure's images by name."""
    warnings = collect_result_warnings(results)
    if font_warning := build_font_warning(results):
        logging.getLogger(__name__).warning(font_warning)
        warnings.append(font_warning)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.tests["figure"] = lambda element: isinstance(element, FigureSpec)
    environment.tests["table"] = lambda element: isinstance(element, Table)
    environment.tests["heading"] = lambda element: isinstance(element, Heading)
    environment.filters["quote"] = quote
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    described = _find_elements([section for section in sections if section.findings], FigureSpec)
    main_figures = [spec for spec in described if spec.is_main]
    other_figures = [
        spec for spec in _find_elements(sections, FigureSpec) if spec not in main_figures
    ]
    return template.render(
        manifest=results.manifest,
        sections=sections,
        warnings=warnings,
        notes=list(generate_notes(results)),
        main_figures=main_figures,
        figures=main_figures + other_figures,
        tables=_find_elements(sections, Table),
        images={name: _describe_image(png) for name, png in pngs.items()},
        narrow_suffix=_NARROW_SUFFIX,
        build_excerpt=ExcerptSelector(results).build_excerpt,
        group_rows=lambda table: groupby(table.rows, key=lambda row: row[0]),
        get_figure_paths=linked_files.get_figure_paths,
        get_table_paths=linked_files.get_table_paths,
    )


def _describe_image(png: bytes) -> dict[str, object]:
    """Return the data `url` of `png`, and its `width` and `height` in pixels."""
    width, height = struct.unpack_from(">II", png, 16)
    url = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return {"url": url, "width": width, "height": height}
