"""A Numba pipeline whose loops run Python's signal handlers, so that Ctrl-C stops them."""

from typing import Any

from numba.core import cgutils
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.ir_utils import compute_cfg_from_blocks
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

_ITERATIONS_PER_POLL = 2**14
_COUNTER_NAME = "firstwords_iteration_count"


class _PollingLower(Lower):  # type: ignore[misc]
    """Emits a poll for signals at the start of each loop iteration."""

    def init(self) -> None:
        super().init()
        loops = compute_cfg_from_blocks(self.blocks).loops()
        self._loop_header_ids = {id(self.blocks[label]) for label in loops}

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if id(block) in self._loop_header_ids:
            self._emit_poll()

    def _emit_poll(self) -> None:
        builder, int32 = self.builder, cgutils.int32_t
        counter = self.module.globals.get(_COUNTER_NAME)
        if counter is None:
            counter = cgutils.add_global_variable(self.module, int32, _COUNTER_NAME)
            counter.linkage, counter.initializer = "internal", int32(0)
        count = builder.add(builder.load(counter), int32(1))
        builder.store(count, counter)
        is_due = cgutils.is_null(builder, builder.urem(count, int32(_ITERATIONS_PER_POLL)))
        with cgutils.if_unlikely(builder, is_due):
            # Releasing the GIL lets other threads run, such as a worker's check of its parent.
            python_api = self.context.get_python_api(builder)
            python_api.restore_thread(python_api.save_thread())
            check_signals = cgutils.get_or_insert_function(
                self.module, cgutils.ir.FunctionType(int32, []), "PyErr_CheckSignals"
            )
            has_raised = cgutils.is_not_null(builder, builder.call(check_signals, []))
            with cgutils.if_unlikely(builder, has_raised):
                self.call_conv.return_exc(builder)


@register_pass(mutates_CFG=True, analysis_only=False)
class _PollingLowering(NativeLowering):  # type: ignore[misc]
    _name = "firstwords_polling_lowering"
    lowering_class = _PollingLower


class InterruptibleCompiler(CompilerBase):  # type: ignore[misc]
    """The `pipeline_class` of a function that may never return. It must run with the GIL held."""

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_PollingLowering if compiler_pass is NativeLowering else compiler_pass, description)
            for compiler_pass, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
