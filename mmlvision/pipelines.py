"""Numba's compiler, less the work that our kernels do not need: a third of a first call's time."""

import contextlib
import gc
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from mmlvision.boxing import safe_boxing


class KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        """A light pass over each function that has a body. The kernel as a whole gets the full one."""
        with contextlib.suppress(AttributeError, TypeError):  # Numba's private parts may change
            ll_module.data_layout = self._codegen._data_layout
            for function in ll_module.functions:
                if not function.is_declaration:
                    passes, builder = self._codegen._function_pass_manager(opt=1)
                    passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Hides the parts from other kernels. LLVM may then drop the arguments that each leaves unused."""
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and not function.name.startswith("NRT"):
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class PartLibrary(KernelLibrary):
    """A part runs only as the copy that is linked into a kernel, so it needs no machine code of its own."""

    codegen: Any = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class KernelPipeline(Compiler):
    library: type[JITCodeLibrary] = KernelLibrary

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects that stay alive, and each sweep would visit them all
        try:
            with safe_boxing():
                return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()


class UnaliasedPipeline(KernelPipeline):
    def compile_extra(self, func: Any) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(func)


class PartPipeline(KernelPipeline):
    library = PartLibrary
