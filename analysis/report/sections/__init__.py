"""The sections of a report, with one module per topic."""
