"""Size limits far above real use, which reject input before it can exhaust memory or time."""

MAX_UTTERANCE_UNITS = 100_000  # allows the continuous streams of laboratory studies
MAX_LINE_CHARACTERS = 5_000_000
MAX_SPELLING_LENGTH = 100  # letters in a word that is to be pronounced
MAX_CORPUS_BYTES = 1024**3  # all the files of a corpus, with its zip archives extracted
