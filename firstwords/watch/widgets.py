"""The page's input widgets. Those with state in the browser have a Vue template each."""

from collections.abc import Callable
from typing import Any

import solara


@solara.component_vue("text_input.vue")  # type: ignore[untyped-decorator]
def _VueTextInput(
    label: str, value: str, submission_count: int, event_submit: Callable[[str], None]
) -> None:
    """A text field that shows `value` whenever it or `submission_count` changes, unless edited."""


@solara.component_vue("single_click_button.vue")  # type: ignore[untyped-decorator]
def SingleClickButton(label: str, disabled: bool, event_click: Callable[[None], None]) -> None:
    """A button that ignores the second click of a double click."""


@solara.component_vue("tab_storage.vue")  # type: ignore[untyped-decorator]
def TabStorage(token: str, event_load: Callable[[str], None]) -> None:
    """Stores `token` in the browser tab. On mounting, calls `event_load` with the stored one."""


@solara.component  # type: ignore[untyped-decorator]
def TextInput(label: str, value: str, on_submit: Callable[[str], None]) -> None:
    """A text input that submits an edit on Enter or on loss of focus, and then shows `value`."""
    submission_count, set_submission_count = solara.use_state(0)

    def submit_text(text: str) -> None:
        on_submit(str(text))
        set_submission_count(lambda count: count + 1)

    _VueTextInput(
        label=label, value=value, submission_count=submission_count, event_submit=submit_text
    )


def render_select(
    label: str, value: str, options: list[str], on_value: Callable[[str], None]
) -> Any:
    """Render a drop-down list of `options` with `value` selected."""

    def select_option(option: str) -> None:
        if option in options:
            on_value(option)

    return solara.v.Select(
        label=label,
        v_model=value,
        items=options,
        on_v_model=select_option,
        menu_props={"maxHeight": 600},
        hide_details=True,
        dense=True,
    )


def render_checkbox(label: str, value: bool, on_value: Callable[[bool], None]) -> Any:
    """Render a checkbox that is checked if `value` is true."""
    return solara.v.Checkbox(
        label=label,
        v_model=value,
        on_v_model=lambda is_checked: on_value(bool(is_checked)),
        hide_details=True,
        dense=True,
    )
