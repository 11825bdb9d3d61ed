"""Shared infrastructure: errors, limits, files, hashing, JIT compilation, the trie and RNGs."""
