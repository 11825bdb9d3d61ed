"""Export of a report's tables as LaTeX files."""

import hashlib
import logging
from pathlib import Path

from firstwords.agents.core.files import write_atomically
from firstwords.analysis.report.elements import Table
from firstwords.analysis.report.latex_table import PACKAGES, format_latex_table
from firstwords.analysis.report.latex_text import find_unsupported_characters
from firstwords.analysis.report.sections.registry import build_sections
from firstwords.analysis.results.export import reject_existing_paths
from firstwords.analysis.results.tables import RunTables

_DOCUMENT_FILENAME = "all-tables.tex"
_logger = logging.getLogger(__name__)


def export_latex_tables(results: RunTables, output_directory: Path) -> Path:
    """Write each table of the report as `NAME.tex`, with a document that inputs them all.

    In the run's `latex/` subdirectory, an earlier export is replaced, but a file that a user has
    written or edited is kept. In any other directory, raise InputError before writing anything if
    one of the files exists. Return `output_directory`.
    """
    tables = [
        element
        for section in build_sections(results)
        for element in section.elements
        if isinstance(element, Table)
    ]
    sources = {
        output_directory / f"{table.file_stem}.tex": f"% Needs {PACKAGES}\n"
        + format_latex_table(table)
        for table in tables
    }
    sources[output_directory / _DOCUMENT_FILENAME] = _format_document(tables)
    if results.folder and output_directory.resolve() == (results.folder / "latex").resolve():
        for path in sorted(output_directory.glob("*.tex")):
            if _is_unedited_export(path):
                if path not in sources:
                    path.unlink()
            elif sources.pop(path, None):
                _logger.warning(
                    f"{path} has been edited, so it was not renewed. Delete it to renew."
                )
    else:
        reject_existing_paths(sources)
    for path, source in sources.items():
        with write_atomically(path) as file:
            file.write(_format_checksum_line(content := source.encode()) + b"\n" + content)
    if characters := find_unsupported_characters("".join(sources.values())):
        _logger.warning(
            f"pdflatex has no glyph for {len(characters)} of the tables' characters, such as "
            f"{' '.join(sorted(characters)[:8])}, and prints their code points. Use xelatex or "
            "lualatex with a font that has them."
        )
    return output_directory


def _format_document(tables: list[Table]) -> str:
    inputs = (f"\\input{{{table.file_stem}.tex}}\\clearpage" for table in tables)
    lines = [r"\documentclass{article}", PACKAGES, r"\begin{document}", *inputs, r"\end{document}"]
    return "\n".join(lines) + "\n"


def _format_checksum_line(content: bytes) -> bytes:
    return f"% Written by firstwords. Checksum: {hashlib.sha256(content).hexdigest()[:16]}".encode()


def _is_unedited_export(path: Path) -> bool:
    """Return whether the first line of `path` is the checksum of the rest."""
    if not path.is_file(follow_symlinks=False):
        return False
    first_line, _, content = path.read_bytes().replace(b"\r\n", b"\n").partition(b"\n")
    return first_line == _format_checksum_line(content)
