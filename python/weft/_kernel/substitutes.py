"""What Python's, NumPy's and Weft's functions of numbers mean for traced values."""

import builtins
import functools
import math
import sys
from collections.abc import Callable, Iterable
from typing import Any

from weft._core import DType, bool_, float64, int32, isdtype, lang
from weft._kernel import printing
from weft._kernel.blocks import require_fresh, truth
from weft._kernel.control import loop
from weft._kernel.session import current
from weft._kernel.state import is_narrow_integer, is_number, is_traced

_Function = Callable[..., Any]

_SYNONYMS = {
    "absolute": "abs",
    "fabs": "abs",
    "power": "pow",
    "rint": "round",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "astype": "cast",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
}


def _to_int(x: Any) -> Any:
    return +x if isdtype(x.dtype, "integral") else lang.cast(x, int32)


def _to_float(x: Any) -> Any:
    if not is_traced(x):
        return float(x)
    return +x if x.dtype == float64 else lang.cast(x, current().real)


def _rounding(function: _Function) -> _Function:
    return lambda x: _to_int(x if x.dtype == bool_ else function(x))


def _round(x: Any, ndigits: int | None = None) -> Any:
    if ndigits is None:
        return _rounding(lang.round)(x)
    if not isdtype(x.dtype, "real floating"):
        return +x if ndigits >= 0 else lang.cast(_round(_to_float(x), ndigits), x.dtype)
    scale = 10.0 ** abs(ndigits)  # As NumPy does it.
    return lang.round(x * scale) / scale if ndigits >= 0 else lang.round(x / scale) * scale


def _sum(items: Iterable[Any], /, start: Any = 0) -> Any:
    terms = list(items)
    if is_number(start) and not is_traced(start):
        terms = [lang.cast(each, int32) if is_narrow_integer(each) else each for each in terms]
    return sum(terms, start)


def _extreme(original: _Function, beats: _Function) -> _Function:
    def extreme(*items: Any, **options: Any) -> Any:
        candidates = list(items[0]) if len(items) == 1 else items
        if options or not any(map(is_traced, candidates)):
            return original(candidates, **options)
        return functools.reduce(lambda a, b: lang.where(beats(b, a), b, a), candidates)

    return extreme


def _quantifier(decisive: bool, combine: _Function) -> _Function:
    def quantify(items: Iterable[Any]) -> Any:
        tests = []
        for test in map(truth, items):
            if test is decisive:
                return decisive
            tests += [test] if is_traced(test) else []
        return functools.reduce(combine, tests) if tests else not decisive

    return quantify


def _length(items: Any) -> Any:
    return items.shape[0] if isinstance(items, lang.Buffer) else len(items)


def _next(items: Any, *default: Any) -> Any:
    require_fresh(items)
    return next(items, *default)


def _log(x: Any, base: Any = None) -> Any:
    def natural(number: Any) -> Any:
        return lang.log(number) if is_traced(number) else math.log(number)

    return natural(x) if base is None else natural(x) / natural(base)


def _reversed(items: Any) -> Any:
    return items[::-1] if isinstance(items, range) else reversed(items)


_ALWAYS: dict[int, _Function] = {
    id(builtins.print): printing.print,
    id(next): _next,
    id(len): _length,
    id(reversed): _reversed,
    id(sum): _sum,
    id(min): _extreme(min, lang.less),
    id(max): _extreme(max, lang.greater),
    id(any): _quantifier(True, lang.logical_or),
    id(all): _quantifier(False, lang.logical_and),
}
_IF_TRACED: dict[int, _Function] = {
    id(range): loop,
    id(bool): truth,
    id(int): _to_int,
    id(float): _to_float,
    id(divmod): lambda a, b: (a // b, a % b),
    id(round): _round,
    id(math.floor): _rounding(lang.floor),
    id(math.ceil): _rounding(lang.ceil),
    id(math.trunc): _rounding(lang.trunc),
    id(math.pow): lambda a, b: _to_float(a) ** b,
    id(math.fabs): lambda x: abs(_to_float(x)),
    id(math.log): _log,
}


def _namesake(function: Any) -> _Function | None:
    """The language's function for one of `math`, NumPy, PyTorch or Weft."""
    name = str(getattr(function, "__name__", ""))
    homes = (vars(sys.modules.get(home, math)) for home in ("math", "numpy", "torch", "weft"))
    # IEEE's remainder, which is that of `math`, is another function.
    if function is math.remainder or not any(home.get(name) is function for home in homes):
        return None
    if isinstance(function, type) and issubclass(
        function, getattr(sys.modules.get("numpy"), "generic", ())
    ):
        return lambda x: lang.cast(x, DType(function))
    return getattr(lang, _SYNONYMS.get(name, name), None)


def substitute(function: Any) -> _Function | None:
    if isinstance(function, DType):
        return lambda x: lang.cast(x, function)
    if id(function) in _ALWAYS:
        return _ALWAYS[id(function)]
    traced = _IF_TRACED.get(id(function)) or _namesake(function)
    if traced is None:
        return None

    def call(*args: Any, **kwargs: Any) -> Any:
        return (traced if any(map(is_traced, args)) else function)(*args, **kwargs)

    return call
