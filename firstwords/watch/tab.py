"""The state of one browser tab, and the actions that change it.

An action reads the state when it runs, not when its control was rendered. So a click that follows
an edit applies to the edited settings, even if the browser has not yet been redrawn.
"""

import secrets
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from firstwords.agents.core.errors import InputError
from firstwords.watch.session import WatchSession
from firstwords.watch.settings import MAX_DISPLAYED_LEARNERS, PluginSelection, WatchSettings

MAX_STORED_STATES = 10_000


class TabState(NamedTuple):
    """What a reload restores."""

    settings: WatchSettings
    selected_index: int = 0  # of the learner whose controls and details are shown
    speed: int = 250  # utterances per step
    sentence: str = ""

    @property
    def selected_name(self) -> str:
        return list(self.settings.learners)[self.selected_index]

    @property
    def selected_strategy(self) -> PluginSelection:
        return self.settings.learners[self.selected_name]


class StateStore:
    """The recent states of all tabs, by random token.

    A browser keeps only a token, so nothing that it stores is parsed as settings. States are
    immutable, so a duplicated tab starts as its original and then changes independently.
    """

    def __init__(self, initial_settings: WatchSettings) -> None:
        self._initial_state, self._lock = TabState(initial_settings), Lock()
        self._states: dict[str, TabState] = {}

    def add_state(self, state: TabState) -> str:
        """Store `state`, and return its token."""
        with self._lock:
            self._states[token := secrets.token_hex(16)] = state
            if len(self._states) > MAX_STORED_STATES:
                del self._states[next(iter(self._states))]
        return token

    def get_state(self, token: str) -> TabState:
        """Return the state of `token`, or the initial state if `token` is unknown."""
        return self._states.get(token, self._initial_state)


class Message(NamedTuple):
    """The outcome of the last action, for the sidebar."""

    text: str = ""
    is_error: bool = False


class Tab:
    """A tab's session and playback. The constructor raises InputError if a session cannot start.

    Args:
        store: Receives each new state.
        token: Identifies the state in `store` with which to start.
        on_change: Called after each change, except for a step of playback.
    """

    def __init__(self, store: StateStore, token: str, on_change: Callable[[], None]) -> None:
        self._store, self._on_change = store, on_change
        self.state, self.token = store.get_state(token), token
        self.session = WatchSession(self.state.settings)
        self.is_playing, self.message = False, Message()
        # Held while a step of playback runs, and while `state` and `session` are replaced.
        self._lock = Lock()

    def get_snapshot(self) -> tuple[TabState, WatchSession]:
        """Return `state` and `session`, which another thread may be replacing, as a pair."""
        with self._lock:
            return self.state, self.session

    def update_view(self, **fields: Any) -> None:
        """Set `fields` of the state, other than `settings`."""
        self._set_state(self.state._replace(**fields), self.session)

    def select_learner(self, name: str) -> None:
        """Show the learner `name`, unless it has been removed."""
        if name in (names := list(self.state.settings.learners)):
            self.update_view(selected_index=names.index(name))

    def change_settings(self, build_settings: Callable[[TabState], WatchSettings]) -> None:
        """Restart with `build_settings(state)`. On InputError, set `message` and continue."""
        try:
            if (settings := build_settings(self.state)) == self.state.settings:
                self._set_message(Message())
            else:
                self._start_session(settings)
        except InputError as error:
            self._set_message(Message(f"{error} The settings are unchanged.", is_error=True))

    def add_learner(self) -> None:
        """Add and select a copy of the selected learner, if there is room."""
        if len(self.state.settings.learners) < MAX_DISPLAYED_LEARNERS:
            self.change_settings(
                lambda state: state.settings.duplicate_learner(state.selected_name)
            )

    def remove_learner(self) -> None:
        """Remove the selected learner, unless it is the only one."""
        if len(self.state.settings.learners) > 1:
            self.change_settings(lambda state: state.settings.remove_learner(state.selected_name))

    def reset_session(self) -> None:
        """Pause, and restart with the same settings."""
        self.is_playing = False
        try:
            self._start_session(self.state.settings)
        except InputError as error:  # a user's file has changed
            self._set_message(Message(str(error), is_error=True))

    def toggle_playback(self) -> None:
        """Pause, or play. A finished session is restarted first."""
        should_play = not self.is_playing
        if should_play and not self.session.is_running:
            self.reset_session()
        self.is_playing = should_play
        self._on_change()

    def run_step(self) -> None:
        """Advance by one step of `state.speed` utterances."""
        self.session.process_utterances(self.state.speed)
        self._on_change()

    def run_playback_step(self) -> None:
        """Advance by one step if playing, and pause at the end of the input."""
        with self._lock:
            if self.is_playing:
                self.session.process_utterances(self.state.speed)
            if is_finished := not self.session.is_running:
                self.is_playing = False
        if is_finished:
            self._on_change()

    def save_scenario(self) -> None:
        """Write the settings to a new file in the working directory, and set `message`."""
        try:
            path = self.state.settings.save_scenario()
        except OSError as error:
            text = f"The scenario could not be saved in {Path.cwd()}: {error.strerror}."
            self._set_message(Message(text, is_error=True))
        else:
            self._set_message(Message(f"Saved in {Path.cwd()}. To run it: firstwords run {path}"))

    def _start_session(self, settings: WatchSettings) -> None:
        session, last_index = WatchSession(settings), len(settings.learners) - 1
        is_added = len(settings.learners) > len(self.state.settings.learners)
        index = last_index if is_added else min(self.state.selected_index, last_index)
        self.message = Message()
        self._set_state(self.state._replace(settings=settings, selected_index=index), session)

    def _set_state(self, state: TabState, session: WatchSession) -> None:
        with self._lock:
            self.state, self.session, self.token = state, session, self._store.add_state(state)
        self._on_change()

    def _set_message(self, message: Message) -> None:
        self.message = message
        self._on_change()
