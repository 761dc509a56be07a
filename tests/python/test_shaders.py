"""Raw WGSL on WebGPU, and SPIR-V as glslang writes it on Vulkan."""

import subprocess

import numpy as np
import pytest
import weft
from support import assert_equal

pytestmark = pytest.mark.on_both_gpus

SAXPY = {
    "webgpu": """\ufeff/* a /* nested */ comment: var<storage> ghost: f32; */
struct Params { a: f32, skipped: u32 }
const WIDTH = 2 * (1u << 5);
@group(0) @binding(7) var<uniform> params: Params;  // @binding(1)
@binding(0) @group(0) var<storage> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(WIDTH)
fn saxpy(@builtin(global_invocation_id) id: vec3<u32>) {
  if id.x >= params.skipped && id.x < arrayLength(&y) { y[id.x] += params.a * x[id.x]; }
}""",
    "vulkan": """layout(local_size_x = 64) in;
layout(push_constant) uniform Params { float a; uint skipped; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 3) buffer Y { float y[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= skipped && i < y.length()) y[i] += a * x[i];
}""",
}
LAYOUTS = {
    "webgpu": """struct Inner { v: vec3f, n: i32 }
struct Big { first: f32, inner: Inner, m: mat2x3<f32>, rows: array<vec4<f32>, 40> }
@group(1) @binding(0) var<uniform> big: Big;
@group(1) @binding(1) var<uniform> last: vec2u;
@group(2) @binding(0) var<storage, read_write> out: array<f32>;
@compute @workgroup_size(1) fn main() {
  out[0] = big.first; out[1] = big.inner.v.z; out[2] = f32(big.inner.n); out[3] = big.m[1].x;
  out[4] = big.rows[39].w; out[5] = f32(last.y); out[6] = f32(arrayLength(&out));
}""",
    "vulkan": """layout(local_size_x = 1) in;
struct Inner { vec3 v; int n; };
layout(set = 1, binding = 0) uniform Big {
  float first; Inner inner; layout(row_major) mat2x3 m; vec4 rows[40];
};
layout(set = 1, binding = 1) uniform Last { uvec2 last; };
layout(set = 2, binding = 0) writeonly buffer Out { float o[]; };
void main() {
  o[0] = first; o[1] = inner.v.z; o[2] = inner.n; o[3] = m[1].x;
  o[4] = rows[39].w; o[5] = last.y; o[6] = o.length();
}""",
}
HISTOGRAM = {
    "webgpu": """override bins: u32 = 16;
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
var<workgroup> own: array<atomic<u32>, 4 * 4>;
@compute @workgroup_size(8, 4)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
  let i = group.x * 32 + t;
  if i < arrayLength(&x) { atomicAdd(&own[x[i]], 1u); }
  workgroupBarrier();
  if t < bins { atomicAdd(&counts[t], atomicLoad(&own[t])); }
}""",
    "vulkan": """layout(local_size_x = 8, local_size_y = 4) in;
layout(constant_id = 0) const uint side = 4;
layout(binding = 0) readonly buffer X { uint x[]; };
layout(binding = 1) buffer Counts { uint counts[]; };
shared uint own[side * side];
void main() {
  uint t = gl_LocalInvocationIndex, i = gl_WorkGroupID.x * 32 + t;
  if (t < 16) own[t] = 0;
  barrier();
  if (i < x.length()) atomicAdd(own[x[i]], 1);
  barrier();
  if (t < 16) atomicAdd(counts[t], own[t]);
}""",
}
STRAY = {
    "webgpu": """@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x * 16] = 7; }""",
    "vulkan": """layout(local_size_x = 64) in;
layout(binding = 0) buffer Y { float y[]; };
void main() { y[gl_GlobalInvocationID.x * 16] = 7; }""",
}
RESULT = "@group(0) @binding(0) var<storage, read_write> y: array<f32>;\n"
MAIN = "@compute @workgroup_size(1) fn main() { y[0] = 1; }\n"


@pytest.fixture(scope="module")
def glslang(tmp_path_factory):
    folder = tmp_path_factory.mktemp("glsl")

    def build(source, *options):
        (folder / "shader.comp").write_text("#version 450\n" + source)
        subprocess.run(
            ["glslang", "--quiet", "-V", *options, "shader.comp"], cwd=folder, check=True
        )
        return (folder / "comp.spv").read_bytes()

    return build


@pytest.fixture(scope="module", params=["webgpu", "vulkan"])
def backend(request):
    return request.param


@pytest.fixture
def load(backend, glslang):
    if backend == "webgpu":
        return lambda sources: weft.Shader.wgsl(sources[backend])
    return lambda sources: weft.Shader.spirv(glslang(sources[backend]))


def check_saxpy(shader, device, count=101):
    x, y = (np.arange(2 * count, dtype=np.float32) / 4 - 20).reshape(2, count)
    old = weft.asarray(y, device=device)
    result = shader(weft.asarray(x[::-1].copy(), device=device)[::-1] * 2, old, 1.5, 3) + 1
    assert_equal(result, np.where(np.arange(count) < 3, y, y + 3 * x) + 1)
    assert_equal(old, y)


def test_a_shader_is_a_node_among_others(load, backend):
    check_saxpy(load(SAXPY), backend)
    x = weft.asarray(np.arange(5, dtype=np.float32), device=backend)
    assert_equal(load(SAXPY)(x, x, 2, 0), np.arange(5, dtype=np.float32) * 3)
    assert load(SAXPY)(x[:0], x[:0], 2, 0).shape == (0,)


def test_equal_code_is_compiled_once_and_new_numbers_need_no_plan(load, backend):
    device, first = weft.Device(backend), load(SAXPY)
    x = weft.asarray(np.ones(9, np.float32), device=device)
    first(x, x, 1.0, 0).tolist()
    before = device.counters()
    again = load(SAXPY)
    assert again(x, x, 4.0, 8).tolist() == [1] * 8 + [5]
    assert again.hash == first.hash != load(STRAY).hash
    assert device.counters().kernels_compiled == before.kernels_compiled
    assert device.counters().plans_built == before.plans_built


def test_numbers_are_laid_out_as_the_shader_declares(load, backend):
    big = [0.5, (1, 2, 3), -4, range(10, 16), range(100, 260)]
    numbers = [list(each) if isinstance(each, range) else each for each in big]
    result = load(LAYOUTS)(numbers, (8, 9), outputs=[(7,)], groups=1, device=backend)
    assert result.tolist() == [0.5, 3, -4, 13, 259, 9, 7]


def test_shared_memory_atomics_and_an_output_of_zeros(load, backend, rng):
    x = rng.integers(0, 16, 1000).astype(np.uint32)
    counts = load(HISTOGRAM)(weft.asarray(x, device=backend), outputs=[(16,)], groups=32)
    assert_equal(counts, np.bincount(x, minlength=16).astype(np.uint32))


def test_a_long_chain_of_calls(load, backend):
    shader, y = load(SAXPY), weft.zeros(4, device=backend)
    x = weft.asarray(np.arange(4, dtype=np.float32), device=backend)
    for step in range(400):
        y = shader(x, y, step, 0)
    assert_equal(y, np.arange(4, dtype=np.float32) * sum(range(400)))


def test_a_stray_index_harms_no_other_array(load, backend):
    values = np.arange(64, dtype=np.float32)
    arrays = [weft.asarray(values, device=backend) for _ in range(9)]
    assert load(STRAY)(arrays[4], groups=64).tolist()[16] == 7
    for array in arrays:
        assert_equal(array, values)


def test_wrong_calls_are_refused(load, backend):
    shader, x = load(SAXPY), weft.ones(8, device=backend)
    for error, message, arguments, options in [
        (TypeError, "argument 4 is missing", (x, x, 1.0), {}),
        (TypeError, "5 arguments are given, and 4", (x, x, 1.0, 0, 0), {}),
        (TypeError, "needs an array", (x, 1.0, 0), {}),
        (TypeError, "holds f32, and its array is of i32", (x.astype(weft.int32), x, 1.0, 0), {}),
        (TypeError, "Pass an integer", (x, x, 1.0, 0.5), {}),
        (TypeError, "2 outputs", (x, 1.0, 0), {"outputs": [(8,), (8,)]}),
        (OverflowError, "does not fit", (x, x, 1.0, -1), {}),
        (ValueError, "at least 4 bytes", (x[:0], x, 1.0, 0), {}),
        (ValueError, "only a kernel takes 'group'", (x, x, 1.0, 0), {"group": 32}),
        (ValueError, "groups along one axis", (x, x, 1.0, 0), {"groups": (1, 1 << 20)}),
        (weft.DeviceError, f"device '{backend}'", (x.to("cpu"), x.to("cpu"), 1.0, 0), {}),
    ]:
        with pytest.raises(error, match=message):
            shader(*arguments, **options)
    check_saxpy(shader, backend)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no compute entry point"),
        ("#version 450", "line 1: no WGSL declaration starts with '#'"),
        (RESULT + MAIN + MAIN.replace("main", "other"), "several entry points: main, other"),
        (RESULT.replace(";", "") + MAIN, "line 1: this declaration lacks its ';'"),
        (RESULT + MAIN.replace("}", ""), "line 2: this '{' is never closed"),
        (RESULT.replace("f32", "float") + MAIN, "line 1: 'float' is not a type"),
        (RESULT + "@group(0) @binding(1) var t: texture_2d<f32>;" + MAIN, "line 2: 't' is not a"),
        ("alias A = A;" + RESULT.replace("f32", "A") + MAIN, "refers to itself"),
        (RESULT + MAIN + "\0", "line 3: this is not UTF-8"),
        (RESULT + MAIN.replace("= 1", "= missing"), r"(?s)missing.*:2:\d+"),
        (RESULT + MAIN.replace("1;", "1"), r"(?s)expected `;`.*:2:\d+"),
        (RESULT + MAIN.replace("= 1", "= vec2f(1)"), r":2:\d+"),
        (RESULT + MAIN.replace("1;", "(" * 5000 + "1" + ")" * 5000 + ";"), "limit|deep"),
        (RESULT + MAIN.replace("(1)", "(4096)"), "4096 threads along x"),
        (RESULT + "var<workgroup> s: array<f32, 1 << 20>;" + MAIN, "4194304 bytes of shared"),
    ],
    ids=range(15),
)
def test_invalid_wgsl_raises_at_the_call_and_spares_pending_work(source, message):
    pending = weft.arange(4.0, device="webgpu") * 2
    with pytest.raises(ValueError, match=message):
        weft.Shader.wgsl(source)(pending)
    assert pending.tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize("parameters", ["", "ids: Ids"])
def test_workgroup_variables_start_as_zeros_in_every_group(parameters):
    source = f"""struct Ids {{ @builtin(local_invocation_index) t: u32 }}
    struct Tally {{ n: atomic<i32>, m: mat2x2f }}
    alias Tallies = array<Tally, 2>;
    var<workgroup> grid: array<Tallies, 3>;
    var<workgroup> last: vec2f;
    @group(0) @binding(0) var<storage, read_write> seen: atomic<i32>;
    @compute @workgroup_size(1) fn main({parameters}) {{
      last.y += 1; grid[2][1].m[1].x += 10;
      atomicAdd(&seen, atomicAdd(&grid[1][0].n, 5) + i32(last.y + grid[2][1].m[1].x));
    }} // the end"""
    assert weft.Shader.wgsl(source)(outputs=[(1,)], groups=50, device="webgpu").tolist() == [550]


def test_an_entry_point_is_chosen_by_name():
    source = RESULT + MAIN + MAIN.replace("main", "other").replace("= 1", "= 2")
    for name, value in (("main", 1), ("other", 2)):
        shader = weft.Shader.wgsl(source, entry_point=name)
        assert shader(outputs=[(2,)], device="webgpu").tolist() == [value, 0]


@pytest.mark.parametrize("options", [("--target-env", "vulkan1.3"), ("-g0", "-Os"), ("-gVS",)])
def test_spirv_of_other_versions_stripped_or_with_debug_information(glslang, options):
    words = np.frombuffer(glslang(SAXPY["vulkan"], *options), np.uint32)
    check_saxpy(weft.Shader.spirv(words), "vulkan")


def test_long_integers_follow_the_devices_limits(glslang, monkeypatch):
    shader = weft.Shader.spirv(
        glslang(
            """#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
            layout(binding = 0) buffer X { int64_t x[]; };
            void main() { x[0] += x[0]; }"""
        )
    )
    assert shader(weft.asarray([2**31], device="vulkan"), groups=1).tolist() == [2**32]
    monkeypatch.setenv("WEFT_LIMITS", "no_i64")
    restricted = weft.Device("vulkan", memory_cap=2**20)  # A cap opens it anew.
    with pytest.raises(weft.DeviceError, match="Int64"):
        shader(weft.asarray([2**31], device=restricted), groups=1)


def test_invalid_spirv_is_refused(glslang):
    module = glslang(SAXPY["vulkan"])
    image = "layout(binding = 0, r32f) uniform image2D picture;"
    for code, message in [
        (b"", "not SPIR-V"),
        (SAXPY["vulkan"].encode(), "not SPIR-V"),
        (module[:-1], "cut short"),
        (module[:-4], "validator says"),
        (module[:20] + module[28:], "validator says"),
        (glslang(image + "void main() { imageStore(picture, ivec2(0), vec4(0)); }"), "no images"),
        (glslang("void main() {}"), "no result"),
        (glslang(HISTOGRAM["vulkan"].replace("side = 4", "side = 1024")), "bytes of shared memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            weft.Shader.spirv(code)(device="vulkan")
    clock = "#extension GL_ARB_shader_clock : require\n" + STRAY["vulkan"]
    with pytest.raises(weft.DeviceError, match="capability"):
        weft.Shader.spirv(glslang(clock.replace("= 7", "= clock2x32ARB().x")))(device="vulkan")
    check_saxpy(weft.Shader.spirv(module), "vulkan")


def test_damaged_code_loads_or_raises(glslang, rng):
    words, text = np.frombuffer(glslang(LAYOUTS["vulkan"]), np.uint32), LAYOUTS["webgpu"]
    refused = 0
    for _ in range(300):
        damaged, cut = words.copy(), rng.integers(len(text))
        damaged[rng.integers(len(words))] ^= 1 << rng.integers(20)
        for code in (damaged.tobytes(), text[:cut] + text[cut + rng.integers(1, 9) :]):
            try:
                weft.Shader.wgsl(code) if isinstance(code, str) else weft.Shader.spirv(code)
            except ValueError:
                refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("alias S{next} = array<u32, 16384>; var<workgroup> v{last}: S{next};", "numbers in all"),
        (
            "struct S{next} {{ a: S{last} }} @group(0) @binding(0) var<storage> v{last}: S{last};",
            "nested too deeply",
        ),
    ],
    ids=["wide", "deep"],
)
def test_endless_types_are_refused(declaration, message):
    types = "".join(declaration.format(last=i, next=i + 1) for i in range(999))
    rest = "alias S0 = u32; var<workgroup> w: S999; @compute @workgroup_size(1) fn main() {}"
    with pytest.raises(ValueError, match=message):
        weft.Shader.wgsl(types + rest)
