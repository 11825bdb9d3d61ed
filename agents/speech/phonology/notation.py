"""The notation for one word in the syllabified format: `CH.EH1|K.ER0.Z`."""

from functools import lru_cache

from firstwords.agents.speech.phonology.phones import Phones, Syllables

PHONE_SEPARATOR, SYLLABLE_SEPARATOR = ".", "|"
# Ends the first line of a text whose format could not otherwise be detected.
FORMAT_SIGNATURE = PHONE_SEPARATOR + SYLLABLE_SEPARATOR

# Some corpora use a separator as a phone. It is escaped as its full-width form, so that a line
# can still be split on the ASCII separators.
_ESCAPE_TABLE = str.maketrans(".|/", "．｜／")
_UNESCAPE_TABLE = str.maketrans("．｜／", ".|/")


def escape_phone(phone: str) -> str:
    """Replace each separator character in `phone` with its full-width form."""
    return phone.translate(_ESCAPE_TABLE)


def unescape_phone(text: str) -> str:
    """Restore the separator characters that `escape_phone` replaced in `text`."""
    return text if text.isascii() else text.translate(_UNESCAPE_TABLE)


@lru_cache(maxsize=1 << 15)
def format_phones(phones: Phones) -> str:
    """Return the notation for the syllable `phones`: `K.ER0.Z`."""
    return PHONE_SEPARATOR.join(map(escape_phone, phones))


def format_word(syllables: Syllables) -> str:
    """Return the notation for the word `syllables`: `CH.EH1|K.ER0.Z`."""
    return SYLLABLE_SEPARATOR.join(map(format_phones, syllables))


@lru_cache(maxsize=1 << 15)
def parse_phones(text: str) -> Phones:
    """Return the phones of the syllable `text`, omitting empty phones."""
    return tuple(unescape_phone(phone) for phone in text.split(PHONE_SEPARATOR) if phone)


def parse_word(text: str) -> Syllables:
    """Return the syllables of the word `text`, omitting empty syllables."""
    return tuple(filter(None, map(parse_phones, text.split(SYLLABLE_SEPARATOR))))
