"""The report's description of the learners' input: a section, and sentences for the Methods."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from firstwords.analysis.report.elements import (
    Element,
    Section,
    Table,
    format_alternative_counts,
    format_full_list,
    format_number,
    limit_sentences,
)
from firstwords.analysis.report.plugin_summaries import describe_behaviour
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import format_list, format_percent
from firstwords.analysis.statistics.input_metadata import (
    EnvironmentMetadata,
    describe_pooling,
    get_corpus_environments,
    get_input_utterance_count,
    get_stress_by_condition,
    has_scheduled_shares,
)
from firstwords.analysis.statistics.labels import group_conditions_by_text
lazy from firstwords.agents.speech.settings import SpeechSettings

_STRESS_DESCRIPTIONS = {
    "dictionary": "dictionary stress (every primary stress marked in the pronunciations)",
    "reduced": "reduced stress (in a sequence of stressed syllables, only the last remains "
    "stressed)",
    "content": "stress on content words only",
    "none": "no stress",
}
_CORPUS_DESCRIPTIONS = {
    "synthetic": "synthetic child-directed speech",
    "brown": "mothers' speech from Brown (1973) in CHILDES (MacWhinney 2000), as prepared by "
    "Lignos (2011)",
}
_ORDER_DESCRIPTIONS = {
    "transcript": "in transcript order",
    "shuffled": "shuffled independently for each replicate",
    "sampled": "sampled with replacement",
}
# Keys of [caregiver] that the Methods state in sentences. The parameter table lists the others.
_DESCRIBED_KEYS = (
    "corpus",
    "stress",
    "unit",
    "order",
    "utterances",
    "household",
    "behaviour",
    "name",
)
_FILE_KEYS = ("dictionary", "onsets", "function_words", "variants")
_SWITCH_KEYS = ("resyllabify", "liaison")  # listed only if true
_MATCH_DEFINITION = "Each corpus was truncated to the size of the smallest, in utterances or words"


def build_speech_section(results: RunTables) -> Section | None:
    """Build the section on corpus statistics, or return None if learners heard no corpus."""
    environments = get_corpus_environments(results)
    if not environments:
        return None
    rows: dict[tuple[str, ...], None] = {}
    for environment in environments:
        corpus, diagnostics = environment["corpus"], environment["corpus"]["account"]
        dropped = [f"{reason}: {count:,}" for reason, count in diagnostics["dropped"].items()]
        row = (
            environment["label"] + (f", {environment['child']}" if environment["child"] else ""),
            *(format_number(corpus[name], 0) for name in ("utterances", "words", "word_types")),
            format_number(corpus["words_per_utterance"], 2),
            format_percent(corpus["one_word_share"]),
            "; ".join(dropped) or "none",
        )
        rows[row] = None
    header = ["corpus", "utterances", "words", "types", "words per utterance", "one-word"]
    caption = "Corpus statistics, and the utterances dropped while reading it."
    elements: list[Element] = [
        Table(caption, [*header, "dropped"], list(rows), len(rows) > 16, name="corpora")
    ]
    elements += _describe_guessed_pronunciations(environments)
    return Section(
        "Speech", [*elements, _build_child_table(environments), _build_file_table(environments)]
    )


def _describe_guessed_pronunciations(environments: list[EnvironmentMetadata]) -> list[str]:
    """Return a sentence if any corpus has words that its dictionary lacks."""
    counts = {
        f"{count:,} in {entry['label']}" + f" ({entry['child']})" * bool(entry["child"]): None
        for entry in environments
        if (count := entry["corpus"]["account"]["guessed_tokens"])
    }
    text = f"Some word tokens have a guessed pronunciation: {format_list(counts, 16)}."
    return [text] * bool(counts)


def _build_child_table(environments: list[EnvironmentMetadata]) -> Table:
    rows = {
        (
            name,
            *(format_number(child[key], 1) for key in ("min_age", "max_age")),
            f"{child['utterances']:,}",
        ): None
        for environment in environments
        for name, child in environment["corpus"]["children"].items()
    }
    header = ["child", "from (months)", "to (months)", "utterances"]
    return Table("The target children.", header, list(rows), len(rows) > 16, name="children")


def _build_file_table(environments: list[EnvironmentMetadata]) -> Table:
    rows = {
        (PurePath(path).name, file_hash): None
        for environment in environments
        for path, file_hash in environment["corpus"]["account"]["sources"].items()
    }
    return Table(
        "The source files.", ["file", "SHA-256"], list(rows), is_collapsed=True, name="source-files"
    )


def describe_speech(results: RunTables) -> Iterator[str]:
    """Yield the Methods' sentences on the amount, source and stress of the input."""
    environments = get_corpus_environments(results)
    if not environments:
        return
    properties = zip(*map(_format_input_properties, environments), strict=True)
    source, order, unit = (format_list(dict.fromkeys(values), 8, "or") for values in properties)
    amount = format_alternative_counts(map(get_input_utterance_count, environments))
    verb = "were pre-exposed to" if results.is_experiment else "heard"
    is_universal = len(environments) == len(results.manifest["settings"])
    subject = "Learners" if is_universal else "Some learners"
    yield f"{subject} {verb} {amount} utterances of {source}, {order}, as sequences of {unit}."
    stress_groups = list(
        group_conditions_by_text(
            results, get_stress_by_condition(results).items(), len(results.conditions)
        )
    )
    if len(stress_groups) > 1:
        clauses = (f"{_STRESS_DESCRIPTIONS[stress]} in {names}" for stress, names in stress_groups)
        yield f"This input had {'; '.join(clauses)}."
    else:
        stress = stress_groups[0][0] if stress_groups else "none"
        yield f"This input had {_STRESS_DESCRIPTIONS[stress]}."
    unpooled_children = {
        name: None
        for environment in environments
        for name in environment["corpus"]["children"]
        if len(environment["corpus"]["children"]) == 1
    }
    if unpooled_children:
        qualifier = ", with a separate household for each child" * (len(unpooled_children) > 1)
        yield f"The speech was addressed to {format_full_list(unpooled_children)}{qualifier}."
    yield from limit_sentences(describe_pooling(results, entry) for entry in environments)
    yield from limit_sentences(
        text for entry in environments for text in _describe_caregivers(entry)
    )
    yield from _describe_connected_speech(environments)


def _describe_connected_speech(environments: list[EnvironmentMetadata]) -> Iterator[str]:
    """Yield sentences on resyllabification and variants, and on how such speech was scored."""
    settings = [
        caregiver["settings"] for entry in environments for caregiver in entry["caregivers"]
    ]
    flags_by_clause = {
        "a word-final consonant became the onset of a following vowel-initial word": [
            bool(keys.get("resyllabify") or keys.get("liaison")) and keys.get("unit") != "phone"
            for keys in settings
        ],
        "each household drew pronunciations from a table of variants, with the probability "
        "variant_rate for each token, and each spoken form counted as a word type": [
            bool(keys.get("variants")) and keys.get("variant_rate") != 0 for keys in settings
        ],
    }
    for clause, flags in flags_by_clause.items():
        if any(flags):
            yield f"In {'all' if all(flags) else 'some'} of the speech, {clause}."
    if any(map(any, flags_by_clause.values())):
        yield "Cuts in such speech were scored against the intended words, as offsets in phones."


def _format_input_properties(environment: EnvironmentMetadata) -> tuple[str, ...]:
    """Return phrases for the source, order and unit of the input."""
    caregivers = environment["caregivers"]
    sources = dict.fromkeys(
        _CORPUS_DESCRIPTIONS.get(caregiver["label"], caregiver["label"]) for caregiver in caregivers
    )
    orders = dict.fromkeys(_ORDER_DESCRIPTIONS[caregiver["order"]] for caregiver in caregivers)
    return (
        " and ".join(sources),
        " or ".join(orders),
        f"{environment['unit']}s",
    )


def _describe_caregivers(environment: EnvironmentMetadata) -> Iterator[str]:
    """Yield sentences on the caregivers' shares of the input, and on non-default behaviours."""
    caregivers = environment["caregivers"]
    if len(caregivers) > 1:
        total_share = sum(caregiver["share"] for caregiver in caregivers)
        shares = (
            f"{caregiver['name']} ({format_percent(caregiver['share'] / total_share)}, from "
            f"{caregiver['label']})"
            for caregiver in caregivers
        )
        qualifier = ", on average over their scheduled shares" * has_scheduled_shares(environment)
        yield f"The input was produced by {format_full_list(shares)}{qualifier}."
    for caregiver in caregivers:
        if (behaviour := caregiver["behaviour"]) != "corpus":
            subject = f"Caregiver “{caregiver['name']}”" if len(caregivers) > 1 else "A caregiver"
            yield f"{subject} used the {behaviour} behaviour."
            if caregiver["description"]:
                yield describe_behaviour(behaviour, caregiver["description"])


def iter_speech_parameters(results: RunTables) -> Iterator[tuple[str, str, Any, str]]:
    """Yield (owner, parameter name, value, definition) for speech and behaviour parameters."""
    for environment in get_corpus_environments(results):
        caregivers = environment["caregivers"]
        for caregiver in caregivers:
            owner = "speech" if len(caregivers) == 1 else f"{caregiver['name']}'s speech"
            for key, value in caregiver["settings"].items():
                if key in _DESCRIBED_KEYS or value is None or (key in _SWITCH_KEYS and not value):
                    continue
                if definition := _get_definition(key):
                    displayed_value = _format_filenames(value) if key in _FILE_KEYS else value
                    yield owner, key, displayed_value, definition
            owner = f"{caregiver['name']} ({caregiver['behaviour']})"
            for key, value in caregiver["parameters"].items():
                yield owner, key, value, caregiver["definitions"].get(key, "")


def _format_filenames(paths: str | list[str]) -> str:
    return ", ".join(PurePath(path).name for path in ([paths] if isinstance(paths, str) else paths))


def _get_definition(key: str) -> str | None:
    """Return the definition of the [caregiver] `key`, or None if it is not a speech setting."""
    field = SpeechSettings.model_fields.get(key)
    return field.description if field else _MATCH_DEFINITION if key == "match" else None
