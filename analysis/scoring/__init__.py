"""Incremental scoring of a learner's cuts. No module in this package imports pandas."""
