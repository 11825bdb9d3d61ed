"""Task partitioning, and execution in this process, a process pool or a Dask cluster."""
