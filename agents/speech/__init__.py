"""Corpus loading, pronunciation, spelling, and the array representation of speech."""
