"""The sidebar's controls: playback and the settings."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import solara

from firstwords.agents.caregivers.settings import CaregiverSettings
from firstwords.agents.core.errors import InputError
from firstwords.agents.plugins.base import Plugin
from firstwords.agents.plugins.schedule import Schedule
from firstwords.agents.speech.settings import StressMode
from firstwords.agents.strategies.base import WordStoringStrategy
from firstwords.watch.parameters import (
    ParameterSpec,
    format_value,
    list_editable_parameters,
    parse_word_list,
)
from firstwords.watch.session import WatchSession
from firstwords.watch.settings import MAX_DISPLAYED_LEARNERS, PluginSelection, WatchSettings
from firstwords.watch.tab import Tab, TabState
from firstwords.watch.widgets import SingleClickButton, TextInput, render_checkbox, render_select

# Applies a function to the selection that is current when the user acts.
type SelectionEditor = Callable[[Callable[[PluginSelection], PluginSelection]], None]

SPEED_OPTIONS = {f"{count:,}": count for count in (1, 5, 25, 250, 1000, 5000)}
_MAX_NARROW_LABEL_LENGTH = 15  # characters; a longer label needs both columns
_STRESS_OPTIONS = {"default": None} | {mode: mode for mode in get_args(StressMode)}
_STRESS_DESCRIPTION = (
    "By default, each learner hears the stress that its strategy's paper assumes. "
    f"{CaregiverSettings.model_fields['stress'].description}."
)
_KNOWN_WORDS_DESCRIPTION = 'The words that the learner knows from the start, or "function_words".'
_SEED_PARAMETER = ParameterSpec(
    "seed",
    "With the other settings, the seed determines every result.",
    choices=[],
    is_numeric=True,
    default=0,
)


def render_sidebar(tab: Tab, state: TabState, session: WatchSession) -> None:
    """Render the controls of `tab`, with the values of `state` and the options of `session`."""

    def replace_seed(text: str, state: TabState) -> WatchSettings:
        seed = _SEED_PARAMETER.parse_value(text)
        if not isinstance(seed, int) or not 0 <= seed < 2**63:
            raise InputError(f"seed must be an integer >= 0 and < 2**63; got {seed!s:.40}.")
        return replace(state.settings, seed=seed)

    with solara.Div(classes=["sidebar"]):
        # No button depends on the settings, so an edit cannot replace or disable one mid-click.
        with solara.Div(classes=["playback"]):
            solara.Button("Reset", on_click=tab.reset_session)
            solara.Button("❚❚" if tab.is_playing else "▶", on_click=tab.toggle_playback)
            solara.Button("Step", on_click=tab.run_step, disabled=tab.is_playing)
        render_select(
            "speed (utterances per step)",
            f"{state.speed:,}",
            list(SPEED_OPTIONS),
            lambda label: tab.update_view(speed=SPEED_OPTIONS[label]),
        )
        with solara.Div(classes=["settings", "learner-settings"]):
            _render_learner_controls(tab, state, session)
        with solara.Div(classes=["settings", "caregiver-settings"]):
            _render_caregiver_controls(tab, state.settings, session)
        message_class = "error-message" if tab.message.is_error else "success-message"
        solara.Text(tab.message.text, classes=["message", message_class])
        with solara.Div(classes=["parameters", "sidebar-footer"]):
            _render_parameter_control(
                _SEED_PARAMETER,
                state.settings.seed,
                lambda text: tab.change_settings(partial(replace_seed, text)),
            )
            solara.Button("Save scenario", on_click=tab.save_scenario, outlined=True)


def _render_learner_controls(tab: Tab, state: TabState, session: WatchSession) -> None:
    """Render a button for each learner, and the controls of the selected one."""

    def edit_strategy(edit: Callable[[PluginSelection], PluginSelection]) -> None:
        tab.change_settings(
            lambda state: state.settings.replace_learner(
                state.selected_name, edit(state.selected_strategy)
            )
        )

    names, selection = list(state.settings.learners), state.selected_strategy
    with solara.Div(classes=["title-row"]):
        solara.HTML("h2", "Learner")
        SingleClickButton(
            label="Add",
            disabled=len(names) == MAX_DISPLAYED_LEARNERS,
            event_click=lambda _: tab.add_learner(),
        )
        SingleClickButton(
            label="Remove", disabled=not names[1:], event_click=lambda _: tab.remove_learner()
        )
    with solara.Div(classes=["tabs"]):
        for name in names:
            classes = ["selected"] * (name == state.selected_name)
            solara.Button(name, partial(tab.select_learner, name), text=True, classes=classes)
    options = session.find_strategy_options(state.selected_name)
    _render_plugin_menu(selection, options, edit_strategy)
    element_key = f"{state.selected_name} {selection.plugin_spec.name}"
    with solara.Div(classes=["parameters"]).key(element_key):
        _render_parameter_controls(selection, edit_strategy)
        strategy = selection.plugin
        if isinstance(strategy, WordStoringStrategy) and strategy.has_lexicon:
            with _create_control_container("known_words", _KNOWN_WORDS_DESCRIPTION, is_wide=True):
                TextInput(
                    "known words",
                    format_value(strategy.known_words),
                    partial(_submit_parameter, edit_strategy, "known_words", parse_word_list),
                )
        if fallbacks := session.find_fallback_options(state.selected_name):
            description = type(strategy).model_fields["fallback"].description or ""
            with _create_control_container("fallback", description, is_wide=True):
                render_select(
                    "fallback",
                    str(dict(strategy)["fallback"] or "none"),
                    list(fallbacks),
                    partial(_submit_parameter, edit_strategy, "fallback", fallbacks.__getitem__),
                )


def _render_caregiver_controls(tab: Tab, settings: WatchSettings, session: WatchSession) -> None:
    """Render the controls of the behaviour and the speech of the first caregiver."""

    def edit_behaviour(edit: Callable[[PluginSelection], PluginSelection]) -> None:
        tab.change_settings(
            lambda state: state.settings.replace_behaviour(
                edit(state.settings.caregivers[0].behaviour)
            )
        )

    def replace_speech(**values: Any) -> None:
        tab.change_settings(lambda state: state.settings.replace_speech(**values))

    caregiver, fields = settings.caregivers[0], CaregiverSettings.model_fields
    speech = session.households[0].caregiver.context.speech
    with solara.Div(classes=["title-row"]):
        solara.HTML("h2", "First caregiver" if settings.caregivers[1:] else "Caregiver")
    _render_plugin_menu(caregiver.behaviour, session.behaviour_options, edit_behaviour)
    with solara.Div(classes=["parameters"]).key(caregiver.behaviour.plugin_spec.name):
        if speech.unit == "syllable":
            with _create_control_container("stress", _STRESS_DESCRIPTION):
                render_select(
                    "stress",
                    caregiver.stress or "default",
                    list(_STRESS_OPTIONS),
                    lambda label: replace_speech(stress=_STRESS_OPTIONS[label]),
                )
        if speech.unit == "syllable" and not caregiver.settings.liaison:
            with _create_control_container("resyllabify", fields["resyllabify"].description or ""):
                render_checkbox(
                    "resyllabify",
                    caregiver.settings.resyllabify,
                    lambda is_checked: replace_speech(resyllabify=is_checked),
                )
        _render_parameter_controls(caregiver.behaviour, edit_behaviour)


def _render_plugin_menu(
    selection: PluginSelection, options: Mapping[str, PluginSelection], editor: SelectionEditor
) -> None:
    spec = selection.plugin_spec
    with solara.v.Html(tag="div", attributes={"title": selection.plugin.get_summary()}):
        render_select(
            spec.registry.plugin_kind,
            spec.name,
            list(options),
            lambda name: editor(lambda _: options[name]),
        )


def _render_parameter_controls(selection: PluginSelection, editor: SelectionEditor) -> None:
    """Render a control for each parameter of `selection` that has an effect."""
    plugin = selection.plugin
    values = plugin.get_parameters()
    used_keys = values.keys() - plugin.find_unused_parameters()
    for parameter in sorted(
        (item for item in list_editable_parameters(type(plugin)) if item.key in used_keys),
        key=lambda parameter: (parameter.is_boolean, parameter.key != "memory_noise"),
    ):
        submit_text = partial(_submit_parameter, editor, parameter.key, parameter.parse_value)
        _render_parameter_control(parameter, values[parameter.key], submit_text)


def _submit_parameter(
    editor: SelectionEditor, key: str, parse_text: Callable[[str], Any], text: str
) -> None:
    editor(lambda selection: selection.replace_parameter(key, parse_text(text)))


def _render_parameter_control(
    parameter: ParameterSpec, value: Any, on_submit: Callable[[str], None]
) -> None:
    """Render a checkbox, text input or drop-down list, according to the type of `parameter`."""
    label, text = parameter.key.replace("_", " "), format_value(value)
    is_fixed = isinstance(value, Schedule | Plugin | tuple)  # only a scenario file can set these
    is_wide = is_fixed or len(label) > _MAX_NARROW_LABEL_LENGTH
    with _create_control_container(parameter.key, parameter.description, is_wide=is_wide):
        if is_fixed:
            solara.Text(f"{label}: {text:.200}", classes=["fixed-parameter"])
        elif parameter.is_boolean:
            render_checkbox(label, value, lambda is_checked: on_submit(format_value(is_checked)))
        elif parameter.is_numeric:
            TextInput(label, text, on_submit)
        else:
            render_select(label, text, list(map(format_value, parameter.choices)), on_submit)


def _create_control_container(key: str, description: str, *, is_wide: bool = False) -> Any:
    """Return an element with a tooltip. Its `key` keeps its input when other controls appear."""
    attributes = {"title": description}
    return solara.v.Html(tag="div", class_="wide" * is_wide, attributes=attributes).key(key)
