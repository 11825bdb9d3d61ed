"""Runs: their output directories, manifests and tables."""
