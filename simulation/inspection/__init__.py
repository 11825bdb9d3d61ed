"""Inspection of single learners and single corpora."""
