"""The Solara app. Each browser tab has a separate session.

Solara finds the components `Layout` and `Page` by name.
"""

import time
from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import Any

import solara

from firstwords.agents.core.errors import InputError
from firstwords.watch import controls, panels
from firstwords.watch.session import WatchSession
from firstwords.watch.settings import WatchSettings
from firstwords.watch.tab import StateStore, Tab, TabState
from firstwords.watch.widgets import TabStorage, TextInput

_STEP_INTERVAL_SECONDS = 0.4  # during playback

_state_store: StateStore | None = None  # global, since Solara passes `Page` no arguments


def set_initial_settings(settings: WatchSettings) -> None:
    """Set the `settings` with which each new browser tab starts."""
    global _state_store
    _state_store = StateStore(settings)


def _use_revision() -> tuple[int, Callable[[], None]]:
    """Return a counter, and a function that increments it and so redraws the calling component."""
    revision, set_revision = solara.use_state(0)
    return revision, lambda: set_revision(lambda count: count + 1)


@solara.component  # type: ignore[untyped-decorator]
def Layout(children: list[Any]) -> None:
    """Replaces Solara's default layout, which has an app bar and contacts solara.dev."""
    solara.Div(children=children)


@solara.component  # type: ignore[untyped-decorator]
def Page() -> None:
    """The root component. It creates the `Tab` once the browser has sent its stored token."""
    tab, set_tab = solara.use_state(None)
    error_message, set_error_message = solara.use_state("")
    revision, redraw = _use_revision()

    def open_tab(token: str) -> None:
        if _state_store is None:
            raise RuntimeError("set_initial_settings must be called before Page is rendered.")
        try:
            set_tab(Tab(_state_store, str(token), redraw))
        except InputError as error:  # a user's file has changed since the server started
            set_error_message(f"{error}\nCorrect this, and reload the page.")

    solara.Style(Path(__file__).with_name("page.css").read_text("utf-8"))
    TabStorage(token=tab.token if tab else "", event_load=open_tab)
    with solara.Div(classes=["watch"]):
        if tab:
            state, session = tab.get_snapshot()
            solara.Title(f"{state.settings.title} · firstwords")
            controls.render_sidebar(tab, state, session)
            Dashboard(tab, state, session, revision)
        else:
            text_class = "error-message" if error_message else "hint"
            solara.Text(error_message or "Preparing the learners…", classes=["notice", text_class])


@solara.component  # type: ignore[untyped-decorator]
def Dashboard(tab: Tab, state: TabState, session: WatchSession, revision: int) -> None:
    """The panels that update on each step, and whenever `revision` changes."""
    _, redraw = _use_revision()

    def play_steps(cancellation: Event) -> None:
        while tab.is_playing and not cancellation.is_set():
            deadline = time.monotonic() + _STEP_INTERVAL_SECONDS
            tab.run_playback_step()
            redraw()
            cancellation.wait(max(0, deadline - time.monotonic()))

    def use_panel(render_panel: Callable[..., str], progress: int, *arguments: str) -> str:
        """Return a panel's HTML, memoized on the session, `progress` and `arguments`."""
        dependencies = [session, progress, *arguments]
        return str(solara.use_memo(lambda: render_panel(session, *arguments), dependencies))

    playback = solara.use_thread(play_steps, [tab.is_playing, session], intrusive_cancel=False)
    solara.use_effect(lambda: session.close, [session])
    if playback.error:
        raise playback.error
    learner_name = state.selected_name
    with session.lock:
        utterance_count = session.utterance_count
        window_index = session.timeline.get_window_index(utterance_count)
        heading_html = use_panel(panels.render_heading, utterance_count)
        cautions_html = use_panel(panels.render_cautions, window_index)
        learners_html = use_panel(panels.render_learners, utterance_count)
        curves_html = use_panel(panels.render_curves, window_index)
        lexicon_html = use_panel(panels.render_lexicon, utterance_count, learner_name)
        attested_html = use_panel(panels.render_attested_errors, utterance_count, learner_name)
        probe_html = use_panel(
            panels.render_probe_result, utterance_count, learner_name, state.sentence
        )

    with solara.Div(classes=["dashboard"]):
        solara.HTML("header", heading_html)
        solara.Text(session.error_message, classes=["message", "error-message"])
        solara.HTML("ul", cautions_html, classes=["message", "cautions"])
        solara.HTML("div", learners_html, classes=["learners"])
        solara.HTML("div", curves_html, classes=["card", "curves"])
        with solara.Div(classes=["learner-details"]):
            solara.HTML("section", lexicon_html, classes=["card", "lexicon"])
            solara.HTML("section", attested_html, classes=["card", "attested-errors"])
            with solara.Div(classes=["card", "probe"]):
                with solara.Div(classes=["probe-heading"]):
                    solara.HTML("h2", "Test")
                    TextInput(
                        "sentence", state.sentence, lambda text: tab.update_view(sentence=text)
                    )
                solara.HTML("div", probe_html, classes=["probe-result"])
