from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.text_input import transcribe_sentences

TABLE = """gloss,speaker_role,target_child_name,target_child_age,transcript_id
more juice,Target_Child,Al,30,1
here,Mother,Al,30,1
gakgak,Target_Child,Al,20,2
xxx ball,Target_Child,Al,20,2
look,Mother,Al,20,2
mine,Sister,Al,20,2
again,Mother,Al,20,3
no,Target_Child,Zoe,25,4
yes,Father,Zoe,25,4
"""


def list_child_utterances(speech):
    child_speech = speech.child_speech
    return [
        (
            child_speech.format_utterance(index),
            child_speech.children[child_speech.child[index]],
            child_speech.age[index],
            child_speech.transcript[index],
        )
        for index in range(len(child_speech))
    ]


def test_child_speech_is_separate_ordered_by_age_and_cached(save, spelt):
    settings = SpeechSettings(corpus=save(TABLE, "a.csv"))
    fresh, cached = load_speech(settings), load_speech(settings)
    assert fresh.checksum == cached.checksum
    for speech in (fresh, cached):
        assert spelt(speech) == ["look", "again", "yes", "here"]
        assert speech.transcript.tolist() == [0, 1, 2, 3]
        assert list_child_utterances(speech) == [
            ("gakgak", "Al", 20, 0),
            ("no", "Zoe", 25, 2),
            ("more juice", "Al", 30, 3),
        ]
    assert fresh.select_utterances([3, 0]).transcript.tolist() == [3, 0]


def test_filters_apply_to_child_speech(read):
    assert list_child_utterances(read(TABLE, "a.csv", children="Al", min_age=21)) == [
        ("more juice", "Al", 30, 3)
    ]


def test_child_speech_is_none_if_used_as_input_or_absent(read):
    assert read(TABLE, "a.csv", roles="all").child_speech is None
    assert read("look here").child_speech is None


def test_checksum_depends_on_child_speech(read):
    edited_table = TABLE.replace("more juice", "more milk")
    assert read(TABLE, "a.csv").checksum != read(edited_table, "a.csv").checksum


def test_chat_markup_is_removed_from_child_speech(read):
    speech = read("*CHI:\t(a)nother ice+cream &=cries .\n*MOT:\tno .", "a.cha")
    assert speech.child_speech.format_utterance(0) == "another ice cream"


def test_transcribed_sentences_support_selection(read):
    transcribed = transcribe_sentences(read("hi"), ["go", "look", "see"], SpeechSettings())
    assert transcribed.select_utterances([2, 1]).transcript.tolist() == [0, 0]


def test_unknown_ages_sort_last_by_child(read, spelt):
    rows = "gloss,target_child_name,target_child_age\none,Bo,\ntwo,Al,\nthree,Bo,30\nfour,Al,31"
    assert spelt(read(rows, "a.csv")) == ["three", "four", "two", "one"]
