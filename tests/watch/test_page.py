"""The `watch` command, and its page in headless Chromium."""

import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from importlib.util import find_spec

import pytest

from firstwords import Results
from tests.helpers import build_env_vars, require_dependency, run_cli

TIMEOUT_MS = 300_000  # allows for a loaded machine with an empty JIT cache
CLICK_DURATION_MS = 100

# Whether the middle of an input is in the window, and neither scrolled out of view nor covered.
IS_VISIBLE_SCRIPT = """input => {
    const control = input.closest(".v-input"), box = control.getBoundingClientRect();
    return control.contains(document.elementFromPoint(box.x + 5, box.y + box.height / 2));
}"""

# Runs the command line with an audit hook that logs and blocks outbound network access.
OFFLINE_CLI_SCRIPT = """
import signal, sys

def block_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("network access:", event, arguments, file=sys.stderr)
        raise OSError("no network")

sys.addaudithook(block_network)
signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore SIGINT
from firstwords.cli import main
main()
"""


@contextmanager
def run_server(*arguments, cwd):
    """Yield the page's URL, then assert that SIGINT stops the server with no further output."""
    require_dependency(find_spec("solara") and find_spec("tomli_w"), "the extra 'watch'")
    env_vars = build_env_vars()
    del env_vars["PYTEST_CURRENT_TEST"]  # Solara disables its telemetry if this is set
    command = [
        sys.executable,
        "-c",
        OFFLINE_CLI_SCRIPT,
        "watch",
        "--port=0",
        "--no-browser",
        *arguments,
    ]
    pipe_options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=cwd, env=env_vars, **pipe_options) as server:
        try:
            output = ""
            while "http://" not in output and (line := server.stdout.readline()):
                output += line
            assert "http://127.0.0.1:" in output and "network" not in output, output
            yield re.search(r"http://\S+", output)[0]
            server.send_signal(signal.SIGINT)
            output, _ = server.communicate(timeout=TIMEOUT_MS / 1000)
            assert (output, server.returncode) == ("", 0), output
        finally:
            server.kill()


@pytest.fixture(scope="module")
def demo_url(tmp_path_factory):
    """The page of `demo`, with input that outlasts any test. Each tab has its own session."""
    settings = {"corpus_size": 3000, "repeat": "true", "utterances": 1_000_000}
    arguments = [f"--set=caregiver.{key}={value}" for key, value in settings.items()]
    with run_server(*arguments, cwd=tmp_path_factory.mktemp("demo")) as url:
        yield url


@pytest.fixture(scope="module")
def browser_context():
    """One context, so that its tabs share the cache of scripts."""
    require_dependency(find_spec("playwright"), "playwright")
    require_dependency(shutil.which("chromium"), "chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(viewport={"width": 1366, "height": 768})
        context.set_default_timeout(TIMEOUT_MS)
        yield context
        browser.close()


@pytest.fixture
def page(browser_context):
    yield browser_context.new_page()
    for page in browser_context.pages:
        page.goto("about:blank")  # unlike closing the tab, this always ends the server's session
        page.close()


@pytest.fixture
def playing_page(demo_url, page):
    """A new tab of `demo` during playback."""
    page.goto(demo_url)
    click_button(page, "▶")
    wait_for_redraw(page)
    return page


def wait_for_text(page, selector, text):
    from playwright.sync_api import expect

    expect(page.locator(selector).first).to_contain_text(text)


def wait_for_utterance_count(page, count):
    wait_for_text(page, "#utterance-count", re.compile(f"^{count}$"))


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def wait_for_redraw(page):
    """Wait until a step of playback has been drawn."""
    from playwright.sync_api import expect

    count = page.locator("#utterance-count")
    expect(count).not_to_have_text(count.inner_text())


def wait_for_value(page, label, value):
    from playwright.sync_api import expect

    expect(page.get_by_label(label, exact=True)).to_have_value(value)


def type_text(page, label, text, *, redraw_count=0):
    """Replace an input's text key by key, with a redraw after each of the first few keys.

    Playwright's `fill` sets the whole text at once, and so hides an input that a redraw resets.
    """
    page.get_by_label(label, exact=True).click()
    page.keyboard.press("ControlOrMeta+A")
    for index, character in enumerate(text):
        page.keyboard.type(character)
        if index < redraw_count:
            wait_for_redraw(page)


def submit_text(page, label, text, *, redraw_count=0):
    type_text(page, label, text, redraw_count=redraw_count)
    page.keyboard.press("Enter")


def get_headings(page):
    return [" ".join(text.split()) for text in page.locator(".learner h2").all_inner_texts()]


def select_option(page, label, option):
    page.locator(".v-select", has=page.get_by_label(label, exact=True)).click()
    menu = page.locator(".menuable__content__active")
    menu.get_by_role("option").first.hover()
    menu.evaluate("menu => menu.scrollTop = menu.scrollHeight")  # renders options after the 20th
    menu.get_by_role("option", name=option, exact=True).click()


def test_typing_survives_redraws(playing_page):
    page = playing_page
    for label, text in ("memory noise", "50"), ("sentence", "where is the red ball"):
        type_text(page, label, text, redraw_count=3)
        assert page.get_by_label(label, exact=True).input_value() == text
        assert "memory noise 5," not in get_headings(page)[0]  # a partial value is not applied
        page.keyboard.press("Enter")
        wait_for_text(page, ".learner h2", "memory noise 50")
    wait_for_text(page, ".probe-result .utterance", re.compile("where.is.the.red.ball"))

    submit_text(page, "memory noise", "-11", redraw_count=1)
    wait_for_text(page, ".sidebar .error-message", "memory_noise: -11")
    wait_for_value(page, "memory noise", "50")


def test_first_click_after_an_edit_takes_effect(playing_page):
    page = playing_page
    type_text(page, "memory noise", "7", redraw_count=1)
    page.get_by_role("button", name="❚❚").click(delay=CLICK_DURATION_MS)
    wait_for_text(page, ".learner h2", "memory noise 7")
    wait_for_text(page, ".playback", "▶")

    type_text(page, "memory noise", "8")
    page.get_by_role("button", name="Step", exact=True).hover()
    page.mouse.down()
    wait_for_text(page, ".learner h2", "memory noise 8")  # the redraw falls inside the click
    page.mouse.up()
    wait_for_utterance_count(page, "250")

    type_text(page, "memory noise", "9")
    click_button(page, "▶")  # this click precedes the redraw
    wait_for_text(page, ".learner h2", "memory noise 9")
    wait_for_redraw(page)
    wait_for_redraw(page)


def test_stress_is_that_of_a_run_with_its_cautions(playing_page):
    page = playing_page
    select_option(page, "strategy", "algebraic")
    wait_for_text(page, ".learner h2", "algebraic dictionary stress")
    wait_for_text(page, ".learner:last-child h2", "reduced stress")
    wait_for_text(page, ".cautions", "Dictionary stress marks nearly every monosyllable")
    select_option(page, "strategy", "usc")
    wait_for_text(page, ".learner h2", "usc dictionary stress")
    submit_text(page, "sentence", "big red ball", redraw_count=1)
    wait_for_text(page, ".probe-result .utterance", "big red ball")

    select_option(page, "stress", "reduced")
    wait_for_text(page, ".probe-result .utterance", "big-red-ball")
    wait_for_text(page, ".cautions", "adjacent stressed syllables, which reduced stress removes")
    wait_for_text(page, ".cautions", "never cuts inside an utterance")


def test_sentence_has_reasons_and_readable_gaps(playing_page):
    page = playing_page
    submit_text(page, "sentence", "is that another [red] banana", redraw_count=1)
    wait_for_text(page, ".probe-result", "did not hear [red]")
    for strategy, reason in {
        "usc": "both syllables are stressed",
        "metrical": "begins a word",
        "parser": "chunk with a weight of at least 1",
        "lexical_tp": "% of the gaps with a similar score",
    }.items():
        select_option(page, "strategy", strategy)
        wait_for_text(page, ".probe-result", reason)
        gaps = page.locator(".gap").all_inner_texts()
        assert len(gaps) == 7 and any(re.match(r"-na- \| -na\b(?!-)", gap) for gap in gaps)
    wait_for_text(page, ".probe-result", "Score: the probability that the right unit follows")


def test_settings_survive_reload_and_double_click(playing_page, demo_url):
    page = playing_page
    page.get_by_role("button", name="Remove").dblclick(delay=CLICK_DURATION_MS)
    wait_for_text(page, ".lexicon h2", "subtractive 2")
    submit_text(page, "memory noise", "33", redraw_count=1)  # is handled after both clicks
    wait_for_text(page, ".learner h2", "memory noise 33")
    headings = get_headings(page)
    assert len(headings) == 2
    submit_text(page, "sentence", "the ball")
    wait_for_text(page, ".probe-result", "heard as")
    page.reload()
    wait_for_text(page, ".probe-result", "heard as")
    assert get_headings(page) == headings

    # A duplicated tab copies the original's storage, and then changes independently.
    with page.expect_popup() as popup:
        page.evaluate("window.open(location.href)")
    submit_text(popup.value, "memory noise", "44")
    wait_for_text(popup.value, ".learner h2", "subtractive 2 memory noise 44")
    page.reload()
    wait_for_value(page, "memory noise", "33")

    new_tab = page.context.new_page()
    new_tab.goto(demo_url + "?memory_noise=5")
    wait_for_value(new_tab, "memory noise", "0")
    assert len(get_headings(new_tab)) == 3


def test_new_controls_apply_and_fit_any_window(playing_page):
    page = playing_page
    submit_text(page, "known words", "mommy, xylophone", redraw_count=1)
    wait_for_text(page, ".learner h2", "known words mommy xylophone")
    wait_for_text(page, ".cautions", "The corpus lacks 1 of the known words: xylophone")
    select_option(page, "fallback", "tp")
    wait_for_text(page, ".learner h2", "fallback tp")
    page.get_by_text("resyllabify", exact=True).click()
    submit_text(page, "sentence", "an egg")
    wait_for_text(page, ".perceived-units", "N.EH.G")
    click_button(page, "❚❚")

    click_button(page, "subtractive 2")
    wait_for_text(page, ".lexicon h2", "subtractive 2")
    select_option(page, "strategy", "developmental")
    wait_for_text(page, ".learner-settings", "practice")
    for label in "behaviour", "stress", "seed":
        assert page.get_by_label(label, exact=True).evaluate(IS_VISIBLE_SCRIPT), label
    for width in 1366, 900, 390:
        page.set_viewport_size({"width": width, "height": 768})
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        is_clipped_script = "items => items.some(item => item.scrollWidth > item.clientWidth)"
        assert not page.locator(".watch h2").evaluate_all(is_clipped_script)


def test_page_scores_equal_run_of_saved_scenario(page, tmp_path):
    request_urls, csp_violations = [], []

    def record_csp_violation(message):
        if "Security Policy" in message.text:
            csp_violations.append(message.text)

    page.on("request", lambda request: request_urls.append(request.url))
    page.on(
        "websocket", lambda websocket: request_urls.append(websocket.url.replace("ws:", "http:"))
    )
    page.on("console", record_csp_violation)
    with run_server("--set=caregiver.corpus_size=2000", cwd=tmp_path) as url:
        page.goto(url)
        wait_for_text(page, ".cautions", "The speech is synthetic")
        click_button(page, "Step")
        wait_for_utterance_count(page, "250")
        click_button(page, "Reset")
        wait_for_utterance_count(page, "0")

        click_button(page, "subtractive 2")
        wait_for_text(page, ".lexicon h2", "subtractive 2")
        click_button(page, "Remove")
        wait_for_text(page, ".lexicon h2", "subtractive 3")
        click_button(page, "Add")
        wait_for_text(page, ".learner:last-child h2", "subtractive 2 memory noise 100")
        select_option(page, "behaviour", "responsive")
        wait_for_text(page, ".caregiver-settings", "probability")
        select_option(page, "strategy", "puddle")
        wait_for_text(page, ".lexicon h2", "puddle")
        submit_text(page, "memory noise", "2.5")
        wait_for_text(page, ".learner:last-child h2", "memory noise 2.5")
        click_button(page, "Step")
        wait_for_utterance_count(page, "250")

        submit_text(page, "memory noise", "-1")
        wait_for_text(page, ".sidebar .error-message", "memory_noise: -1")
        wait_for_value(page, "memory noise", "2.5")
        submit_text(page, "sentence", "the blorptz")
        wait_for_text(page, ".probe-result", "The corpus has no “blorptz”")
        submit_text(page, "sentence", "the 犬")
        wait_for_text(page, ".probe-result", "'犬' has no pronunciation")
        submit_text(page, "sentence", "look at the xylophone")
        wait_for_text(page, ".probe-result", "heard as")
        wait_for_utterance_count(page, "250")
        click_button(page, "▶")
        wait_for_utterance_count(page, "2,000")
        wait_for_text(page, ".curves", "errors of puddle")
        displayed_scores = {
            measure: page.locator(f"[data-measure={measure}]").all_inner_texts()
            for measure in ("token_f", "boundary_f", "lexicon_size")
        }
        produced_targets = page.locator(".produced").evaluate_all(
            "elements => elements.map(element => element.dataset.target)"
        )
        for width, height in (1366, 768), (1366, 650), (1440, 900), (1920, 1080):
            page.set_viewport_size({"width": width, "height": height})
            size_script = (
                "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
            )
            assert page.evaluate(size_script) == [width, height]
        click_button(page, "Save scenario")
        wait_for_text(page, ".success-message", "firstwords run watched-1.toml")

    assert request_urls
    assert [item for item in request_urls if not item.startswith((url, "data:"))] == []
    assert csp_violations == []
    process = run_cli("run", "watched-1.toml", "--jobs=1", "--no-report", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    results = Results(tmp_path / "runs/watched-1")
    assert results.summary["condition"].tolist() == ["subtractive", "subtractive 3", "puddle"]
    format_specs = {"token_f": ".3f", "boundary_f": ".3f", "lexicon_size": ",.0f"}
    assert displayed_scores == {
        measure: [format(value, spec) for value in results.summary[measure]]
        for measure, spec in format_specs.items()
    }
    expected_rows = results.attested.query(
        "condition == 'puddle' and stage == 'late' and probe == 1"
    )
    assert produced_targets and produced_targets == expected_rows["target"].tolist()


def test_markup_foreign_origins_and_broken_strategy_files_are_handled(
    page, custom_scenario_path, tmp_path
):
    markup = '<img src=x onerror="window.ran=1">'
    with run_server(
        str(custom_scenario_path),
        "--set=caregiver.repeat=true",
        "--set=caregiver.utterances=100000",
        cwd=tmp_path,
    ) as url:
        host = url.split("/")[2]

        def get_status(path, **headers):
            with closing(HTTPConnection(host)) as connection:
                connection.request("GET", path, headers=headers)
                with connection.getresponse() as response:
                    return response.status

        kernel_path = "/jupyter/api/kernels/k/channels?session_id=s"
        upgrade_headers = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
        }
        upgrade_headers["Sec-WebSocket-Key"] = "A" * 22 + "=="
        assert get_status(kernel_path, Origin="http://other.invalid", **upgrade_headers) == 403
        assert get_status(kernel_path, Origin="http://127.0.0.1", **upgrade_headers) == 403
        assert get_status("/", Host="other.invalid") == 403
        assert get_status("/_solara/cdn/not-installed@1/index.js") == 404

        assert "frame-ancestors 'none'" in page.goto(url).headers["content-security-policy"]
        wait_for_text(page, ".learner h2", markup)
        submit_text(page, "step", "{{ 6 * 7 }}" + markup[:20])
        wait_for_text(page, ".sidebar .error-message", "{{ 6 * 7 }}" + markup[:20])
        submit_text(page, "sentence", markup)
        wait_for_text(page, ".probe-result", "no pronunciation")
        click_button(page, "▶")  # so SIGINT arrives during playback
        wait_for_text(page, ".recent-utterances", "look-at")
        assert page.locator(".watch img").count() == 0
        assert page.evaluate("window.ran") is None

        source_path = custom_scenario_path.with_name("custom.py")
        source = source_path.read_text()
        source_path.write_text(source + "def broken(:\n")
        new_tab = page.context.new_page()
        new_tab.goto(url)
        wait_for_text(new_tab, ".error-message", re.compile("custom.py.*reload", re.DOTALL))
        assert "Traceback" not in new_tab.locator("body").inner_text()
        source_path.write_text(source)
        new_tab.reload()
        wait_for_text(new_tab, ".learner h2", markup)


def test_port_in_use_prints_one_line_error():
    require_dependency(find_spec("solara") and find_spec("tomli_w"), "the extra 'watch'")
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        process = run_cli("watch", "--port", occupied_socket.getsockname()[1])
    assert process.returncode == 1
    assert re.fullmatch(r"firstwords: port \d+ is in use\. Choose another .*\n", process.stderr)


def test_missing_extra_prints_install_command():
    code = "import sys; sys.modules['solara'] = None; from firstwords.cli import main; main()"
    process = subprocess.run([sys.executable, "-c", code, "watch"], capture_output=True, text=True)
    assert process.returncode == 1
    assert re.fullmatch(r'firstwords: .* pip install "\.\[watch\]"\n', process.stderr)
