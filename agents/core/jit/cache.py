"""A disk cache of machine code that replaces Numba's.

Numba's cache misses a change to a function called from another file, ignores whether bounds are
checked, and fails on a corrupt file. It also shares one index among a function's signatures, which
concurrent writers can corrupt. Here each signature has an independent file, so no lock is needed.
"""

import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from firstwords.agents.core.files import get_cache_directory, write_atomically
from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.core.jit.source_hash import compute_source_hash


class JitCache(NullCache):  # type: ignore[misc]
    """The cached machine code of one function. An I/O error only causes a recompilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__qualname__
        # Hash at import time, while the files still hold the code that is being imported.
        self._source_hash = compute_source_hash(self._module)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            serialized = zlib.decompress(self._get_path(signature, context).read_bytes())
        except OSError, zlib.error:
            return None
        # Cached code needs only the runtime. The whole compiler is slow to load.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(serialized))

    def save_overload(self, signature: Any, result: Any) -> None:
        # The hash covers only firstwords' sources, and a dynamic global is a memory address.
        if not self._module.startswith("firstwords.") or result.library.has_dynamic_globals:
            return
        path = self._get_path(signature, result.target_context)
        with suppress(OSError), write_atomically(path) as file:
            file.write(zlib.compress(dumps(result._reduce())))

    def _get_path(self, signature: Any, context: Any) -> Path:
        key = (
            self._module,
            self._source_hash,
            signature,
            context.codegen().magic_tuple(),
            numba.config.BOUNDSCHECK,
            numba.__version__,
            sys.version,
        )
        file_name = f"{self._name}-{compute_hash(repr(key))[:24]}.bin"
        return Path(numba.config.CACHE_DIR or get_cache_directory(), "numba", file_name)
