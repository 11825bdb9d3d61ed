"""Reading and exporting the tables of a run. This package imports no plotting library."""
