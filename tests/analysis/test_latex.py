"""The LaTeX export: its text, its files, and its compilation by pdflatex."""

import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.analysis.report.elements import Table
from firstwords.analysis.report.latex_table import PACKAGES, format_latex_table
from firstwords.analysis.report.latex_text import _REPLACEMENTS, escape_latex
from tests.helpers import REPOSITORY_ROOT, build_small_scenario, require_dependency, run_cli

NAMES = ["a_b 50% & more", "[x] $#{}~^\\ <é> |ð|"]


@pytest.fixture(scope="module")
def results():
    cohorts = [{"name": name, "strategy": "subtractive", "size": 3} for name in NAMES]
    return firstwords.simulate(build_small_scenario(*cohorts), jobs=1)


def compile_document(path):
    """Compile `path` with pdflatex, assert that all of it fits the page, and return its log."""
    require_dependency(shutil.which("pdflatex"), "pdflatex")
    options = "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"
    process = subprocess.run(
        ["pdflatex", *options, path.name], cwd=path.parent, capture_output=True, timeout=120
    )
    log = path.with_suffix(".log").read_text("latin-1")
    assert process.returncode == 0, log[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*|Missing character.*", log)
    return log


def compile_table(table, directory):
    lines = [r"\documentclass{article}", PACKAGES, r"\begin{document}", format_latex_table(table)]
    (directory / "table.tex").write_text("\n".join([*lines, r"\end{document}"]), "utf-8")
    compile_document(directory / "table.tex")


def test_tables_have_means_intervals_and_escaped_names(results, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Figure, "__init__", lambda *_, **__: pytest.fail("a figure was created"))
    directory = results.export(tmp_path, format="latex")
    source = (directory / "scores.tex").read_text("utf-8")
    row = firstwords.analysis.summarise(results.summary, "token_f").iloc[0]
    assert rf"a\_b 50\% \& more & 3 & {row['mean']:.3f} [{row.low:.3f},~{row.high:.3f}] &" in source
    assert all(rule in source for rule in (r"\toprule", r"\midrule", r"\bottomrule", "A$'$"))
    caption = r"\caption{Token F, minus that of a\_b 50\% \& more."
    assert caption in (directory / "token-f-differences.tex").read_text("utf-8")
    assert "such as ð" in caplog.text


def test_exported_tables_compile_and_fit_the_page(results, tmp_path):
    directory = results.export(tmp_path, format="latex")
    log = compile_document(directory / "all-tables.tex")
    paths = set(directory.glob("*.tex")) - {directory / "all-tables.tex"}
    assert len(paths) > 10
    assert all(path.name in log.replace("\n", "") for path in paths)


@pytest.mark.parametrize("name", ["format-2", "children-format-2", "experiment-format-1"])
def test_tables_of_stored_runs_compile(name, tmp_path):
    results = firstwords.Results(REPOSITORY_ROOT / "tests/stored" / name)
    compile_document(results.export(tmp_path, format="latex") / "all-tables.tex")


@pytest.mark.parametrize("row_count", [2, 200], ids=["float", "longtable"])
def test_every_symbol_compiles_in_cells_headings_and_captions(row_count, tmp_path):
    text = " ".join([*_REPLACEMENTS, "éñüçåčő", "ðə", "日本", "x\ty\n\nz", "\\input{x}"])
    rows = [["[first]", text], *[["*", "x" * 300]] * (row_count - 1)]
    compile_table(Table(text, ["(a_b & c%)", "[ρ]"], rows, name="symbols"), tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b & 50%", r"a\_b \& 50\%"),
        ("−0.5, A′, ρ, 1–2", r"$-$0.5, A$'$, $\rho$, 1--2"),
        ("a|way <1%", r"a$|$way $<$1\%"),
        ("--set", "-{}-set"),
        ("nin\u0303o", r"ni\~{n}o"),
        ("ə", r"{\ifdefined\Umathchar ə\else[U+0259]\fi}"),
    ],
)
def test_text_is_escaped(text, expected):
    assert escape_latex(text) == expected


@given(
    st.text(st.sampled_from("\\{}$&#^_~%\n\r\0a ") | st.characters(codec="utf-8")), st.booleans()
)
def test_escaped_text_has_no_active_character(text, allow_word_breaks):
    source = re.sub(r"\\[^a-zA-Z]", "", escape_latex(text, allow_word_breaks)).replace("$^2$", "")
    assert not set(source) & set("&#^_~%\n\r\0")
    assert source.count("{") == source.count("}")
    assert source.count("$") % 2 == 0


def test_export_does_not_overwrite_a_file_in_another_directory(results, tmp_path):
    (tmp_path / "scores.tex").write_text("mine")
    with pytest.raises(InputError, match=r"scores\.tex exists already"):
        results.export(tmp_path, format="latex")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with pytest.raises(InputError, match="format must name an export format; got 'tex'"):
        results.export(tmp_path, format="tex")


def test_renewed_export_keeps_only_current_and_edited_files(tmp_path, caplog):
    run_directory = shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-1", tmp_path / "run")
    assert run_cli("export", run_directory, "--format", "latex").returncode == 0
    directory = run_directory / "latex"
    current, stale, edited, user_file = (
        directory / f"{name}.tex" for name in ("scores", "stale", "crossover", "thesis")
    )
    expected = current.read_bytes()
    current.rename(stale)
    shutil.copy(edited, current)
    for path in edited, user_file:
        with path.open("a") as file:
            file.write("% mine")
    firstwords.Results(run_directory).export(format="latex")
    assert (current.read_bytes(), stale.exists()) == (expected, False)
    assert all(path.read_text("utf-8").endswith("% mine") for path in (edited, user_file))
    assert "crossover.tex has been edited" in caplog.text
