"""Statistics and search routines that several strategies share."""
