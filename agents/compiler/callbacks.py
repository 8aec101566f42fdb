# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""Emits the call from compiled code back to a `Callback`, through Python's C API."""

import functools
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import signature
from numba.extending import lower_builtin, models, register_model

from .fields import WORD, struct_member

SCALARS = {"bool": types.boolean, "int": types.int64, "float": types.float64}
POINTER = cgutils.voidptr_t
ARRAY_OBJECT = ir.LiteralStructType(
    [ir.ArrayType(ir.IntType(8), object.__basicsize__), POINTER, ir.IntType(32), WORD.as_pointer()]
)
"""How an ndarray starts, in NumPy's C API: Python's header, then data, nd and dimensions."""


class CallbackType(types.Callable):
    """The Numba type of a `Callback`. Its value is the Python object."""

    def __init__(self, returns: type | tuple[type, ...]) -> None:
        if isinstance(returns, tuple):
            results = [SCALARS[result.__name__] for result in returns]
            self.returns = types.Tuple(results) if results else types.none
        else:
            self.returns = SCALARS[returns.__name__]
        super().__init__(f"Callback({self.returns})")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return signature(self.returns, *map(types.unliteral, args), recvr=self)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, sig: Any) -> Any:
        return CallbackType


register_model(CallbackType)(models.OpaqueModel)


@lower_builtin(CallbackType, CallbackType, types.VarArg(types.Any))
def _lower_callback(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    call = _PythonCall(context, builder, values[0])
    python = call.python
    result = call.invoke(values[0], list(map(call.to_python, sig.args[1:], values[1:])))
    if sig.return_type == types.none:
        python.decref(result)
        return context.get_dummy_value()
    if isinstance(sig.return_type, types.BaseTuple):
        result = call.checked(python.sequence_tuple(result), [result])
    native = python.to_native_value(sig.return_type, result)
    python.decref(result)
    with cgutils.if_unlikely(builder, native.is_error):
        context.call_conv.return_exc(builder)
    return native.value


class _PythonCall:
    """Builds the arguments of one callback. Each method returns a new reference."""

    def __init__(self, context: Any, builder: Any, callback: Any) -> None:
        self.context, self.builder, self.callback = context, builder, callback
        self.python = context.get_python_api(builder)

    def checked(self, result: Any, arguments: list[Any]) -> Any:
        """Release the arguments of a call, and pass its exception on if it raised one."""
        for argument in arguments:
            self.python.decref(argument)
        with cgutils.if_unlikely(self.builder, cgutils.is_null(self.builder, result)):
            self.context.call_conv.return_exc(self.builder)
        return result

    def invoke(self, function: Any, arguments: list[Any]) -> Any:
        return self.checked(self.python.call_function_objargs(function, arguments), arguments)

    def to_python(self, numba_type: Any, value: Any) -> Any:
        context, builder = self.context, self.builder
        if isinstance(numba_type, types.Boolean | types.Integer | types.Float):
            return self.python.from_native_value(numba_type, value)
        if isinstance(numba_type, types.BaseNamedTuple):
            items = map(self.to_python, numba_type.types, cgutils.unpack_tuple(builder, value))
            return self._invoke_helper(numba_type.instance_class.__name__, list(items))
        if isinstance(numba_type, types.Array):
            return self._array(numba_type, value)
        if isinstance(numba_type, types.NumPyRandomGeneratorType):
            original = struct_member(context, builder, numba_type, value, "parent")
        else:  # A compilable object, whose first word is its id.
            original = builder.load(builder.bitcast(value, POINTER.as_pointer()))
        self.python.incref(original)
        return original

    def _invoke_helper(self, name: str, arguments: list[Any]) -> Any:
        helper = self.python.object_getattr_string(self.callback, name)
        result = self.python.call_function_objargs(self.checked(helper, []), arguments)
        return self.checked(result, [helper, *arguments])

    def _array(self, array_type: Any, value: Any) -> Any:
        """The field's own ndarray if `value` is all of it, and otherwise a view of that."""
        builder, python = self.builder, self.python
        member = functools.partial(struct_member, self.context, builder, array_type, value)
        parent, data, length = member("parent"), member("data"), member("shape", 0)
        header = builder.load(builder.bitcast(parent, ARRAY_OBJECT.as_pointer()))
        start, ndim, dimensions = (builder.extract_value(header, i) for i in (1, 2, 3))
        same_ndim = builder.icmp_signed("==", ndim, ndim.type(array_type.ndim))
        same_length = builder.icmp_signed("==", builder.load(dimensions), length)
        result = cgutils.alloca_once_value(builder, parent)
        python.incref(parent)
        with builder.if_then(builder.not_(builder.and_(same_ndim, same_length))):
            offset = builder.sub(builder.ptrtoint(data, WORD), builder.ptrtoint(start, WORD))
            numbers = map(python.long_from_ssize_t, (offset, WORD(array_type.ndim), length))
            builder.store(self._invoke_helper("view", [parent, *numbers]), result)
        return builder.load(result)
