"""Data on children's errors, vocabulary and word use, and comparisons of learners with it."""
