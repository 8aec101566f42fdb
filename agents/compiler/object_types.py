# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""Numba types for compilable objects and their methods. Each value is a pointer into the block."""

import functools
import inspect
import itertools
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models
from numba.extending import register_model as model_of

from .callbacks import SCALARS, CallbackType
from .errors import UnsupportedCode
from .fields import load_field, word_address
from .functions import CompiledFunctions
from .layout import CompiledConstant, Layout
from .pipeline import attribute_type

_numbers = itertools.count()


class ObjectType(types.Type):
    """A compilable object."""

    def __init__(self, layout: Layout, functions: CompiledFunctions) -> None:
        self.object_layout, self.cls, self.functions = layout, layout.detail, functions
        self.fields = {name: (offset, field) for name, offset, field in layout.fields}
        self.member = functools.cache(self._find_member)
        super().__init__(f"{self.cls.__name__}_{next(_numbers):016x}")

    @classmethod
    def of(cls, layout: Layout, functions: CompiledFunctions) -> "ObjectType":
        if layout not in functions.object_types:
            functions.object_types[layout] = cls(layout, functions)
        return functions.object_types[layout]

    def _find_member(self, name: str) -> Any:
        """A field's layout, or else what the class defines."""
        if name in self.fields:
            layout = self.fields[name][1]
            if layout.kind != "constant":
                return layout
            return CompiledConstant(self.functions.as_constant(layout.detail.value))
        if not hasattr(self.cls, name) or inspect.ismemberdescriptor(getattr(self.cls, name)):
            raise TypingError(f"{self.cls.__name__} has no attribute {name!r}.")
        found = inspect.getattr_static(self.cls, name)
        if inspect.isfunction(found):
            return MethodType(self, name, found)
        if isinstance(found, property):
            return PropertyType(self, name, found.fget)
        return CompiledConstant(self.functions.as_constant(found))


class MethodType(types.Callable):
    """A method bound to a compilable object."""

    def __init__(self, owner: ObjectType, name: str, function: Any) -> None:
        self.owner, self.title = owner, f"{owner.cls.__name__}.{name}"
        self.function = types.Dispatcher(owner.functions.jit(function))
        super().__init__(f"{owner}.{name}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        args = (self.owner, *map(types.unliteral, args))
        try:
            return self.function.get_call_type(context, args, kws).as_method()
        except UnsupportedCode as error:
            if error.location and not error.method:
                error.method = self.title
            raise

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, sig: Any) -> Any:
        return self.function.get_impl_key(sig.as_function())


class PropertyType(MethodType):
    """A method that is called when its attribute is read."""


for pointer in (ObjectType, MethodType, PropertyType):
    model_of(pointer)(models.OpaqueModel)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, owner: ObjectType, name: str) -> Any:
        match member := owner.member(name):
            case PropertyType():
                return member.get_call_type(self.context, (), {}).return_type
            case MethodType():
                return member
            case CompiledConstant():
                return self.context.resolve_value_type(member.value)
            case Layout("unsupported"):
                raise TypingError(
                    f"The field {name!r} must hold a number, an array, a tuple, a constant or a "
                    "@compilable object."
                )
        return _type_of(member, owner.functions)


def _type_of(layout: Layout, functions: CompiledFunctions) -> Any:
    match layout:
        case Layout("object"):
            return ObjectType.of(layout, functions)
        case Layout("method", name):
            return ObjectType.of(layout.fields[0][2], functions).member(name)
        case Layout("callback", returns):
            return CallbackType(returns)
        case Layout("array", (dtype, ndim, contiguous, writable)):
            order = "C" if contiguous else "A"
            return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, order, not writable)
        case Layout("rng"):
            return numba.typeof(np.random.default_rng(0))
        case Layout("tuple", cls):
            items = [_type_of(item, functions) for _, _, item in layout.fields]
            return types.BaseTuple.from_types(items, cls)
    return SCALARS[layout.kind]


@lower_getattr_generic(ObjectType)
def _lower_getattr(context: Any, builder: Any, owner: ObjectType, address: Any, name: str) -> Any:
    member, result = owner.member(name), attribute_type(owner, name)
    if isinstance(member, PropertyType):
        call = member.get_call_type(context.typing_context, (), {})
        return context.get_function(member, call)(builder, [address])
    if isinstance(member, CompiledConstant):
        constant = context.get_constant_generic(builder, result, member.value)
        return impl_ret_borrowed(context, builder, result, constant)
    if isinstance(member, MethodType):
        return address
    field = word_address(builder, address, owner.fields[name][0])
    return load_field(context, builder, field, member, result)
