"""Evaluation of strategies: the battery of experiments, and the scorecard."""
