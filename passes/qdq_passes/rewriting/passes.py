"""What a pass is."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any, ClassVar, Self

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec
from xdsl.utils.exceptions import DiagnosticException

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core import late
from qdq_dialect.core.errors import Error
from qdq_dialect.ir import collector_paused
from qdq_dialect.registry import stock_context
from qdq_dialect.verifier import as_native, verify
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.patterns import is_users


@dataclass(frozen=True)
class Pass(ModulePass):
    """A frozen dataclass whose fields are its options: `strip_bits` is `{strip-bits=16}` in a pipeline."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "run" in vars(cls):
            cls.run = _taking_either_form(cls.run)  # type: ignore[method-assign]

    @abstractmethod
    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        """Change a module in place. The method sees the native form, whichever its caller gives."""

    def apply(self, ctx: Context, op: builtin.ModuleOp | ModuleOp) -> None:
        """Verify and change a module in place. One of xDSL's classes keeps them."""
        with collector_paused(), late.interop.in_native_form(op, ctx) as module:
            verify(module)
            self.run(module)
            late.interop.make_native(module)

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        """As xDSL's, but a switch may stand without a value, as it does in `qdq-opt`."""
        switches = {field.name for field in fields(cls) if isinstance(field.default, bool)}
        given = spec.normalize_parameter_names().parameters
        values = {name: value or ((True,) if name in switches else ()) for name, value in given.items()}
        return super().from_spec(ArgSpec(spec.name, values))


def _taking_either_form(run: Callable[..., None]) -> Callable[..., None]:
    @wraps(run)
    def run_native(step: Pass, module: ModuleOp, *arguments: Any, **keywords: Any) -> None:
        with as_native(module) as native:
            return run(step, native, *arguments, **keywords)

    return run_native


def run_any_pass(step: ModulePass, module: ModuleOp, journal: Journal | None = None) -> None:
    """Run a pass on a native module, which stays one. A pass that is not a `Pass` gets the stock form."""
    if isinstance(step, Pass):
        step.run(module, journal)
        if is_users(step):  # it may have made ops of xDSL's
            late.interop.make_native(module)
        return
    context = stock_context()
    try:
        with late.interop.in_stock_form(module, context) as stock:
            step.apply(context, stock)
    except DiagnosticException as error:
        raise error if isinstance(error, Error) else Error(f"{step.name}: {error}") from None
