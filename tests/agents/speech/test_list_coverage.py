"""Lists of function words, pronunciations and onsets that do not match their corpus."""

from itertools import product

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings

LANGUAGES = ("german", "japanese", "spanish")
# 108 words that are in no function-word list.
SPANISH_WORDS = ["".join(letters) for letters in product("plm", "aio", "tlmn", "aio")]
SPANISH_TEXT = "\n".join(f"{word} casa" for word in SPANISH_WORDS)


@pytest.mark.parametrize(("corpus", "language"), list(product(LANGUAGES, LANGUAGES)))
def test_function_words_of_another_language_raise_input_error(data, corpus, language):
    settings = SpeechSettings(
        corpus=data / f"languages/{corpus}.txt",
        function_words=data / f"languages/{language}-function-words.txt",
    )
    if corpus == language:
        speech = load_speech(settings)
        assert speech.function_words[speech.words].mean() > 0.2
    else:
        message = f"function_words = '{language}-.*' does not match.* entries occur in {corpus}.txt"
        with pytest.raises(InputError, match=message):
            load_speech(settings)


@pytest.mark.parametrize("line_count", [3, 20, 100])
@pytest.mark.parametrize("language", LANGUAGES)
def test_small_corpus_accepts_its_own_list(data, read, language, line_count):
    lines = (data / f"languages/{language}.txt").read_text(encoding="utf-8").splitlines()
    speech = read(
        "\n".join(lines[:line_count]),
        format="syllabified",
        syllable_separator="/",
        function_words=data / f"languages/{language}-function-words.txt",
    )
    assert speech.function_words is not None


def test_short_list_is_accepted_only_if_it_occurs(data, save):
    corpus = data / "languages/spanish.txt"
    speech = load_speech(SpeechSettings(corpus=corpus, function_words=save("el\nlos\nla")))
    assert speech.function_words.sum() == 3
    with pytest.raises(InputError, match="0 of 2 entries occur"):
        load_speech(SpeechSettings(corpus=corpus, function_words=save("Ic\nmIc")))


def test_english_list_is_not_used_on_another_language_in_arpabet(read):
    words = (".".join(phones) for phones in product("PKMLZ", ["AA1", "OW1"], "PKMLZ", ["AA0"]))
    text = "\n".join(f"{word} K.AA1|S.AA0" for word in words)
    speech = read(text)
    assert speech.function_words is None
    assert "English function words are not used" in speech.diagnostics["cautions"][-1]
    with pytest.raises(InputError, match="Set function_words"):
        read(text, stress="content")


def test_english_list_is_used_on_isolated_english_words():
    settings = SpeechSettings(one_word_share=1, utterance_length=1, corpus_size=2000)
    assert load_speech(settings).function_words.any()


@pytest.mark.parametrize("onsets", ["P\nL\nM\nK\nS T R", "p l\nt ɾ\nk ɾ"])
def test_onsets_that_start_few_words_raise_input_error(read, save, onsets):
    with pytest.raises(InputError, match=r"onsets = 'list.txt' does not match.*\(p, l, m, k\)"):
        read(SPANISH_TEXT, language="es", onsets=save(onsets, "list.txt"))


def test_onsets_that_start_most_words_are_accepted(read, save):
    speech = read(SPANISH_TEXT, language="es", onsets=save("p\nl\nt"))
    assert speech.vocabulary[0].pronunciation == "p.ˈa|t.a"


def test_dictionary_of_another_language_raises_input_error(read, save):
    entries = "\n".join(f"{word}ch ʃ ˈʏ ç" for word in SPANISH_WORDS)
    with pytest.raises(InputError, match=r"dictionary = 'list\.txt' does not match.*0 of 108"):
        read(SPANISH_TEXT, language="es", dictionary=save(entries, "list.txt"))


def test_unused_supplement_with_the_same_phones_gives_a_warning(read, save):
    entries = "\n".join(f"{word}s p ˈa s" for word in SPANISH_WORDS)
    speech = read(SPANISH_TEXT, language="es", dictionary=save(entries, "list.txt"))
    assert "0 of 108 entries occur" in speech.diagnostics["cautions"][-1]


SPELLED_LISTS = {
    "es": "el la los las un una de en y que a no se me te lo es con por para mi tu",
    "en": "the a an of in on to and is are you I he she it we they that this me no",
    "it": "il lo la i gli le un uno una di a da in con su per tra fra del dello della dei degli "
    "delle al allo alla ai agli alle dal dalla nel nella nei sul sulla io tu lui lei noi voi loro "
    "mi ti si ci vi ne me te mio mia tuo tua suo sua nostro vostro questo questa quello quella che "
    "chi cosa come dove quando perché e o ma se non no è sono sei siamo ho hai ha abbiamo hanno",
}


@pytest.mark.parametrize("language", SPELLED_LISTS)
@pytest.mark.parametrize(("corpus", "corpus_language"), [("older-format", "en"), ("spanish", "es")])
def test_spelled_list_is_accepted_only_in_its_language(
    data, save, corpus, corpus_language, language
):
    list_path = save(SPELLED_LISTS[language].replace(" ", "\n"))
    settings = SpeechSettings(corpus=data / "chat" / corpus, function_words=list_path)
    if language == corpus_language:
        assert load_speech(settings).function_words.sum() > 20
    else:
        with pytest.raises(InputError, match=r"does not match the corpus|'gli' has no pron"):
            load_speech(settings)
