"""A user's model as bytes for the workers, and as a digest for the version."""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from io import BytesIO
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle

from combocast.core.errors import UserError

_NEVER_SENT = {*sys.stdlib_module_names, "combocast"}
_CACHED_FUNCTION = type(cache(len))


def pack(name: str, model: Any) -> tuple[bytes, str]:
    """With its digest. Code that is not installed goes with it, since a cluster lacks that."""
    with ExitStack() as undo:
        for module in filter(_is_loose, _modules()):
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(model), _digest(model)[:12]
        except Exception as error:
            raise UserError(
                f"The model {name} cannot be sent to workers: {error}. Open files, connections "
                "and locks inside it, when it runs."
            ) from None


def _modules() -> list[ModuleType]:
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and name == module.__name__
    ]


def _is_loose(module: ModuleType) -> bool:
    file = vars(module).get("__file__")
    if not file or module.__name__.partition(".")[0] in _NEVER_SENT:
        return False
    return not {"site-packages", "dist-packages"} & set(Path(file).parts)


def _digest(value: Any, enclosing_sets: tuple[int, ...] = ()) -> str:
    written = BytesIO()
    _SteadyPickler(written, enclosing_sets).dump(value)
    return hashlib.sha256(written.getbuffer()).hexdigest()


class _SteadyPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Reaches all that a pickle does, less what differs between two runs of one program.

    That is paths, line numbers, the ids of classes and the order of sets. It is never loaded.
    """

    def __init__(self, file: BytesIO, enclosing_sets: tuple[int, ...]) -> None:
        super().__init__(file, protocol=4)
        self._enclosing_sets = enclosing_sets

    def persistent_id(self, value: Any) -> Any:
        """The only hook that is asked about text and sets."""
        if type(value) is str:  # or it would matter whether equal strings are one object
            return ascii(value)
        if not isinstance(value, set | frozenset):
            return None
        if id(value) in self._enclosing_sets:
            return self._enclosing_sets.index(id(value))
        return sorted(_digest(item, (*self._enclosing_sets, id(value))) for item in value)

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        essence = _essence(value, reduced)
        return reduced if essence is None else (object, (), essence)  # as state, it may hold itself


def _essence(value: Any, reduced: Any) -> tuple[Any, ...] | None:
    """Of a piece of code. `reduced` is NotImplemented for what is installed, and so only named."""
    match value:
        case FunctionType() if reduced is not NotImplemented:
            names = sorted(value.__globals__.keys() & _globals_read(value.__code__))
            captured = {name: value.__globals__[name] for name in names}, value.__closure__
            return value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), captured
        case CodeType():
            names_used = value.co_names, value.co_varnames
            return value.co_code, value.co_exceptiontable, value.co_consts, names_used
        case type() if reduced is not NotImplemented and len(reduced) > 2:
            _, arguments, (attributes, _), *_ = reduced
            without_id = [argument for argument in arguments if not isinstance(argument, str)]
            return value.__name__, without_id, _defined(attributes)
        case ModuleType() if _is_loose(value):
            return (_defined(vars(value)),)
        case TypeVar():
            return (value.__name__,)
    return (value.__wrapped__,) if type(value) is _CACHED_FUNCTION else None


def _globals_read(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals_read(instruction.argval)


def _defined(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Dunder names hold bookkeeping, but for methods and a record's fields."""
    return {
        name: value
        for name, value in attributes.items()
        if not name.startswith("__") or callable(value) or name.endswith("_fields__")
    }
