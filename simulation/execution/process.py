"""The usable core count, and interpreter settings for processes that firstwords owns."""

import atexit
import gc
import multiprocessing
import sys
from importlib import import_module

lazy from loky import cpu_count


def raise_gc_threshold() -> None:
    """Make cyclic garbage collection rare, and skip it at exit.

    Numba, pandas and Mesa create many long-lived objects. At the default threshold, repeatedly
    scanning them takes a fifth of a short command's time.
    """
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def import_mesa_core() -> None:
    """Import Mesa, and defer each of its own imports until Mesa uses the name.

    Its spaces, which no command uses, load SciPy and NetworkX: a fifth of a short run's time. The
    import mode is process-wide, so no other thread may be running.
    """
    previous_mode, previous_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, *_: str(importer).partition(".")[0] == "mesa")
    sys.set_lazy_imports("all")
    try:
        import_module("mesa.model")
    finally:
        sys.set_lazy_imports(previous_mode)
        sys.set_lazy_imports_filter(previous_filter)


def count_usable_cores(jobs: int | None) -> int:
    """Return `jobs` (default: all cores), or 1 in a daemon process, which cannot have children.

    The workers of a user's multiprocessing pool are daemon processes.
    """
    return 1 if multiprocessing.current_process().daemon else jobs or cpu_count()
