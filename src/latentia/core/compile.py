"""The decorators that all compiled code uses, and their disk cache."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from latentia.core.pipeline import Helper, HelperCompiler, KernelCompiler
from latentia.core.signals import held_interrupt

Function = TypeVar("Function", bound=Callable[..., Any])

# No reference counting, so kernels cannot allocate; no division checks; no fastmath, which would
# reorder sums and assume away infinities.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@functools.cache
def _digest() -> str:
    """Hash every source file, since a kernel can take a constant or the layout of a tuple from any of them."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _Index(caching.IndexDataCacheFile):
    """The list of a function's cached versions."""

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except (ImportError, AttributeError):  # another release wrote it, and it names a type that has moved
            return {}


class _Cache(caching.FunctionCache):
    """Numba's cache, made to notice a change in another file, and bounds checking.

    This overrides private methods, which is why `pyproject.toml` caps Numba's version.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Index(self._cache_path, self._impl.filename_base, source_stamp=_digest())

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), numba.config.BOUNDSCHECK)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Skip Numba's import of all that it could compile, which takes a third of a second."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the run
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled: Any = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def _helper(function: Function, **options: Any) -> Function:
    options = _OPTIONS | options | {"nopython": True, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, Helper(function, targetoptions=options, pipeline_class=HelperCompiler))


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it, where constant arguments fold away. Python cannot call it."""
    return _helper(function)


def fused(function: Function) -> Function:
    """Like `inline`, and let a product be added unrounded where the processor can, which changes the last bit."""
    return _helper(function, fastmath={"contract"})


@contextlib.contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever a function has to be compiled because the cache lacks it.

    Ctrl-C waits for the next function to be done: LLVM's finalisers would swallow it, or break on it.
    """
    held: list[tuple[Any, list[int]]] = []

    class Listener(event.Listener):
        def on_start(self, event: Any) -> None:
            notify()
            hold = held_interrupt()
            held.append((hold, hold.__enter__()))

        def on_end(self, event: Any) -> None:
            pressed = held[0][1]
            held.pop()[0].__exit__(None, None, None)
            if pressed:
                raise KeyboardInterrupt

    with event.install_listener("numba:compile", Listener()):
        yield
