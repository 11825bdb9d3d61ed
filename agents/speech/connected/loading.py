"""The resolution of a caregiver's connected-speech keys against its corpus."""

from dataclasses import replace

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.connected.rules import RealizationRules
from firstwords.agents.speech.connected.variant_reader import read_variant_table
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.syllabicity import MIN_VOWEL_SHARE, compute_vowel_share


def attach_realization_rules(speech: Speech, settings: SpeechSettings) -> Speech:
    """Return `speech` with the rules of `settings`; the same object if they change no word.

    Raise InputError if a key cannot apply to `speech`.
    """
    if settings.resyllabify and not settings.liaison:
        _validate_resyllabification(speech)
    if settings.variant_rate is not None and settings.variants is None:
        raise InputError(
            f"variant_rate = {settings.variant_rate:g} needs a table of variants. Set variants to "
            "a file, or remove variant_rate."
        )
    resyllabifies = (settings.resyllabify or settings.liaison) and speech.unit == "syllable"
    rules = RealizationRules(speech.unit, resyllabifies, settings.liaison and resyllabifies)
    if settings.variants is not None:
        table, warnings = read_variant_table(settings.variants, speech)
        speech.diagnostics["cautions"] += warnings
        if rate := 1.0 if settings.variant_rate is None else settings.variant_rate:
            rules = rules._replace(
                variant_table=table, variant_rate=rate, keeps_liaison_forms=settings.liaison
            )
    is_connected = rules != RealizationRules(speech.unit)
    return replace(speech, realizations=(rules,)) if is_connected else speech


def _validate_resyllabification(speech: Speech) -> None:
    if speech.unit != "syllable":
        raise InputError(
            f"resyllabify = true cannot apply to {speech.label}, because unit is 'phone' and "
            "learners hear no syllables. Remove it."
        )
    if (share := compute_vowel_share(speech)) < MIN_VOWEL_SHARE:
        raise InputError(
            f"resyllabify = true needs phones in ARPAbet or IPA; only {share:.0%} of the words of "
            f"{speech.label} have a vowel of either. Convert the corpus, or remove resyllabify."
        )
