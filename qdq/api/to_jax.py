"""`qdq.to_jax`: a program as a function that JAX can call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qdq.backends.selection import spell_for_back_ends
from qdq.frontends.loading import ProgramLike, load_program
from qdq.io.entries import keep_only
from qdq.native.support import can_run_kernels
from qdq_dialect.core.errors import Error
from qdq_passes.targets.names import PORTABLE, XLA_CPU
from qdq_passes.transforms.kernel_layers import has_kernel_layers, open_kernel_layers

if TYPE_CHECKING:
    from jax.export import Exported


def to_jax(program: ProgramLike, *, entry: str | None = None) -> Exported:
    """A `jax.export.Exported`, whose `call` works under `jit`.

    A program that was lowered for `xla-native` gets kernels for this processor, with its weights packed for them.
    One that is still quantized is lowered to plain ops first.

    If the program came from JAX, the result has the original's trees, less the arguments that were bound as weights.
    Otherwise it takes the arguments of `@main`, and gives one array or a tuple.
    Of several public functions, `entry` names the one to call.
    """
    try:
        import jax
    except ImportError:
        raise Error("qdq.to_jax needs JAX: pip install 'qdq-dialect[xla]'") from None
    from qdq.frontends.jax.export import export
    from qdq.frontends.jax.signature import JaxSignature, platforms_of

    loaded = load_program(program)
    keep_only(loaded.module, entry)
    spell_for_back_ends(loaded.module, XLA_CPU if jax.default_backend() == "cpu" else PORTABLE)
    platforms = platforms_of(loaded.jax.original) if isinstance(loaded.jax, JaxSignature) else (jax.default_backend(),)
    if has_kernel_layers(loaded.module) and can_run_kernels(platforms):
        from qdq.native.exported import export_with_kernels

        return export_with_kernels(loaded)
    open_kernel_layers(loaded.module)
    return export(loaded)
