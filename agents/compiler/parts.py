# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""Numba types for what `layout` writes. At run time each is a pointer into the block of words."""

import inspect
import itertools
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate, signature
from numba.extending import infer_getattr, lower_builtin, lower_getattr_generic, models
from numba.extending import register_model as model_of

from .diagnosis import Refusal
from .functions import Unit
from .layout import Frozen, Shape
from .words import Field

SCALARS = {"bool": types.boolean, "int": types.int64, "float": types.float64}
_numbers = itertools.count()


class Part(types.Type):
    """A compilable object."""

    def __init__(self, shape: Shape, unit: Unit) -> None:
        self.shape, self.cls, self.unit = shape, shape.detail, unit
        self.fields = {name: (offset, field) for name, offset, field in shape.fields}
        self.members: dict[str, Any] = {}
        super().__init__(f"{self.cls.__name__}_{next(_numbers):016x}")

    @classmethod
    def of(cls, shape: Shape, unit: Unit) -> "Part":
        if shape not in unit.parts:
            unit.parts[shape] = cls(shape, unit)
        return unit.parts[shape]

    def member(self, name: str) -> Any:
        """A field's shape, or else what the class defines."""
        if name not in self.members:
            self.members[name] = self._find(name)
        return self.members[name]

    def field(self, block: Any, offset: int, name: str, kind: Any) -> Any:
        """The `Field` of that name, if it is read from the block. This part lies at `offset`."""
        match self.member(name):
            case Shape() as shape:
                return Field(block, offset + self.fields[name][0], shape, kind)
            case Method() as method if not isinstance(method, Property):
                return Field(block, offset, Shape("method"), kind)
        return None

    def _find(self, name: str) -> Any:
        if name in self.fields:
            shape = self.fields[name][1]
            if shape.kind != "constant":
                return shape
            value = shape.detail
            return Frozen(self.unit.freeze(value.value if isinstance(value, Frozen) else value))
        if not hasattr(self.cls, name) or inspect.ismemberdescriptor(getattr(self.cls, name)):
            raise TypingError(f"{self.cls.__name__} has no attribute {name!r}.")
        found = inspect.getattr_static(self.cls, name)
        if inspect.isfunction(found):
            return Method(self, name, found)
        if isinstance(found, property):
            return Property(self, name, found.fget)
        return Frozen(self.unit.freeze(found))


class _Callable(types.Callable):
    def get_call_signatures(self) -> Any:
        return (), True


class Method(_Callable):
    """A method bound to a part."""

    def __init__(self, owner: Part, name: str, function: Any) -> None:
        self.owner, self.title = owner, f"{owner.cls.__name__}.{name}"
        self.function = types.Dispatcher(owner.unit.jit(function))
        super().__init__(f"{owner}.{name}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        args = (self.owner, *map(types.unliteral, args))
        try:
            return self.function.get_call_type(context, args, kws).as_method()
        except Refusal as refusal:
            if refusal.places and not refusal.method:
                refusal.method = self.title
            raise

    def get_impl_key(self, sig: Any) -> Any:
        return self.function.get_impl_key(sig.as_function())


class Property(Method):
    pass


class PythonMethod(_Callable):
    """A `Callback`. It takes integers, and arrays and generators that are fields of a part."""

    def __init__(self, returns: tuple[type, ...]) -> None:
        results = [SCALARS[kind.__name__] for kind in returns]
        self.returns = types.Tuple(results) if results else types.none
        super().__init__(f"PythonMethod({self.returns})")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return signature(self.returns, *map(types.unliteral, args), recvr=self)

    def get_impl_key(self, sig: Any) -> Any:
        return PythonMethod


for pointer in (Part, Method, Property, PythonMethod):
    model_of(pointer)(models.OpaqueModel)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Part

    def generic_resolve(self, part: Part, name: str) -> Any:
        match member := part.member(name):
            case Property():
                return member.get_call_type(self.context, (), {}).return_type
            case Method():
                return member
            case Frozen():
                return self.context.resolve_value_type(member.value)
            case Shape("opaque"):
                raise TypingError(
                    f"The field {name!r} must hold a number, an array, a tuple, a constant or a "
                    "@compilable object."
                )
        return _type_of(member, part.unit)


def _type_of(shape: Shape, unit: Unit) -> Any:
    match shape:
        case Shape("part"):
            return Part.of(shape, unit)
        case Shape("method", name):
            return Part.of(shape.fields[0][2], unit).member(name)
        case Shape("callback", returns):
            return PythonMethod(returns)
        case Shape("array", (dtype, ndim, contiguous, writable)):
            layout = "C" if contiguous else "A"
            return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, layout, not writable)
        case Shape("rng"):
            return numba.typeof(np.random.default_rng(0))
        case Shape("tuple", cls):
            items = [_type_of(item, unit) for _, _, item in shape.fields]
            return types.BaseTuple.from_types(items, cls)
    return SCALARS[shape.kind]


@lower_getattr_generic(Part)
def _get(context: Any, builder: Any, part: Part, address: Any, name: str) -> Any:
    member, kind = part.member(name), context.typing_context.resolve_getattr(part, name)
    if isinstance(member, Property):
        call = member.get_call_type(context.typing_context, (), {})
        return context.get_function(member, call)(builder, [address])
    if isinstance(member, Frozen):
        constant = context.get_constant_generic(builder, kind, member.value)
        return impl_ret_borrowed(context, builder, kind, constant)
    return part.field(address, 0, name, kind).value(context, builder)


@lower_builtin(PythonMethod, PythonMethod, types.VarArg(types.Any))
def _call_back(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    python, objects, made = context.get_python_api(builder), [], []
    for kind, value in zip(sig.args[1:], values[1:], strict=True):
        if isinstance(kind, types.Integer):
            made.append(python.long_from_longlong(context.cast(builder, value, kind, types.int64)))
            objects.append(made[-1])
        else:
            objects.append(context.make_helper(builder, kind, value).parent)

    def settle(result: Any, spent: list[Any]) -> Any:
        for reference in spent:
            python.decref(reference)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        return result

    result = settle(python.call_function_objargs(values[0], objects), made)
    if sig.return_type == types.none:
        python.decref(result)
        return context.get_dummy_value()
    result = settle(python.sequence_tuple(result), [result])
    native = python.to_native_value(sig.return_type, result)
    python.decref(result)
    with cgutils.if_unlikely(builder, native.is_error):
        context.call_conv.return_exc(builder)
    return native.value
