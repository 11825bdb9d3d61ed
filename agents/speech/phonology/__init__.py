"""Conversion of spellings to phones, syllables and stress."""
