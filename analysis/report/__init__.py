"""The report of a run: findings, figures, tables and methods in one HTML file."""
