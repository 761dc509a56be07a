"""Random statements of the kernel language. They have no races, and their loops are short."""

from typing import NamedTuple

from kernels_expressions import Expressions, apply, cast, host
from kernels_numpy import FLOATS, SUBGROUP
from kernels_tree import Node, block

COUNTERS = ("k0", "k1", "k2")
ATOMICS = ("add", "min", "max", "and", "or", "xor")
# How closely the threads of a group keep together: any way, in the same rounds of all loops (as
# sums need), or on one path (as barriers need).
FREE, SAME_ROUNDS, SAME_PATH = range(3)


class Scope(NamedTuple):
    depth: int
    unity: int
    jumps: tuple


class Statements(Expressions):
    """`targets` is like `arrays`, for those that are only written. A `map` has none."""

    def __init__(self, rng, dtypes, names, arrays, targets, group_size):
        super().__init__(rng, dtypes, names, arrays)
        self.targets, self.group_size = targets, group_size
        self.variables = [name for name in names if name.startswith("v")]
        uniform = {name: names[name] for name in ("scalar", "group") if name in names}
        self.uniform = Expressions(rng, dtypes, uniform, {})
        self.uniform_in_a_branch = Expressions(rng, dtypes, uniform, {}, branches=False)
        # Atomics of one kind commute.
        self.total = self.pick(ATOMICS[: 3 if self.dtype_of("totals") == "float32" else 6])

    def dtype_of(self, target):
        return self.targets.get(target, [None])[0]

    def body(self):
        jumps = self.pick([(), ("return",)])
        unity = FREE if not self.targets else SAME_ROUNDS if jumps else SAME_PATH
        return self.block(Scope(0, unity, jumps), self.pick([1, 2, 4, 6]))

    def block(self, scope, count):
        kinds = [self.assignment] * 5
        if "local" in self.arrays:
            kinds += [self.local_store]
        if self.targets:
            kinds += [self.store, self.store, self.vector_store, self.atomic, self.own_atomic]
        if scope.depth < len(COUNTERS):
            kinds += [self.branch, self.branch, self.loop] * (2 if scope.depth < 2 else 1)
        kinds += [self.collective] * 2 * (scope.unity >= SAME_ROUNDS)
        kinds += [self.exchange] * 2 * (scope.unity == SAME_PATH)
        return block(*(self.pick(kinds)(scope) for _ in range(count)))

    def inner(self, scope, counts=(1, 1, 2, 3)):
        return self.block(scope._replace(depth=scope.depth + 1), self.pick(counts))

    def assignment(self, _):
        name = self.pick(self.variables)
        return Node("assign", None, (self.of(self.names[name], self.pick([0, 1, 2, 3])),), name)

    def keep(self, x):
        name = self.pick(self.variables)
        return Node("assign", None, (cast(x, self.names[name]),), name)

    def local_store(self, _):
        dtype, (size,) = self.arrays["local"]
        return Node("store", None, (self.index_below(size), self.of(dtype)), "local")

    def output(self):
        name = self.pick(name for name in self.targets if name.startswith("out"))
        dtype, (_, columns) = self.targets[name]
        return name, dtype, columns

    def store(self, _):
        name, dtype, columns = self.output()
        return Node("store_own", None, (self.index_below(columns), self.of(dtype)), name)

    def vector_store(self, _):
        name, dtype, columns = self.output()
        count = self.pick(count for count in (2, 4, 8) if count <= columns)
        values = tuple(self.of(dtype, 0) for _ in range(count))
        return Node("store_vector", None, values, (name, self.pick(range(columns - count + 1))))

    def term(self, how, dtype):
        """What gives the same result in any order."""
        if dtype in FLOATS and how in ("add", "sum"):
            return cast(self.of("int8", 1), dtype)
        return self.without_negative_zero(self.of(dtype, 1))

    def atomic(self, _):
        dtype, (size,) = self.targets["totals"]
        args = (self.index_below(size), self.term(self.total, dtype))
        return Node("atomic", None, args, ("totals", self.total))

    def own_atomic(self, _):
        dtype = self.dtype_of("cells")
        on_bits = () if dtype == "float32" else (*ATOMICS[3:], "compare_exchange")
        how = self.pick([*ATOMICS[:3], "exchange", *on_bits])
        args = tuple(self.term(how, dtype) for _ in range(1 + (how == "compare_exchange")))
        return self.keep(Node("own_atomic", dtype, args, how))

    def collective(self, scope):
        dtype = self.pick(self.dtypes)
        has_subgroups = self.group_size % SUBGROUP == 0
        if has_subgroups and scope.unity == SAME_PATH and self.chance(0.4):
            x, lane = self.of(dtype, 1), cast(self.index_below(SUBGROUP), "int32")
            lane = self.pick([lane, host(self.pick(range(SUBGROUP)))])
            by_mask = Node("subgroup_shuffle_xor", dtype, (x,), self.pick(range(SUBGROUP)))
            return self.keep(self.pick([by_mask, Node("subgroup_shuffle", dtype, (x, lane))]))
        team = self.pick(["group", "subgroup"] if has_subgroups else ["group"])
        how = self.pick(["sum", "min", "max"])
        wide = {"float16": "float32", "bfloat16": "float32"}
        wide |= dict.fromkeys(["bool", "uint8", "int8"], "int32")
        result = wide.get(dtype, dtype) if how == "sum" else dtype
        return self.keep(Node(f"{team}_{how}", result, (self.term(how, dtype),)))

    def exchange(self, _):
        """Each thread writes its element of a shared array, and reads another's."""
        name = self.pick(["shared", "counts"])
        dtype, own = self.dtype_of(name), Node("name", "int32", detail="place")
        steps = [Node("store", None, (own, self.of(dtype, 1)), name)]
        if name == "counts":
            args = (self.index_below(self.group_size), self.of(dtype, 1))
            steps.append(Node("atomic", None, args, (name, self.pick(ATOMICS))))
        steps.append(self.keep(Node("load_or", dtype, (self.index(1),), name)))
        return Node("exchange", args=tuple(x for step in steps for x in (step, Node("barrier"))))

    def branch(self, scope):
        if scope.unity == SAME_PATH and self.chance(0.3):
            test = self.uniform.of("bool", 1)
        else:
            test, scope = self.of("bool"), scope._replace(unity=min(scope.unity, SAME_ROUNDS))
        arms = [self.inner(scope, (0, 1, 2)), self.inner(scope, (0, 0, 1, 2))]
        if scope.jumps and self.chance(0.6):
            side = self.pick([0, 0, 1])
            results = "" if self.targets else ", ".join(self.variables)
            arms[side] = block(*arms[side].args, Node(self.pick(scope.jumps), detail=results))
        return Node("if", None, (test, *arms))

    def bounds(self, source):
        if self.chance(0.25):
            return tuple(map(host, self.pick([(0, 3, 1), (2, 0, -1), (0, 0, 1), (5, 6, 4)])))
        first, limit = source.of("int32", 1), source.of("int32", 1)
        if self.chance(0.2):
            return first, limit, host(self.pick([2**30, -(2**30), 2**31 - 1, -(2**31)]))
        odd = apply("bitwise_or", apply("remainder", source.of("int32", 0), host(-4)), host(1))
        step = self.pick([host(1), host(1), host(2), odd, apply("add", odd, host(2))])
        return apply("remainder", first, host(3)), apply("remainder", limit, host(5)), step

    def loop(self, scope):
        counter = COUNTERS[scope.depth]
        if scope.unity > FREE and self.chance(0.4):
            jumps = ("continue",) if scope.unity == SAME_ROUNDS else ()
            source = self.uniform if scope.unity == SAME_PATH else self.uniform_in_a_branch
            inside = scope._replace(jumps=jumps)
        else:
            jumps = tuple(sorted({"break", "continue", *scope.jumps}))
            inside, source = Scope(scope.depth, FREE, jumps), self
        blocks = self.inner(inside), self.inner(scope._replace(unity=FREE), (0, 0, 0, 1))
        if source is self and self.chance(0.3):
            return Node("while", None, (self.of("bool"), *blocks), counter)
        counting = self.pick(["range", "range", "wl.loop"])
        return Node("for", None, (*self.bounds(source), *blocks), (counter, counting))
