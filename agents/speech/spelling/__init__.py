"""Orthography: tokenization of text, and spelling of phone sequences for display."""
