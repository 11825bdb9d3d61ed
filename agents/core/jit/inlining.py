"""A Numba pipeline for functions that are only inlined, which generates no machine code."""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class InlineCompiler(Compiler):  # type: ignore[misc]
    """Compiles a function to optimized LLVM IR, which its callers link into their own code."""

    def __init__(self, typing_context: Any, target_context: Any, _: None, *arguments: Any) -> None:
        library = _InlineLibrary(target_context.codegen(), "inline")
        super().__init__(typing_context, target_context, library, *arguments)


class _InlineLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Skip the function passes, because the module passes that follow include them."""
        module.data_layout = self._codegen._data_layout

    def _finalize_specific(self) -> None:
        """Copy the IR for callers, and then emit only its global variables and private helpers."""
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "available_externally"
        super()._finalize_specific()
