"""Forms, catalogues, norms and function words in households whose caregivers speak differently."""

import pandas as pd
import pytest

import firstwords
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.speech import Word
from firstwords.agents.speech.text_input import transcribe_sentences
from firstwords.analysis.children.catalogue import read_catalogue
from firstwords.analysis.children.normed_words import match_norms
from firstwords.analysis.children.targets import find_targets
from firstwords.analysis.forms.caregiver_corpus import CaregiverCorpus
from firstwords.simulation.inspection.tracing import trace

TEXTS = {
    "en": "is that your car\nwe got it\nget it away\nanother car\nno\nget it\nthe bee can be here",
    "en-gb": "is that your car\nyou got it\ndo not argue",
    "es": "mira mi amigo\nno come pan\nla casa es bonita",
}
FORMS = ["is-that", "your-car", "got-it", "*-it", "{verb}-it"]
GERMAN_WORDS = "und nicht hund katze machen spielen essen gehen kommen schlafen trinken"


@pytest.fixture
def caregivers(tmp_path):
    """The table of one caregiver for each language of TEXTS."""
    tables = {}
    for language, text in TEXTS.items():
        (path := tmp_path / f"{language}.txt").write_text(text)
        tables[language] = {"corpus": str(path), "format": "text", "language": language}
    return tables


def build_scenario(tables, strategy="utterance", **analysis):
    return {"caregiver": list(tables), "cohort": [{"strategy": strategy}], "analysis": analysis}


def simulate_household(tables, strategy="utterance", **analysis):
    return firstwords.simulate(build_scenario(tables, strategy, **analysis))


def sum_counts(table, keys, columns=("opportunities", "made")):
    return table.groupby(keys)[list(columns)].sum()


def write_norms(directory, words):
    rows = [f"{word},{12 + index}" for index, word in enumerate(words.split())]
    (path := directory / "norms.csv").write_text("\n".join(["word,age_months", *rows]))
    return str(path)


@pytest.mark.parametrize("order", [1, -1])
def test_second_dialect_adds_to_counts_on_brown(data, caregivers, order):
    tables = [{"corpus": str(data / "brown-2011.txt")}, caregivers["en-gb"]][::order]
    results = simulate_household(tables, track="is-that")
    assert results.tracked["opportunities"].sum() == 751 + 1
    assert results.attested.query("stage == 'all'")["opportunities"].sum() == 1869 + 2
    assert "what-is-that" in set(results.error_forms["form"])


@pytest.mark.parametrize("languages", [("en", "en-gb"), ("en-gb", "en"), ("es", "en-gb", "en")])
def test_counts_add_up_over_caregivers(caregivers, tmp_path, languages):
    def count_all(selected_languages):
        analysis = {"track": FORMS, "word_lists": {"verb": ["get", "got"]}}
        if selected_languages != ["es"]:
            analysis["norms"] = write_norms(tmp_path, "car it no")
        results = simulate_household(
            [caregivers[language] for language in selected_languages],
            categories={"question": "is-that-*-*"},
            **analysis,
        )
        tables = [
            sum_counts(results.tracked, "form"),
            sum_counts(results.errors, "category", ["count", "missed_boundaries"]),
        ]
        if "norms" in analysis:
            tables.append(sum_counts(results.attested.query("stage == 'all'"), "target"))
            tables.append(sum_counts(results.vocabulary, "word", ["frequency"]))
        counts = pd.concat([table.stack() for table in tables])
        return counts.groupby(level=[0, 1]).sum()

    totals = count_all(list(languages))
    parts = pd.concat([count_all([language]) for language in languages])
    assert totals.to_dict() == parts.groupby(level=[0, 1]).sum().to_dict()
    assert totals["your-car", "opportunities"] == totals["got it", "opportunities"] == 2
    assert (totals["question", "count"], totals["no", "frequency"]) == (2, 1)


@pytest.mark.parametrize("behaviour", [{}, {"behaviour": "responsive", "repeat": True}])
def test_trace_equals_tracking_with_two_dialects(caregivers, behaviour):
    tables = [caregivers["en-gb"] | behaviour, caregivers["en"] | {"repeat": True}]
    results = simulate_household(tables, track=["your-car", "*-it"])
    assert results.tracked["opportunities"].sum() >= 4
    rates = trace(build_scenario(tables), ["your-car", "*-it"])
    pd.testing.assert_frame_equal(rates, results.tracked.drop(columns="batch"))


def test_form_is_rejected_only_if_no_caregiver_can_pronounce_it(caregivers):
    tables = [caregivers["en"], caregivers["es"]]
    results = simulate_household(tables, "syllable", track=["-ta", "a|way"])
    assert sum_counts(results.tracked, "form")["made"].to_dict() == {"-ta": 1, "a|way": 1}
    with pytest.raises(firstwords.InputError, match=r"no word of en\.txt .* no word of es\.txt"):
        simulate_household(tables, track="-zzq")


def test_piece_may_be_absent_from_the_speech_to_one_child(tmp_path):
    (path := tmp_path / "corpus.csv").write_text(
        "gloss,speaker_role,target_child_name\nwe are going,Mother,Ann\nsee the dog,Mother,Bob\n"
    )
    results = simulate_household([{"corpus": str(path), "household": "child"}], track="-ing")
    assert results.tracked.groupby("child")["opportunities"].sum().tolist() == [1, 0]


@pytest.mark.parametrize("order", [1, -1])
def test_function_words_are_those_of_the_speaker(caregivers, tmp_path, order):
    (path := tmp_path / "function-words.txt").write_text("la\nsu\nes\n")
    (tmp_path / "en.txt").write_text("super\nso away")  # su- sounds like Spanish "su"
    (tmp_path / "es.txt").write_text("sube\nsu casa es bonita")
    tables = [caregivers["en"], caregivers["es"] | {"function_words": str(path)}][::order]
    results = simulate_household(tables, "syllable")
    forms = results.error_forms.groupby("category")["form"].agg(set)
    assert forms["function_word"] == {"a", "su"}
    assert results.summary["function_word"].item() == 2


def test_only_errors_of_a_caregiver_without_function_words_are_unclassified(caregivers):
    alone = simulate_household([caregivers["en"]], "syllable").summary.iloc[0]
    mixed = simulate_household([caregivers["es"], caregivers["en"]], "syllable").summary.iloc[0]
    assert mixed["function_word"] == alone["function_word"] > 0
    assert mixed["category.unclassified"] == mixed["over"] - alone["over"] == 12


def test_probes_do_not_depend_on_the_order_of_caregivers(caregivers):
    def spell_probes(languages):
        scenario = build_scenario(caregivers[language] for language in languages)
        scoring = firstwords.simulation.household(scenario).environment.scoring
        symbols = (*scoring.speech.symbols, *scoring.reserved_symbols)
        return [symbols[unit] for unit in scoring.targets.probes.units]

    assert spell_probes(["es", "en"]) == spell_probes(["en", "es"]) == spell_probes(["en"])


def test_reported_cut_is_aligned_with_a_dialect_that_drops_a_phone(caregivers):
    scenario = build_scenario([caregivers["en-gb"] | {"unit": "phone"}])
    targets = firstwords.simulation.household(scenario).environment.scoring.targets.targets
    patterns = {target.name: target.cut_pattern for target in targets}
    assert patterns["argue"] == (False, True, False, True)  # ɑː ɡ | j uː


def test_every_pronunciation_of_a_spelling_is_matched(caregivers):
    settings = SpeechSettings(**caregivers["en"])
    reduced_it = Word("it", (("AH0", "T"),))
    template = load_speech(settings)
    sentences = ["get it", ["get", reduced_it], "get it"]
    corpus = CaregiverCorpus(transcribe_sentences(template, sentences, settings), settings)
    assert corpus.transcribe_sentences(["it"]).vocabulary[0].pronunciation == "IH1.T"
    assert reduced_it in match_norms({"it": 12}, [corpus], "norms.csv")["it"].words
    targets = find_targets(corpus.speech, [corpus], read_catalogue(), "{}").targets
    assert next(len(target.variants) for target in targets if target.name == "get it") == 2


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("language", "sentence"), [("en", "get it away"), ("es", "mira la casa")])
def test_typed_sentence_is_pronounced_by_the_caregiver_who_says_its_words(
    caregivers, order, language, sentence
):
    def explain(tables):
        return firstwords.explain(build_scenario(tables, "syllable"), sentence, after=0)

    explanation = explain([caregivers["en"], caregivers["es"]][::order])
    assert explanation.winner == explain([caregivers[language]]).winner
    assert not explanation.guessed_pronunciations


def test_norms_are_matched_by_spelling(caregivers, tmp_path):
    norms = write_norms(tmp_path, "bee know no")
    results = simulate_household([caregivers["en"]], "syllable", norms=norms, acquired_after=2)
    words = results.vocabulary.set_index("word")
    assert words["frequency"].to_dict() == {"bee": 1, "know": 0, "no": 1}
    assert words["acquired"].isna().all()


def test_norms_are_not_matched_by_a_guessed_pronunciation(tmp_path):
    (path := tmp_path / "corpus.txt").write_text("DH.AH0 K.AE1.T\nK.AE1.T\n")
    norms = write_norms(tmp_path, "cat catte")
    words = simulate_household([{"corpus": str(path)}], norms=norms).vocabulary
    assert words.set_index("word")["frequency"].to_dict() == {"cat": 2, "catte": 0}


@pytest.mark.parametrize("second_language", [None, "en-gb", "es"])
def test_german_norms_are_rejected_for_brown(data, caregivers, second_language):
    tables = [{"corpus": str(data / "brown-2011.txt")}]
    tables += [caregivers[second_language]] if second_language else []
    with pytest.raises(firstwords.InputError, match=r"cdi-german\.csv hardly matches brown"):
        simulate_household(tables, norms=str(data / "children/cdi-german.csv"))


def test_small_corpus_accepts_only_its_own_norms(data, tmp_path):
    lines = (data / "brown-2011-words.txt").read_text().splitlines()
    (path := tmp_path / "corpus.txt").write_text("\n".join(lines[:30]))
    tables = [{"corpus": str(path)}]
    results = simulate_household(tables, norms=str(data / "children/cdi-english.csv"))
    assert (results.vocabulary["frequency"] > 0).sum() >= 5
    with pytest.raises(firstwords.InputError, match="hardly matches"):
        simulate_household(tables, norms=str(data / "children/cdi-spanish.csv"))


def test_lists_in_another_language_are_rejected_and_rare_words_are_not(tmp_path):
    tables = [{"corpus_size": 3000}]

    def build_analyses(words):
        pairs = zip(words[::2], words[1::2], strict=False)
        rows = [f"{first} {second},{first}-{second}" for first, second in pairs]
        (path := tmp_path / "errors.csv").write_text("\n".join(["target,child_units", *rows]))
        return {"track": "{v}-it", "word_lists": {"v": words}}, {"attested": str(path)}

    for analysis in build_analyses(GERMAN_WORDS.split()):
        with pytest.raises(firstwords.InputError, match="hardly matches synthetic"):
            simulate_household(tables, **analysis)
    rare_words = [
        "abolish",
        "adjourn",
        "audit",
        "deduce",
        "enact",
        "evict",
        "indict",
        "levy",
        "ratify",
        "repeal",
    ]
    list_analysis, catalogue_analysis = build_analyses(rare_words)
    results = simulate_household(tables, **list_analysis, **catalogue_analysis)
    assert results.tracked["opportunities"].sum() == 0
    assert "indict levy" in set(results.attested["target"])


def test_list_of_suffixes_need_not_match_whole_words():
    suffixes = ["ing", "ny", "gie", "ter", "ble", "tle", "py", "ty", "der", "ver"]
    results = simulate_household([{"corpus_size": 3000}], track="*|{s}", word_lists={"s": suffixes})
    assert results.tracked["opportunities"].sum() > 100


@pytest.mark.parametrize(
    ("text", "is_matched"),
    [
        *((text, True) for text in ("shoe", "Shoe", "shoo", "eye", "red", "lights", "dog's")),
        *((text, False) for text in ("Schuh", "Bett", "Fisch")),
    ],
)
def test_norm_matches_phones_only_as_common_word(tmp_path, text, is_matched):
    (path := tmp_path / "phones.txt").write_text(
        "SH.UW1 AY1 R.EH1.D\nL.AY1.T.S D.AO1.G.Z\nB.EH1.T F.IH1.SH\n"
    )
    settings = SpeechSettings(corpus=str(path))
    corpus = CaregiverCorpus(load_speech(settings), settings)
    words = match_norms({text: 12}, [corpus], "norms.csv")[text].words
    assert any(word in corpus.speech.vocabulary for word in words) == is_matched
