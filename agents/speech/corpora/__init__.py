"""Corpus loading, filtering, caching, statistics and text output."""
