"""The files that a report links to, and its layout in headless Chromium."""

import gzip
import re
import shutil
import subprocess
from importlib.util import find_spec
from urllib.parse import unquote

import pandas as pd
import pytest

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.analysis.report import page as page_module
from firstwords.analysis.report.elements import FigureSpec, Section, Table
from firstwords.analysis.results import export
from tests.helpers import REPOSITORY_ROOT, build_small_scenario, require_dependency

LONG_NAME = "a_b 50% #1 " + "unbroken" * 12
HIDDEN_WIDTHS_SCRIPT = """selector => [...document.querySelectorAll(selector)]
    .map(element => element.scrollWidth - element.clientWidth)"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    cohort = {"name": LONG_NAME, "strategy": "subtractive", "size": 4}
    scenario = build_small_scenario(cohort, name="x" * 60, sweep={"memory_noise": [0, 20]})
    return firstwords.run(scenario, tmp_path_factory.mktemp("run") / "my 50% #1", jobs=1)


def list_links(directory):
    links = re.findall(r'<a href="([^#"][^"]*)"', (directory / "report.html").read_text("utf-8"))
    return {unquote(link) for link in links}


def list_report_files(directory):
    paths = [*directory.glob("figures/*"), *directory.glob("tables/*")]
    return {path.relative_to(directory).as_posix() for path in paths}


def read_table(results, name):
    return pd.read_csv(results.folder / f"tables/{name}.csv")


def read_data(results, name):
    return pd.read_csv(results.folder / f"tables/{name}-data.csv.gz")


def replace_sections(monkeypatch, results, figure_name):
    """Make the report consist of one figure and one table."""

    def create_figure(width):
        return firstwords.figures.hits_and_false_alarms(results, width=width)

    elements = [FigureSpec(figure_name, "A figure.", create_figure), Table("T", ["a"], [[1]])]
    monkeypatch.setattr(page_module, "build_sections", lambda _: [Section("S", elements)])


def test_page_links_to_every_file_and_each_figure_has_three(results):
    assert list_links(results.folder) == list_report_files(results.folder)
    text = (results.folder / "report.html").read_text("utf-8")
    captions = re.findall("<figcaption>.*?</figcaption>", text, re.DOTALL)
    assert len(captions) > 6
    assert all(re.findall('">(\\w+)</a>', item) == ["PDF", "PNG", "data"] for item in captions)


def test_main_figures_follow_the_findings_and_precede_every_table(results):
    text = (results.folder / "report.html").read_text("utf-8")
    opening = text[text.index("<h2>Findings") : text.index('<h2 id="section-1"')]
    assert {"error-rates", "learning-curves"} <= set(re.findall(r"figures/([\w-]+).pdf", opening))
    assert "<table" not in opening


def test_every_data_file_is_in_long_format(results):
    paths = list(results.folder.glob("*/*-data.csv.gz"))
    assert len(paths) > 12
    for path in paths:
        rows = pd.read_csv(path)
        assert {"condition", "learner", "measure", "value", "numerator", "denominator"} <= {*rows}
        assert not rows.drop(columns=["value", "numerator", "denominator"]).duplicated().any(), path


def test_score_data_reproduce_the_table(results):
    rows = read_data(results, "scores").query("measure == 'token_f'")
    assert (rows["numerator"] / rows["denominator"]).tolist() == pytest.approx(
        rows["value"].tolist()
    )
    assert rows.groupby("reference")["learner"].nunique().to_dict() == {False: 8, True: 1}
    means = rows.groupby("condition", sort=False)["value"].mean()
    assert read_table(results, "scores")["token F"].str[:5].tolist() == list(
        map("{:.3f}".format, means)
    )


def test_category_data_reproduce_the_table(results):
    rows = read_data(results, "error-categories").query("stage == 'early' and not reference")
    keys = [rows["condition"], rows["category"]]
    table = read_table(results, "error-categories")
    rates = (1000 * rows["numerator"] / rows["denominator"]).groupby(keys, sort=False).mean()
    assert table["early"].tolist() == pytest.approx(rates.tolist(), abs=0.051)
    shares = (100 * rows["numerator"] / rows["stage_errors"]).groupby(keys, sort=False).mean()
    percentages = table["share, early"].str.strip("<>%").astype(float)
    assert percentages.tolist() == pytest.approx(shares.tolist(), abs=1)


def test_attested_data_include_the_null_learners(results):
    rows = read_data(results, "attested").query("reference")
    assert set(results.null_learners.conditions["condition"]) <= set(rows["condition"])


def test_lme4_fits_a_data_file_as_it_is(results):
    probe = ["Rscript", "-e", "library(lme4)"]
    has_lme4 = shutil.which("Rscript") and not subprocess.run(probe, capture_output=True).returncode
    require_dependency(has_lme4, "R with lme4")
    manual = (REPOSITORY_ROOT / "docs/results.md").read_text("utf-8")
    script = re.search(r"```r\n(.*?)```", manual, re.DOTALL)[1].replace("runs/demo/", "")
    output = subprocess.check_output(["Rscript", "-e", script], cwd=results.folder, text=True)
    assert re.search(r"Number of obs: 16, groups: +learner, 8", output)


def test_batches_are_written_with_one_header_and_escaped_formulas(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_MAX_ROWS_PER_WRITE", 2)
    rows = pd.DataFrame({"=a": pd.Categorical(["=1", "b", None]), "flag": [True, False, True]})
    export.write_compressed_csv([rows[:0], rows, rows[["flag"]][:1]], tmp_path / "rows.csv.gz")
    lines = gzip.decompress((tmp_path / "rows.csv.gz").read_bytes()).decode().splitlines()
    assert lines == ['"\'=a","flag"', '"\'=1","TRUE"', '"b","FALSE"', ',"TRUE"', ',"TRUE"']


def test_new_report_deletes_only_the_files_of_the_earlier_one(results, tmp_path, monkeypatch):
    directory = shutil.copytree(results.folder, tmp_path / "run")
    with (directory / "report.html").open("a") as file:
        file.write("<figcaption>A page of 0.2.0. (figures/old.pdf)</figcaption>")
    for name in "figures/old.png", "figures/old.pdf", "figures/mine.pdf", "tables/mine.csv":
        (directory / name).write_text("content")
    replace_sections(monkeypatch, results, "a b%20#c")
    firstwords.Results(directory).report(jobs=1)
    assert "figures/a b%20#c.pdf" in list_links(directory)
    assert list_report_files(directory) - list_links(directory) == {
        "figures/mine.pdf",
        "tables/mine.csv",
    }
    assert list_links(directory) <= list_report_files(directory)


def test_report_does_not_overwrite_a_file_in_another_directory(results, tmp_path, monkeypatch):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/hits.pdf").write_text("mine")
    replace_sections(monkeypatch, results, "hits")
    with pytest.raises(InputError, match=r"hits\.pdf exists already"):
        results.report(tmp_path, jobs=1)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


@pytest.fixture
def page():
    require_dependency(find_spec("playwright") and shutil.which("chromium"), "chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def open_report(page, results, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((results.folder / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(item => item.open = true)")
    assert page.evaluate(HIDDEN_WIDTHS_SCRIPT, "html") == [0]


def test_no_table_hides_a_column_on_a_laptop(page, results):
    open_report(page, results, 1366)
    hidden_widths = page.evaluate(HIDDEN_WIDTHS_SCRIPT, ".scroll")
    assert hidden_widths == [0] * page.locator("table").count()
    assert len(hidden_widths) > 10


def test_figures_are_at_least_at_print_size_on_a_phone(page, results):
    open_report(page, results, 390)
    script = "images => images.map(image => [image.naturalWidth, image.clientWidth])"
    sizes = page.locator("img").evaluate_all(script)
    page_width = int(page.locator("img").first.get_attribute("width"))  # the pixels of 7 inches
    assert len(sizes) > 6
    for natural_width, displayed_width in sizes:
        assert displayed_width >= 96 * 7 * natural_width / page_width  # 96 CSS pixels per inch
