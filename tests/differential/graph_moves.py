"""The moves that grow a graph. Each takes the builder, and the name and bounds of an array."""

import math

import numpy as np
from graph_builder import FLOATS, INTEGERS, Line, afford

UNARY = """abs negative sign square floor ceil trunc round reciprocal sqrt rsqrt exp expm1 log log1p
log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf isnan isinf isfinite
signbit logical_not bitwise_invert"""
BINARY = """divide floor_divide remainder pow atan2 hypot logaddexp copysign nextafter maximum
minimum equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor
bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"""
REDUCTIONS = "sum sum sum max max min mean mean prod var std any all count_nonzero"


def with_size(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


def some_axes(b, x):
    axes = tuple(axis for axis in range(x.ndim) if b.chance(0.5))
    return b.pick([None, axes or None, axes or None, -1, -1, 0] if x.ndim else [None])


def unary(b, name, x):
    activations = ["F.relu", "F.sigmoid", "F.silu", "F.gelu"]
    function = b.pick(activations) if b.chance(0.2) else f"weft.{b.pick(UNARY.split())}"
    b.make(f"{function}({name})")


def binary(b, name, x):
    function = b.pick(BINARY.split() if b.chance(0.4) else ["add", "subtract", "multiply"])
    wider = tuple(b.size() if size == 1 and b.chance(0.3) else size for size in x.shape)
    afford(*wider)
    operands = [name, b.operand(x, wider)][:: b.pick([1, -1])]
    b.make(f"weft.{function}({', '.join(operands)})")


def select(b, name, x):
    if b.chance(0.25):
        b.make(f"weft.clip({name}, {b.operand(x)}, {b.operand(x)})")
    else:
        b.make(f"weft.where({mask(b, name, x)}, {name}, {b.operand(x)})")


def mask(b, name, x):
    if b.chance(0.5):
        return b.shaped(x.shape, "bool")
    return b.make(f"weft.{b.pick(['less', 'greater_equal'])}({name}, {b.operand(x)})")


def cast(b, name, x):
    b.make(f"weft.astype({name}, {b.pick([*FLOATS, *INTEGERS, b.float])!r})")


def create(b, name, x):
    start, step = b.pick([0, 0, 3, -5]), b.pick([1, 1, 2, -1])
    calls = [
        f"full({x.shape}, {b.number(x)}",
        f"arange({start}, {start + step * b.pick([x.size, *x.shape])}, {step}",
        f"eye({b.pick([1, *x.shape]) % 300}, {b.size() % 300}, {b.below(3) - 1}",
    ]
    b.make(f"weft.{b.pick(calls)}, dtype={b.dtype()!r}, device=device)")


def reshape(b, name, x):
    shape, rest = [], x.size
    for _ in range(b.below(4)):
        shape.append(b.pick([n for n in range(1, 130) if rest % n == 0]))
        rest //= shape[-1]
    shape.insert(b.below(len(shape) + 1), rest)
    b.make(f"weft.reshape({name}, {tuple(shape)})")


def view(b, name, x):
    wider = (*b.shape(b.below(2)), *(b.size() if size == 1 else size for size in x.shape))
    if b.chance(0.25):
        afford(*wider)
        b.make(f"weft.broadcast_to({name}, {wider})")
    elif b.chance(0.25):
        b.make(f"weft.flip({name}, {some_axes(b, x)})")
    else:
        b.make(f"weft.permute_dims({name}, {b.rng.permutation(x.ndim).tolist()})")


def basic_key(b, shape):
    def part(size):
        if size and b.chance(0.2):
            return f"[{b.below(size)}, {b.below(size) - size}][turn]"
        if b.chance(0.4):
            return ":"
        start, stop = sorted(b.below(size + 1) for _ in range(2))
        forms = [f"{start}:", f":{stop + 1}", f"{start}:{stop + 1}", f"{start}::2", "::-1", "::3"]
        return b.pick([*forms, f"{stop}::-2", f"turn:{size - 1} + turn"])

    return [part(size) for size in shape]


def key(b, name, x):
    parts = basic_key(b, x.shape)
    way = b.below(10) if x.ndim else None
    if way in (0, 1, 2):
        shape = b.shape(b.below(3))
        afford(*shape, *sorted(x.shape)[1:])
        for axis in {b.below(x.ndim) for _ in range(1 + way)}:
            parts[axis] = b.indices(b.part(shape), x.shape[axis])
    elif way == 3:
        axis = b.below(x.ndim)
        parts[axis] = str([b.below(x.shape[axis]) for _ in range(1 + b.below(5))])
    elif way == 4 and not b.compiled:
        axis = b.below(x.ndim)
        parts[axis : axis + 2] = [b.shaped(x.shape[axis : axis + 2], "bool")]
    if b.chance(0.15):
        parts.insert(b.below(len(parts) + 1), "None")
    return ", ".join(parts) or "..."


def index(b, name, x):
    b.make(f"{name}[{key(b, name, x)}]")


def assign(b, name, x):
    if b.chance(0.15):
        b.change(name, f"{name}[{mask(b, name, x)}] = {b.number(x)}")
        return
    place = key(b, name, x)
    old = b.make(f"{name}[{place}]")
    shape = b.arrays[old].shape
    # The last ones read what is being overwritten.
    sources = [
        lambda: b.operand(x, shape),
        lambda: b.shaped(shape, x.dtype),
        lambda: b.make(f"weft.flip({old}, None)"),
        lambda: b.make(f"weft.reshape(weft.reshape({name}, -1)[:{math.prod(shape)}], {shape})"),
    ]
    b.change(name, f"{name}[{place}] {b.pick(['=', '=', '=', '+='])} {b.pick(sources)()}")
    if b.chance(0.7) and not any(old in line.names for line in b.lines if line.name != old):
        del b.arrays[old]


def update(b, name, x):
    other = b.operand(x)
    if b.chance(0.2) and other in b.arrays:
        b.change(name, f"weft.copy_into({name}, {other})")
    else:
        b.change(name, f"{name} {b.pick(['+=', '-=', '*='])} {other}")


def evaluate(b, name, x):
    if not b.compiled:
        b.lines.append(Line(f"weft.eval({', '.join(dict.fromkeys([name, b.array()[0]]))})"))


def gather(b, name, x):
    axis = b.below(x.ndim)
    if b.chance(0.5):
        shape = b.shape(b.below(3))
        afford(*shape, *with_size(x.shape, axis, 1))
        b.make(f"weft.take({name}, {b.indices(shape, x.shape[axis])}, {axis})")
    else:
        places = b.indices(with_size(x.shape, axis, b.size()), x.shape[axis])
        b.make(f"weft.take_along_axis({name}, {places}, {axis})")


def scatter(b, name, x):
    axis = b.below(x.ndim)
    shape = with_size(x.shape, axis, b.size())
    places, entries = b.indices(shape, x.shape[axis]), b.shaped(shape, x.dtype)
    b.make(f"weft.{b.pick(['put', 'add'])}_along_axis({name}, {places}, {entries}, {axis})")


def sliding(b, name, x):
    axis = b.below(x.ndim)
    length = b.below(x.shape[axis] + 1)
    room = x.shape[axis] - length + 1
    start = f"[{b.below(room)}, {b.below(room)}][turn]"
    start = start if b.chance(0.5) else b.indices((), room, negative=False)
    if b.chance(0.5):
        b.make(f"weft.dynamic_slice({name}, {axis}, {start}, {length})")
    else:
        entries = b.shaped(with_size(x.shape, axis, length), x.dtype)
        b.make(f"weft.update_slice({name}, {entries}, {axis}, {start})")


def join(b, name, x):
    count = b.pick([1, 1, 2, 3, 9])
    if b.chance(0.3):
        others = [b.shaped(x.shape) for _ in range(count)]
        b.make(f"weft.stack([{', '.join([name, *others])}], {b.below(x.ndim + 1)})")
    else:
        axis = b.below(x.ndim)
        others = [b.shaped(with_size(x.shape, axis, b.size())) for _ in range(count)]
        b.make(f"weft.concat([{', '.join(b.rng.permutation([name, *others]))}], {axis})")


def extend(b, name, x):
    axis = b.below(x.ndim)
    widths = [(b.pick([0, 0, 1, 2, 5]), b.pick([0, 0, 1, 3])) for _ in x.shape]
    afford(*(size + 3 for size in x.shape))
    calls = [
        f"pad({name}, {widths}, 'constant')",
        f"pad({name}, {widths}, 'constant', constant_values={b.number(x)})",
        f"pad({name}, {widths}, {b.pick(['edge', 'reflect', 'symmetric', 'wrap'])!r})",
        f"roll({name}, {b.below(9) - 4}, {b.pick([axis, None])})",
        f"tile({name}, {tuple(b.pick([1, 1, 2, 3]) for _ in x.shape)})",
        f"repeat({name}, {b.below(4)}, {b.pick([axis, None])})",
        *[f"{b.pick(['tril', 'triu'])}({name}, {b.below(5) - 2})"] * (x.ndim > 1),
    ]
    b.make(f"weft.{b.pick(calls)}")


def reduce(b, name, x):
    function, options = b.pick(REDUCTIONS.split()), f"keepdims={b.chance(0.6)}"
    if function in ("sum", "prod") and b.chance(0.2):
        options += f", dtype={b.dtype()!r}"
    if function in ("var", "std"):
        options += f", correction={b.below(2)}"
    total = b.make(f"weft.{function}({name}, {some_axes(b, x)}, {options})")
    if b.chance(0.4):
        afford(*np.broadcast_shapes(x.shape, b.arrays[total].shape))
        b.make(f"weft.{b.pick(['subtract', 'multiply', 'maximum'])}({name}, {total})")


def scan(b, name, x):
    function = b.pick(["sum", "sum", "prod"])
    options = f"dtype={b.pick([None, None, b.dtype()])!r}, include_initial={b.chance(0.2)}"
    b.make(f"weft.cumulative_{function}({name}, {b.below(x.ndim)}, {options})")


def order(b, name, x):
    axis, down = b.below(x.ndim), b.chance(0.5)
    k = 1 + b.below(min(x.shape[axis], b.pick([4, 10_000])))
    calls = [
        f"{b.pick(['argmax', 'argmin'])}({name}, {b.pick([axis, None])}, keepdims={down})",
        f"{b.pick(['sort', 'argsort'])}({name}, {axis}, descending={down})",
        f"top_k({name}, {k}, {axis}, largest={down})[{b.below(2)}]",
    ]
    b.make(f"weft.{b.pick(calls)}")


def matmul(b, name, x):
    depth, batch = x.shape[-1], b.part(x.shape[:-2] if x.ndim > 2 else b.shape(b.below(2)))
    dtype, size = b.pick([x.dtype, x.dtype, None]), b.size()
    if b.chance(0.3):
        afford(*(x.shape[:-2] or batch), size, *x.shape[-2:][1:])
        other = b.shaped(b.pick([(*batch, size, x.shape[-2:][0]), x.shape[-2:][:1]]), dtype)
        b.make(f"weft.matmul({other}, {name})")
    else:
        afford(*(x.shape[:-2] or batch), *x.shape[-2:-1], size)
        other = b.shaped(b.pick([(*batch, depth, size), (depth, size), (depth,)]), dtype)
        b.make(f"weft.matmul({name}, {other})")


def einsum(b, name, x):
    sizes = dict(zip("abcdefg", x.shape, strict=False)) | {"z": b.size() % 40}
    own = "abcdefg"[: x.ndim]
    other = "".join(letter for letter in b.rng.permutation(list(sizes)) if b.chance(0.6))
    kept = [
        each
        for each in dict.fromkeys(own + other)
        if b.chance(0.3) or (each in own) != (each in other)
    ]
    afford(*(sizes[letter] for letter in kept))
    operand = b.shaped([sizes[letter] for letter in other], x.dtype)
    b.make(f"weft.einsum('{own},{other}->{''.join(b.rng.permutation(kept))}', {name}, {operand})")


def mirror(b, name, x):
    """An array meets a rearrangement of itself, as in a rotary embedding."""
    ways = [
        f"weft.flip({name}, {some_axes(b, x)})",
        f"weft.permute_dims(weft.reshape({name}, {x.shape[::-1]}), {[*range(x.ndim)][::-1]})",
        f"weft.reshape(weft.flip(weft.reshape({name}, (-1, 2, {x.shape[-1] // 2})), 1), {x.shape})",
    ]
    b.make(f"weft.{b.pick(['add', 'multiply', 'maximum'])}({name}, {b.make(b.pick(ways))})")


# Each move's weight.
MOVES = {unary: 6, binary: 12, select: 2, cast: 3, create: 1, reshape: 5, view: 5, index: 6}
MOVES |= {assign: 4, update: 2, evaluate: 2, gather: 2, scatter: 1, sliding: 1, join: 2, extend: 3}
MOVES |= {reduce: 7, scan: 1, order: 2, matmul: 5, einsum: 1, mirror: 2}
