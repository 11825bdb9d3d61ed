"""Property tests: generated conversations round-trip through every corpus format."""

import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.readers import READERS

PRONUNCIATIONS = {
    "look": "L.UH1.K",
    "the": "DH.AH0",
    "baby": "B.EY1|B.IY0",
    "that's": "DH.AE1.T.S",
    "banana": "B.AH0|N.AE1|N.AH0",
    "no": "N.OW1",
}
SPEAKER_CODES = {"Mother": "MOT", "Father": "FAT", "Target_Child": "CHI", "Investigator": "INV"}

WORD_LISTS = st.lists(st.sampled_from(sorted(PRONUNCIATIONS)), min_size=1, max_size=5)
TURN_LISTS = st.lists(
    st.tuples(st.sampled_from(sorted(SPEAKER_CODES)), WORD_LISTS), max_size=6
).map(lambda later_turns: [("Mother", ["look", "baby"]), *later_turns])


def add_markup(draw, words, templates):
    return " ".join(draw(st.sampled_from(templates)).format(word) for word in words)


def format_chat(draw, turns):
    markup = ["{}", "{}@c", "{} [!]", "&=laughs {}", "<{}> [?]", "(.) °{}°", "&+b {}", "\n\t{}"]
    participants = draw(st.permutations([f"{code} {role}" for role, code in SPEAKER_CODES.items()]))
    tiers = [
        f"*{SPEAKER_CODES[role]}:\t{add_markup(draw, words, markup)} .\n%com:\tnote"
        for role, words in turns
    ]
    return "\n".join(["@Begin", f"@Participants:\t{', '.join(participants)}", *tiers, "@End"])


def format_conllu(draw, turns):
    return draw(st.sampled_from(["\n", "\n\n"])).join(
        f"# speaker_role = {role}\n"
        + "\n".join(f"{index}\t{word}" + "\t_" * 8 for index, word in enumerate(words, 1))
        for role, words in turns
    )


def format_table(draw, turns):
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=draw(st.sampled_from(",;\t|")), lineterminator="\n")
    writer.writerow(draw(st.sampled_from([("speaker_role", "gloss"), ("Who", "Utterance")])))
    for role, words in turns:
        label = draw(st.sampled_from([role, SPEAKER_CODES[role]]))
        writer.writerow([label, add_markup(draw, words, ["{}", "{},", '"{}"', "(laughs) {}"])])
    return draw(st.sampled_from(["", "My study\n\n"])) + buffer.getvalue()


def format_text(draw, turns):
    label = draw(st.sampled_from(["{}: ", "{}:\t", "00:01:02 {}: ", "{} (softly): "]))
    markup = ["{}", "{}!", "“{}”", "{} [points]", "<noise> {}", "{} *sighs*"]
    return "\n".join(label.format(role) + add_markup(draw, words, markup) for role, words in turns)


def format_phones(turns, phone_separator, syllable_separator, word_separator, terminator=""):
    return "\n".join(
        word_separator.join(
            PRONUNCIATIONS[spelling]
            .replace("|", "=")
            .replace(".", phone_separator)
            .replace("=", syllable_separator)
            for spelling in words
        )
        + terminator
        for role, words in turns
        if role in ("Mother", "Father")
    )


def format_syllabified(draw, turns):
    layouts = [(".", "|", " "), (".", "/", " "), (" ", " . ", " WORD_BOUNDARY ")]
    return format_phones(turns, *draw(st.sampled_from(layouts)))


def format_wordseg(draw, turns):
    tagged = format_phones(turns, " ", " ;esyll ", " ;esyll ;eword ", " ;esyll ;eword")
    return draw(st.sampled_from([str.lower, str.upper]))(tagged)


WRITERS = {
    "chat": format_chat,
    "conllu": format_conllu,
    "csv": format_table,
    "wordseg": format_wordseg,
    "syllabified": format_syllabified,
    "text": format_text,
}


@pytest.mark.parametrize("format", READERS)
@given(
    data=st.data(),
    turns=TURN_LISTS,
    is_format_set=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_valid_file_round_trips(read, format, data, turns, is_format_set, newline):
    content = WRITERS[format](data.draw, turns).replace("\n", newline)
    speech = read(content, format=format if is_format_set else None)
    expected = [words for role, words in turns if role in ("Mother", "Father")]
    assert format_utterances(speech)[1:] == [
        " ".join(map(PRONUNCIATIONS.get, words)) for words in expected[1:]
    ]
    assert format_utterances(speech)[0].startswith("L.UH1.K B.EY1|B.IY0")
    if format not in ("wordseg", "syllabified"):
        child_speech = speech.child_speech or ()
        assert [
            child_speech.format_utterance(index).split() for index in range(len(child_speech))
        ] == [words for role, words in turns if role == "Target_Child"]
        assert speech.diagnostics["read"] == len(turns)


FRAGMENTS = [
    *"\n\t .|/,;\"'<>[]()@*%#&+-_:=01aˈ\x15\x0c\u2028é",
    *("\n*MOT:\t", "\n@ID:\t", "\n@Participants:\t", "CHI Target_Child", "[x 2]", "xxx", "hi"),
    *(" ;eword", " ;esyll", "B.IY1", "gloss,target_child_age\n", "\n# ", "[: a b]", "@s", "@l"),
]


@pytest.mark.parametrize("format", READERS)
@given(data=st.data(), turns=TURN_LISTS, is_format_set=st.booleans())
def test_corrupt_file_loads_consistently_or_raises_input_error(
    read, format, data, turns, is_format_set
):
    content = WRITERS[format](data.draw, turns)
    for fragment in data.draw(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=3)):
        index = data.draw(st.integers(0, len(content)))
        content = content[:index] + fragment + content[index:]
    with suppress(InputError):
        speech = read(content, format=format if is_format_set else None)
        assert (speech.offsets[1:] > speech.offsets[:-1]).all()
        assert speech.ends.sum() == len(speech.words)
        assert speech.diagnostics["read"] == len(speech) + sum(
            speech.diagnostics["dropped"].values()
        )


@pytest.mark.parametrize("format", [None, *READERS])
@given(content=st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join) | st.binary())
def test_arbitrary_content_loads_or_raises_input_error(read, format, content):
    with suppress(InputError):
        assert len(read(content, format=format)) > 0
