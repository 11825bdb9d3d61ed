"""Stimuli and test items of laboratory experiments."""
