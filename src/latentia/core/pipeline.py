"""Numba's compiler, made to do each piece of work once.

Left alone, it optimises every helper and makes machine code of it, and then does both again in each kernel that
the helper is inlined into. Here a helper is only tidied, and a kernel is optimised once, with its helpers in it.
That takes a third off a first run. It also lets a loop unroll whose length is a constant in the kernel, since
the loop has not been unrolled for an unknown length before.

This overrides private methods, which is why `pyproject.toml` caps Numba's version.
"""

import gc
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import codegen, compiler, registry

_WRAPPER = "_ZN7cpython"  # how the name begins of the function that unpacks Python's arguments


class _NoEngine:
    """Stands for the machine code that a helper does not have."""

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _HelperLibrary(codegen.JITCodeLibrary):
    codegen = _NoEngine()

    def _optimize_functions(self, module: Any) -> None:
        """Put variables into registers and drop what is unused, so that there is less to copy into each caller."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _KernelLibrary(codegen.JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_WRAPPER):  # it is long, and runs once a call
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Leave out Numba's first pass, which serves to remove reference counting. Kernels have none."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class HelperCompiler(compiler.Compiler):
    """Compiles a function that only kernels call."""

    def define_pipelines(self) -> Any:
        """Return Numba's passes, with a library that makes no machine code."""
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class KernelCompiler(compiler.Compiler):
    """Compiles a function that Python calls."""

    def define_pipelines(self) -> Any:
        """Return Numba's passes, with a library that optimises once."""
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()

    def compile_extra(self, function: Any) -> Any:
        """Compile with the garbage collector paused, as it would look through millions of living objects."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()


class Helper(registry.CPUDispatcher):
    """A helper is compiled once for all constants of a type, and not for each. They fold away when it is inlined."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile for these arguments, without their literal values."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)
