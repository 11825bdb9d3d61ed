"""Reader for orthographic plain text: one utterance per line, with optional speaker labels.

The table reader shares the removal of stage directions and other annotations.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from firstwords.agents.speech.readers.chat_markup import TOKEN_CACHE_SIZE, parse_main_tier
from firstwords.agents.speech.readers.detection.speaker_labels import parse_speaker_labels
from firstwords.agents.speech.readers.detection.text_layout import extract_speech_lines
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.readers.transcript import Reader, Transcript, Utterance
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.spelling.orthography import tokenize_text

# Fast pre-check for a markup character, ??? or a lone A.
_MARKUP_HINT = re.compile(r"[(\[<{*（【@&_/:?A-](?:(?<![?A])|(?<=A)\b|\?\?)")
_ACTION_STEM = (
    r"(?:laugh|giggl|chuckl|sigh|cough|sneez|gasp|yawn|cr[iy]|whisper|sing|hum+|clap+|kiss|point"
    r"|nod+|smil|paus|nois|sniff|whistl|groan|grunt|squeal|scream|silenc)"
)
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\((?:https?:|www\.)[^()]*\)")
_ANNOTATION = re.compile(
    rf"""
      (?<![\w'’)]) \( (?: [^()] | \([^()]*\) )* \) (?![\w'’])  # but not (be)cause or d(o)
    | (?<=\w) \( [^()]{{5,}} \) (?!\w) | (?<!\w) \( [^()]{{5,}} \)  # too long to be a word's part
    | < [^<>]* > (?!\s*\[[/x:?!<>])  # but not CHAT's <the ball> [/]
    | \[ (?![/:]|x\ ?\d|-\ ) [^\[\]]* \] | \{{ [^{{}}]* \}} | （[^（）]*） | 【[^【】]*】
    | (?<!\S) (?: \?{{3,}} | _{{3,}} | \*{{3,}} ) (?![\w*])
    | (?<![\w*]) \* [^\s*][^*]* \* (?![\w*])
    | (?<!\S) (?P<mark> \*\* | [/_-] ) (?i: {_ACTION_STEM} (?:e?s|ing|ter) ) (?P=mark) (?!\w)
    | (?<![\w-]) (?P<start> [^\W\d]{{1,3}} ) - (?= \ + (?i:(?P=start)) \w )  # a fragment: th- the
    | (?<!\S) \d+ : \d\d : \d\d (?:[.,]\d+)? $  # a time after the words
    """,
    re.X,
)
_UNINTELLIGIBLE_ANNOTATION = re.compile(
    r"""\W* (?: (?: inaudible | unintelligible | unclear | indistinct | incomprehensible | crosstalk
                 | redacted ) \b.* | (?:[\w'’]+[ _])? name | unk | x{2,} | \?\?+ | _+ | \w+\? ) \W*
      | \*+ | \( (?:\ +|\?) \)""",
    re.I | re.X,
)
_EVENT_WORD = re.compile(
    rf"(?i)\b(?:{_ACTION_STEM}(?:e|ter)?|sound|\w{{4,}}(?<!our)s|\w{{3,}}ing)\b"
)
# A capital A inside a sentence, or before a verb, is the letter and not the article.
_LETTER_A = re.compile(r"(?<=[a-z] )A(?![\w'’@-]| [A-Z]\w)|\bA(?= is for |,? B\b)")
_VOWEL_LENGTHENING = re.compile(r"(?<=[aeiouy]):+(?=[a-z])")  # do:g
_CHAT_MARKUP = re.compile(r"\w@[a-z]{1,3}\b(?!\.\w)|&[=+~*-]\w|\[[/:x-]|\w\(\w|\w\)\w")


def strip_utterance_markup(document: Document, lines: Iterable[Utterance]) -> Iterator[Utterance]:
    """Yield each of `lines` reduced to its spoken words. Errors cite `document`."""
    for line_number, line, metadata, declared_language, sequence_number in lines:
        try:
            spoken_text, language = parse_text_line(line, declared_language)
        except OverflowError as error:
            raise document.create_length_error(line_number, error) from None
        yield Utterance(line_number, spoken_text, metadata, language, sequence_number)


def parse_text_line(line: str, language: str = "") -> tuple[str, str]:
    """Return the spoken words of `line` and their language, which defaults to `language`.

    >>> parse_text_line("Look (points) at the <noise> doggie!")
    ('look at the doggie', '')
    """
    if _MARKUP_HINT.search(line):
        line = _LETTER_A.sub(
            "a@l", _ANNOTATION.sub(_replace_annotation, _MARKDOWN_LINK.sub(r"\1", line))
        )
        line = _VOWEL_LENGTHENING.sub("", line)
        if _CHAT_MARKUP.search(line):
            return parse_main_tier(line, language)
    return " ".join(filter(None, map(_clean_token, line.split()))), language


def _replace_annotation(annotation: re.Match[str]) -> str:
    """Return "xxx" for unintelligible speech, the text of starred emphasis, or else a space."""
    if _UNINTELLIGIBLE_ANNOTATION.fullmatch(annotation[0]):
        return " xxx "
    if annotation[0][0] != "*" or _EVENT_WORD.search(annotation[0]):
        return " "
    (start, end), line = annotation.span(), annotation.string
    before, after = line[max(start - 3, 0) : start].rstrip(), line[end : end + 3].lstrip()
    is_between_sentences = before[-1:] in ".?!" and not after[:1].islower()
    return " " if is_between_sentences else annotation[0]


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def _clean_token(token: str) -> str:
    return " ".join(tokenize_text(token))


def read_transcript(document: Document, settings: SpeechSettings) -> Transcript:
    """Parse `document` as plain text. Reject tab-separated columns unless `format` is set."""
    warnings: list[str] = []
    lines = parse_speaker_labels(extract_speech_lines(document, warnings))
    if not settings.format and _has_columns(document):
        lines = _reject_extra_columns(document, lines)
    return Transcript(document.name, strip_utterance_markup(document, lines), warnings=warnings)


def _has_columns(document: Document) -> bool:
    """Return whether at least 80% of the first lines have the same nonzero number of tabs."""
    tab_counts = [
        line.count("\t") for line in document.text_prefix.split("\n")[:20] if line.strip()
    ]
    if len(tab_counts) < 2:
        return False
    modal_count = max(tab_counts, key=tab_counts.count)
    return modal_count > 0 and tab_counts.count(modal_count) >= 0.8 * len(tab_counts)


def _reject_extra_columns(document: Document, lines: Iterator[Utterance]) -> Iterator[Utterance]:
    """Yield `lines`, rejecting any with a tab: only ID and label columns are recognized."""
    for line in lines:
        if "\t" in line.text:
            raise document.create_error(
                line.line_number,
                "the file has tab-separated columns. Set text_column to the header of the "
                "utterance column, adding a header if necessary; or set format = 'text' to read "
                "all columns.",
            )
        yield line


READER = Reader(read_transcript, (".txt",), lambda text_prefix: True)
