"""The page's read-only panels, as HTML from the macros of panels.html. All text is escaped."""

from math import isnan
from pathlib import Path
from textwrap import shorten
from typing import Any

import jinja2

from firstwords.agents.core.errors import InputError
from firstwords.simulation.inspection.explanation import format_score
from firstwords.watch import chart, queries
from firstwords.watch.parameters import format_value
from firstwords.watch.session import WatchSession

MAX_ENTRIES_PER_KIND = 8
_MAX_VALUE_LENGTH = 80  # characters; a list of known words can be much longer

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["format_number"] = lambda value, spec: (
    "–" if isnan(value) else format(value, spec)
)
_TEMPLATES.filters["format_score"] = format_score


def render_heading(session: WatchSession) -> str:
    """Return the title, corpus label and progress bar of `session`."""
    household = session.households[0]
    return _render_macro(
        "render_heading",
        title=session.settings.title,
        corpus_label=household.utterance_store.corpus.label,
        utterance_count=session.utterance_count,
        total_utterance_count=household.total_utterance_count,
    )


def render_cautions(session: WatchSession) -> str:
    """Return a list item for each caution that a run would give, or "" if there is none."""
    return _render_macro("render_cautions", cautions=session.collect_cautions())


def render_learners(session: WatchSession) -> str:
    """Return a card of scores and recent utterances for each learner, and the error legend."""
    styles = chart.get_learner_styles(list(session.learners))
    learners = [
        {
            "style": styles[name],
            "description": _describe_learner(session, name),
            "scheduled_values": [
                (
                    key.replace("_", " "),
                    format_score(value) if type(value) is float else format_value(value),
                )
                for key, value in session.compute_scheduled_values(name)
            ],
            "measures": learner.model.compute_measures(learner),
            "recent_utterances": session.annotate_recent_utterances(name),
        }
        for name, learner in session.learners.items()
    ]
    error_styles = chart.get_error_styles(_is_classified(session))
    return _render_macro("render_learners", learners=learners, error_styles=error_styles)


def render_curves(session: WatchSession) -> str:
    """Return the chart as SVG. Its x limit doubles whenever the curves reach it."""
    timeline = session.timeline
    x_limit = 5 * timeline.window_ends[0]
    while x_limit <= session.utterance_count:
        x_limit *= 2
    x_limit = min(x_limit, timeline.utterance_count)
    changes = {name: session.list_scheduled_changes(name) for name in session.learners}
    return chart.render_svg(session.compute_curves(), _is_classified(session), x_limit, changes)


def render_lexicon(session: WatchSession, learner_name: str) -> str:
    """Return the highest-scoring lexicon entries of the learner `learner_name`."""
    learner = session.learners[learner_name]
    has_lexicon = learner.listener.strategy.has_lexicon
    entries = queries.find_top_entries(learner, MAX_ENTRIES_PER_KIND) if has_lexicon else []
    return _render_macro(
        "render_lexicon", learner_name=learner_name, has_lexicon=has_lexicon, entries=entries
    )


def render_attested_errors(session: WatchSession, learner_name: str) -> str:
    """Return the attested errors, split by whether the learner `learner_name` produces them."""
    try:
        outcomes = queries.probe_attested_errors(session.learners[learner_name])
    except InputError as error:
        return _render_macro("render_error", message=str(error))
    return _render_macro(
        "render_attested_errors",
        learner_name=learner_name,
        produced=[target for target, is_produced in outcomes if is_produced],
        not_produced=[target for target, is_produced in outcomes if not is_produced],
    )


def render_probe_result(session: WatchSession, learner_name: str, sentence: str) -> str:
    """Return how the learner `learner_name` segments `sentence`, or a hint if that is blank."""
    if not sentence.strip():
        return _render_macro("render_probe_result", result=None)
    try:
        result = queries.probe_sentence(session.learners[learner_name], sentence)
    except InputError as error:
        return _render_macro("render_error", message=str(error))
    return _render_macro("render_probe_result", result=result)


def _describe_learner(session: WatchSession, learner_name: str) -> str:
    """Return the strategy, its non-default parameters, and the stress if the strategy uses it.

    The strategy's name is omitted if it starts `learner_name`.
    """
    selection = session.settings.learners[learner_name]
    strategy_name = selection.plugin_spec.name
    parts = [] if learner_name.startswith(strategy_name) else [strategy_name]
    for key, value in selection.get_non_default_parameters().items():
        text = shorten(format_value(value), _MAX_VALUE_LENGTH, placeholder=" …")
        parts.append(key.replace("_", " ") + ("" if value is True else f" {text}"))
    if any(getattr(rule, "needs_stress", False) for rule in selection.plugin.iter_all_variants()):
        parts.append(f"{session.get_stress(learner_name)} stress")
    return ", ".join(parts)


def _is_classified(session: WatchSession) -> bool:
    return session.households[0].environment.scoring.is_classified


def _render_macro(macro_name: str, **arguments: Any) -> str:
    return str(getattr(_TEMPLATES.get_template("panels.html").module, macro_name)(**arguments))
