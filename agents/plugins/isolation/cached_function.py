"""A memoized function that can be copied with its results."""

from collections.abc import Callable
from functools import lru_cache, update_wrapper
from types import (
    MethodType,
)
from typing import Any

from firstwords.agents.plugins.isolation.tables import are_immutable


class CachedFunction:
    """A replacement for `functools.lru_cache` whose mutable results are copied with it."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], parameters: dict[str, Any]) -> None:
        update_wrapper(self, function, updated=())
        self.mutable_results: dict[Any, Any] = {}
        self._cached_call = lru_cache(**parameters)(self._compute_result)
        self.cache_info, self.cache_parameters = self._cached_call.cache_info, parameters.copy

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._cached_call(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def cache_clear(self) -> None:
        self._cached_call.cache_clear()
        self.mutable_results.clear()

    def _compute_result(self, /, *arguments: Any, **keywords: Any) -> Any:
        key, results = (arguments, tuple(keywords.items())), self.mutable_results
        result = results.pop(key) if key in results else self.__wrapped__(*arguments, **keywords)
        if not are_immutable((result,)):
            results[key] = result
            max_size = self.cache_parameters()["maxsize"]
            if max_size is not None and len(results) > max_size:
                del results[next(iter(results))]
        return result
