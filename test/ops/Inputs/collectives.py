"""Reduces, scans, gathers, counts and updates atomically in random layouts, with copies in registers, lanes and warps.

Further arguments are the number of layouts and the seed.
"""

import itertools
import operator
import random
import sys
from functools import reduce

from formats import encode
from harness import LANES, TARGET, load, pointers, run, store, width

LAYOUTS = int(sys.argv[3]) if len(sys.argv) > 3 else 6
random.seed(sys.argv[4] if len(sys.argv) > 4 else TARGET)


def bits_of(ty, values):
    return [value % 2 ** width(ty) if ty[0] == "i" else encode(ty, value) for value in values]


class Kernel:
    """Its tensors are `rows` x `columns` in one random layout, or slices of that."""

    def __init__(self):
        lanes, warps = LANES.bit_length() - 1, random.randrange(5)
        self.warps, self.shape = 2**warps, [2 ** random.randrange(6), 2 ** random.randrange(6)]
        bases = [[1 << bit, 0] for bit in range(self.shape[0].bit_length() - 1)]
        bases += [[0, 1 << bit] for bit in range(self.shape[1].bit_length() - 1)]
        places = max(len(bases), lanes + warps + random.randrange(4))
        bases += [[0, 0]] * (places - len(bases))
        random.shuffle(bases)
        parts = f"register = {bases[lanes + warps :]}, lane = {bases[:lanes]}, warp = {bases[lanes : lanes + warps]}"
        self.layout, self.size = f"#ttg.linear<{{{parts}, block = []}}>", self.shape[0] * self.shape[1]
        self.body, self.buffers, self.wanted, self.names = [], {}, {}, (f"v{n}" for n in itertools.count())
        for dim in (0, 1):
            thin = f"tensor<{self.shape[0] if dim == 0 else 1}x{self.shape[1] if dim == 1 else 1}xi32, {self.layout}>"
            line = self.line(dim)("i32")
            self.body += [
                f"%along{dim} = tt.make_range {{start = 0 : i32, end = {self.shape[dim]} : i32}} : {line}",
                f"%thin{dim} = tt.expand_dims %along{dim} {{axis = {1 - dim} : i32}} : {line} -> {thin}",
                f"%index{dim} = tt.broadcast %thin{dim} : {thin} -> {self.tensor('i32')}",
            ]
        self.body += [
            f"%stride = arith.constant dense<{self.shape[1]}> : {self.tensor('i32')}",
            f"%starts = arith.muli %index0, %stride : {self.tensor('i32')}",
            f"%at = arith.addi %starts, %index1 : {self.tensor('i32')}",
            "%outer = arith.constant 3 : i32",
        ]

    def tensor(self, ty):
        return f"tensor<{self.shape[0]}x{self.shape[1]}x{ty}, {self.layout}>"

    def line(self, dim):
        return lambda ty: f"tensor<{self.shape[dim]}x{ty}, #ttg.slice<{{dim = {1 - dim}, parent = {self.layout}}}>>"

    def lines(self, axis):
        rows, columns = self.shape
        return [range(n, self.size, columns) if axis == 0 else range(n * columns, (n + 1) * columns)
                for n in range(columns if axis == 0 else rows)]  # fmt: skip

    def random(self, low=-3, high=3):
        return [random.randint(low, high) for _ in range(self.size)]

    def buffer(self, ty, values, wanted=None):
        name = next(self.names)
        self.buffers[name], self.wanted[name] = (ty, bits_of(ty, values)), bits_of(ty, wanted or values)
        return name

    def given(self, ty, values):
        name = next(self.names)
        self.body += load(name, self.buffer(ty, values), ty, self.tensor, "%at")
        return f"%{name}"

    def expect(self, value, ty, wanted):
        self.body += store(value, self.buffer(ty, [0] * self.size, wanted), ty, self.tensor, "%at")

    def expect_line(self, value, ty, axis, wanted):
        """Stretches a line along `axis` again, so that the copies in all threads are checked."""
        name, shape = next(self.names), [1 if dim == axis else self.shape[dim] for dim in (0, 1)]
        thin = f"tensor<{shape[0]}x{shape[1]}x{ty}, {self.layout}>"
        self.body += [
            f"%{name}_thin = tt.expand_dims {value} {{axis = {axis} : i32}} : {self.line(1 - axis)(ty)} -> {thin}",
            f"%{name} = tt.broadcast %{name}_thin : {thin} -> {self.tensor(ty)}",
        ]
        self.expect(f"%{name}", ty, [wanted[divmod(n, self.shape[1])[1 - axis]] for n in range(self.size)])

    def combine(self, op, properties, values, types, combiner, source, result):
        name = next(self.names)
        arguments = ", ".join(f"%{side}{n}: {ty}" for side in "ab" for n, ty in enumerate(types))
        results = ", ".join(f"%c{n}" for n in range(len(types)))
        self.body += [
            f'%{name}:{len(types)} = "tt.{op}"({", ".join(values)}) <{{{properties}}}> ({{',
            f"^bb0({arguments}):\n{combiner}\ntt.{op}.return {results} : {', '.join(types)}",
            f"}}) : ({', '.join(map(source, types))}) -> ({', '.join(map(result, types))})",
        ]
        return [f"%{name}#{n}" for n in range(len(types))]

    def reduce(self, types, combiner, function, axis):
        data = [self.random(-1, 1) if "bf16" in types else self.random() for _ in types]
        values = [self.given(ty, column) for ty, column in zip(types, data, strict=True)]
        results = self.combine(
            "reduce", f"axis = {axis} : i32", values, types, combiner, self.tensor, self.line(1 - axis)
        )
        totals = [reduce(function, [[column[n] for column in data] for n in line]) for line in self.lines(axis)]
        scalars = self.combine("reduce", "axis = 0 : i32", results, types, combiner, self.line(1 - axis), str)
        for n, ty in enumerate(types):
            self.expect_line(results[n], ty, axis, [total[n] for total in totals])
            name = next(self.names)
            self.body.append(f"%{name} = tt.splat {scalars[n]} : {ty} -> {self.tensor(ty)}")
            self.expect(f"%{name}", ty, [reduce(function, totals)[n]] * self.size)

    def scan(self, types, combiner, function, axis):
        data, reverse = [self.random(-1, 1) for _ in types], random.choice([False, True])
        values = [self.given(ty, column) for ty, column in zip(types, data, strict=True)]
        properties, wanted = f"axis = {axis} : i32, reverse = {str(reverse).lower()}", {}
        for line in self.lines(axis):
            line = line[::-1] if reverse else line
            wanted |= zip(
                line, itertools.accumulate([[column[n] for column in data] for n in line], function), strict=True
            )
        for n, result in enumerate(self.combine("scan", properties, values, types, combiner, self.tensor, self.tensor)):
            self.expect(result, types[n], [wanted[place][n] for place in range(self.size)])

    def gather(self, ty, axis):
        data, indices, name = self.random(0, 99), self.random(0, self.shape[axis] - 1), next(self.names)
        operands = f"{self.given(ty, data)}[{self.given('i32', indices)}]"
        types = f"({self.tensor(ty)}, {self.tensor('i32')}) -> {self.tensor(ty)}"
        self.body.append(f"%{name} = tt.gather {operands} {{axis = {axis} : i32}} : {types}")
        wanted = {n: data[line[indices[n]]] for line in self.lines(axis) for n in line}
        self.expect(f"%{name}", ty, [wanted[n] for n in range(self.size)])

    def histogram(self):
        data, name = self.random(-1, self.shape[1])[: self.shape[0]], next(self.names)
        self.body += load(f"{name}_of", self.buffer("i32", data), "i32", self.line(0), "%along0")
        self.body.append(f"%{name} = tt.histogram %{name}_of : {self.line(0)('i32')} -> {self.line(1)('i32')}")
        self.expect_line(f"%{name}", "i32", 0, [data.count(n) for n in range(self.shape[1])])

    def atomic(self, kind, ty, function):
        old, new, third, name = self.random(), self.random(), self.random(0, 1), next(self.names)
        is_masked = kind != "cas" and random.random() < 0.5
        takes = [
            was == expected if kind == "cas" else expected or not is_masked
            for was, expected in zip(old, third, strict=True)
        ]
        after = [function(was, given) if taken else was for was, given, taken in zip(old, new, takes, strict=True)]
        buffer, data, value = self.buffer(ty, old, after), self.tensor(ty), self.given(ty, new)
        order = (
            random.choice(["relaxed", "acquire", "release", "acq_rel"])
            + ", "
            + random.choice(["cta", "gpu", "gpu", "sys"])
        )
        extra = self.given(ty, third) if kind == "cas" else f", {self.given('i1', third)}" if is_masked else ""
        self.body += pointers(f"{name}_at", buffer, ty, self.tensor, "%at")
        place, types = f"%{name}_at", f"{self.tensor(f'!tt.ptr<{ty}>')}, {data}"
        if TARGET != "sm_90" and random.random() < 0.5:
            op = (
                f"cas {order}, {extra}, {value}, %{buffer}[%at]"
                if kind == "cas"
                else f"rmw {kind}, {order}, {value}, %{buffer}[%at]{extra}"
            )
            self.body.append(f"%{name} = amdg.buffer_atomic_{op} : !tt.ptr<{ty}> -> {data}")
        elif kind == "cas":
            self.body.append(
                f"%{name} = tt.atomic_cas {order}, {place}, {extra}, {value} : ({types}, {data}) -> {data}"
            )
        else:
            types += f", {self.tensor('i1')}" * is_masked
            self.body.append(f"%{name} = tt.atomic_rmw {kind}, {order}, {place}, {value}{extra} : ({types}) -> {data}")
        if not is_masked:
            self.expect(f"%{name}", ty, old)

    def check(self):
        for name, got in run(self.body, self.buffers, self.warps).items():
            assert list(got) == self.wanted[name], f"%{name} is {got}, expected {self.wanted[name]}"


def single(op, ty, function):
    return [ty], f"%c0 = arith.{op} %a0, %b0 : {ty}", lambda a, b: [function(a[0], b[0])]


SINGLE = [single("addf", ty, operator.add) for ty in ("f16", "bf16", "f32", "f64")]
SINGLE += [single("addi", ty, operator.add) for ty in ("i8", "i16", "i32", "i64")]
SINGLE += [single("maxnumf", ty, max) for ty in ("f16", "f32")] + [single("minsi", "i32", min)]
ARGMAX = (
    ["i8", "f64"],
    """%above = arith.cmpi sgt, %a0, %b0 : i8
    %tie = arith.cmpi eq, %a0, %b0 : i8
    %most = arith.maxnumf %a1, %b1 : f64
    %winner = arith.select %above, %a1, %b1 : f64
    %c0 = arith.maxsi %a0, %b0 : i8
    %c1 = arith.select %tie, %most, %winner : f64""",
    max,
)
BRANCHING = (
    ["i32"],
    """%above = arith.cmpi sgt, %a0, %b0 : i32
    %c0 = scf.if %above -> i32 { scf.yield %a0 : i32 } else { scf.yield %b0 : i32 }""",
    max,
)
CAPTURING = (
    ["i32"],
    "%sum = arith.addi %a0, %b0 : i32\n%c0 = arith.addi %sum, %outer : i32",
    lambda a, b: [a[0] + b[0] + 3],
)
# Composing affine maps does not commute.
AFFINE = (
    ["i16", "i32"],
    """%c0 = arith.muli %a0, %b0 : i16
    %factor = arith.extsi %b0 : i16 to i32
    %scaled = arith.muli %a1, %factor : i32
    %c1 = arith.addi %scaled, %b1 : i32""",
    lambda a, b: [a[0] * b[0], a[1] * b[0] + b[1]],
)
UPDATES = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "add": operator.add,
    "max": max,
    "min": min,
    "umax": lambda *x: max(x, key=lambda one: one % 256),
    "umin": lambda *x: min(x, key=lambda one: one % 256),
}
ATOMICS = [(kind, ty, function) for kind, function in UPDATES.items() for ty in ("i8", "i16", "i32", "i64")]
ATOMICS += [("fadd", ty, operator.add) for ty in ("f16", "bf16", "f32", "f64")] * 3
ATOMICS += [(kind, ty, lambda _, new: new) for kind in ("exch", "cas") for ty in ("i8", "f16", "i32", "f32", "f64")]

for _ in range(LAYOUTS):
    kernel = Kernel()
    for axis in (0, 1):
        for combiner in (random.choice(SINGLE), random.choice([ARGMAX, BRANCHING, CAPTURING])):
            kernel.reduce(*combiner, axis)
        kernel.scan(*random.choice([random.choice(SINGLE), AFFINE, AFFINE]), axis)
    kernel.gather(random.choice(["i8", "f16", "f32", "i64"]), random.randrange(2))
    kernel.histogram()
    for atomic in random.sample(ATOMICS, 5):
        kernel.atomic(*atomic)
    kernel.check()
