"""The manual's examples run, and its key tables and links are current."""

import re
from operator import attrgetter

import pytest

import firstwords
from docs.refresh import refresh_key_tables
from firstwords.analysis import figures
from tests.helpers import REPOSITORY_ROOT
from tests.pages import parse_examples, run_page

PAGES = [*sorted(REPOSITORY_ROOT.glob("*.md")), *sorted(REPOSITORY_ROOT.glob("docs/**/*.md"))]
PAGES_WITH_EXAMPLES = [page for page in PAGES if parse_examples(page).is_runnable]


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=attrgetter("name"))
def test_examples_run(page, data, named_brown, tmp_path):
    for pattern in "chat/*.zip", "children/cdi-*.csv", "languages/*.txt":
        for path in data.glob(pattern):
            (tmp_path / path.name).symlink_to(path)
    run_page(page, tmp_path)


def test_every_page_with_a_script_block_is_run():
    pages = [page for page in PAGES if re.search(r"^```(sh|py)", page.read_text("utf-8"), re.M)]
    assert pages == PAGES_WITH_EXAMPLES != []


@pytest.mark.parametrize(
    "block", ["```sh\nfirstwords run missing.toml\n```", "```python\n1 / 0\n```", "No example."]
)
def test_failing_or_missing_example_fails_the_page(block, tmp_path):
    (page := tmp_path / "page.md").write_text(block)
    with pytest.raises(AssertionError, match=r"missing\.toml|ZeroDivisionError|no example"):
        run_page(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=attrgetter("name"))
def test_key_tables_are_current_and_links_resolve(page):
    text = page.read_text("utf-8")
    assert refresh_key_tables(text) == text
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in map(format_anchor, headings)


def format_anchor(heading):
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


@pytest.mark.parametrize(("package", "page"), [(firstwords, "python.md"), (figures, "figures.md")])
def test_every_public_name_is_documented_and_importable(package, page):
    reference_text = (REPOSITORY_ROOT / "docs" / page).read_text("utf-8")
    for name in package.__all__:
        assert f"`{name}" in reference_text
        assert getattr(package, name)
