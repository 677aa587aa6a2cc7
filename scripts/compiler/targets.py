"""From one LLVM module to a library for each system and processor. None imports anything."""

import platform
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from llvmlite import binding


class Processor(NamedTuple):
    name: str
    features: str = ""
    has_few_registers: bool = False


X86_LEVELS = {
    "baseline": Processor("x86-64", has_few_registers=True),
    "avx2": Processor("x86-64-v3"),
    "avx512": Processor("x86-64-v4", "-prefer-256-bit"),
}
ARM_LEVELS = {"baseline": Processor("generic", "+neon")}


class System(NamedTuple):
    triple: str
    levels: dict[str, Processor]
    linker: str
    """Zig's arguments."""
    tag: str = ""
    """That of its wheels."""


_ELF = "ld.lld -shared --no-undefined --strip-debug -z noexecstack -o {out} {object}"
_MACH = "build-lib -dynamic -fstrip -target {}-macos.11.0 -femit-bin={{out}} {{object}}"
_COFF = "lld-link /dll /noentry /nodefaultlib /Brepro /out:{out} {object}"
_WASM = (
    "wasm-ld --no-entry --strip-all --compress-relocations --export=__heap_base"
    " -z stack-size=262144 -o {out} {object}"
)
_WASM_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint"

SYSTEMS = {
    "linux-x86_64": System(
        "x86_64-unknown-linux-gnu", X86_LEVELS, _ELF, "manylinux2014_x86_64.musllinux_1_1_x86_64"
    ),
    "linux-aarch64": System(
        "aarch64-unknown-linux-gnu", ARM_LEVELS, _ELF, "manylinux2014_aarch64.musllinux_1_1_aarch64"
    ),
    "darwin-x86_64": System(
        "x86_64-apple-macosx11.0.0", X86_LEVELS, _MACH.format("x86_64"), "macosx_11_0_x86_64"
    ),
    "darwin-arm64": System(
        "arm64-apple-macosx11.0.0", ARM_LEVELS, _MACH.format("aarch64"), "macosx_11_0_arm64"
    ),
    "win32-amd64": System("x86_64-pc-windows-msvc", X86_LEVELS, _COFF, "win_amd64"),
}
THIS_SYSTEM = f"{sys.platform}-{platform.machine().lower()}"
WEB = System(
    "wasm32-unknown-unknown",
    {"wasm": Processor("generic", _WASM_FEATURES, has_few_registers=True)},
    _WASM,
)

_X86_QUESTIONS = """
define {i32, i32, i32, i32} @rssmp.cpuid(i32 %leaf) {
  %a = call {i32, i32, i32, i32} asm "cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}"(i32 %leaf, i32 0)
  ret {i32, i32, i32, i32} %a
}
define i32 @rssmp.saved_states() {
  %a = call {i32, i32} asm sideeffect "xgetbv", "={ax},={dx},{cx}"(i32 0)
  %low = extractvalue {i32, i32} %a, 0
  ret i32 %low
}
"""
_NO_QUESTIONS = """
define {i32, i32, i32, i32} @rssmp.cpuid(i32 %leaf) { ret {i32, i32, i32, i32} zeroinitializer }
define i32 @rssmp.saved_states() { ret i32 0 }
"""
_REGISTERS = "define i1 @rssmp.has_few_registers() alwaysinline {{ ret i1 {:d} }}"
# LLVM itself calls these two. WebAssembly has instructions for them.
_BYTE_LOOP = """
define hidden ptr @{name}(ptr noalias %to, {source}, i64 %size) "no-builtins" noinline {{
start:
  %none = icmp eq i64 %size, 0
  br i1 %none, label %end, label %loop
loop:
  %at = phi i64 [0, %start], [%next, %loop]
  {fetch}
  %place = getelementptr i8, ptr %to, i64 %at
  store i8 %byte, ptr %place
  %next = add i64 %at, 1
  %more = icmp ult i64 %next, %size
  br i1 %more, label %loop, label %end
end:
  ret ptr %to
}}
"""
_BYTE_LOOPS = _BYTE_LOOP.format(
    name="memset", source="i32 %value", fetch="%byte = trunc i32 %value to i8"
) + _BYTE_LOOP.format(
    name="memcpy",
    source="ptr %from",
    fetch="%item = getelementptr i8, ptr %from, i64 %at\n  %byte = load i8, ptr %item",
)
# There LLVM has a large frame's pages touched in order by a call, with the frame's size in RAX.
_WINDOWS_SUPPORT = """
@_fltused = global i32 0
module asm "__chkstk: push %rcx; push %rax; lea 24(%rsp), %rcx"
module asm "1: cmp $4096, %rax; jb 2f; sub $4096, %rcx; test %rcx, (%rcx); sub $4096, %rax; jmp 1b"
module asm "2: sub %rax, %rcx; test %rcx, (%rcx); pop %rax; pop %rcx; ret"
"""
_CALLED_BY_LLVM = {"memset", "memcpy", "_fltused"}


def _picked(kind: str, first: str, second: str, places: range) -> str:
    chosen = ", ".join(f"i32 {place}" for place in places)
    return f"shufflevector <{kind}> {first}, <{kind}> {second}, <{len(places)} x i32> <{chosen}>"


_DOT_PAIRS = """
define <16 x i32> @rssmp.dot_pairs(<32 x i16> %a, <32 x i16> %b) alwaysinline {{
  {}
  ret <16 x i32> %sums
}}
"""
# LLVM knows this pattern as the one instruction that multiplies and adds pairs.
_DOT_BY_PATTERN = _DOT_PAIRS.format(f"""
  %wide_a = sext <32 x i16> %a to <32 x i32>
  %wide_b = sext <32 x i16> %b to <32 x i32>
  %products = mul <32 x i32> %wide_a, %wide_b
  %even = {_picked("32 x i32", "%products", "poison", range(0, 32, 2))}
  %odd = {_picked("32 x i32", "%products", "poison", range(1, 32, 2))}
  %sums = add <16 x i32> %even, %odd""")
# For WebAssembly it must be told.
_QUARTERS = "".join(
    f"""
  %a{n} = {_picked("32 x i16", "%a", "poison", range(8 * n, 8 * n + 8))}
  %b{n} = {_picked("32 x i16", "%b", "poison", range(8 * n, 8 * n + 8))}
  %sums{n} = call <4 x i32> @llvm.wasm.dot(<8 x i16> %a{n}, <8 x i16> %b{n})"""
    for n in range(4)
)
_DOT_BY_NAME = _DOT_PAIRS.format(f"""{_QUARTERS}
  %low = {_picked("4 x i32", "%sums0", "%sums1", range(8))}
  %high = {_picked("4 x i32", "%sums2", "%sums3", range(8))}
  %sums = {_picked("8 x i32", "%low", "%high", range(16))}""")


def _module(
    text: str, system: System, processor: Processor, exports: list[str], layout: str
) -> binding.ModuleRef:
    support = _X86_QUESTIONS if system.levels is X86_LEVELS else _NO_QUESTIONS
    support += _REGISTERS.format(processor.has_few_registers)
    support += _DOT_BY_NAME if system is WEB else _DOT_BY_PATTERN + _BYTE_LOOPS
    if "windows" in system.triple:
        support += _WINDOWS_SUPPORT
    # A large frame must touch its pages in order, and no system library is there to do it.
    text = text.replace(" = { ", ' = { "probe-stack"="inline-asm" ') if system is not WEB else text
    module, supporting = binding.parse_assembly(text), binding.parse_assembly(support)
    for each in module, supporting:
        each.triple, each.data_layout = system.triple, layout
    module.link_in(supporting)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in {*exports, *_CALLED_BY_LLVM}:
            value.linkage = "internal"
    return module


def _object(text: str, system: System, processor: Processor, exports: list[str]) -> bytes:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    machine = binding.Target.from_triple(system.triple).create_target_machine(
        processor.name,
        processor.features,
        opt=3,
        reloc="static" if system is WEB else "pic",
        codemodel="small",
    )
    module = _module(text, system, processor, exports, str(machine.target_data))
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    builder = binding.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return machine.emit_object(module)


def make_library(text: str, system: System, processor: Processor, exports: list[str]) -> bytes:
    with TemporaryDirectory() as folder:
        Path(folder, "core.o").write_bytes(_object(text, system, processor, exports))
        arguments = system.linker.format(out="core.out", object="core.o").split()
        if flag := {_WASM: "--export=", _COFF: "/export:"}.get(system.linker):
            arguments += [flag + name for name in exports]
        subprocess.run([sys.executable, "-m", "ziglang", *arguments], cwd=folder, check=True)
        return Path(folder, "core.out").read_bytes()
