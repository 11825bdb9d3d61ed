"""Means, confidence intervals and comparisons, with the learner as the sampling unit."""
