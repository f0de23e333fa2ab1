"""Builds every .pyx in the package; those in kernels/vector once for each instruction set.

FASTPCFG_CHECKED=1 turns bounds checks on. FASTPCFG_BUILD=a,b builds only the modules so named.
FASTPCFG_QUICK_BUILD=1 builds for the baseline instruction set alone, without optimization.
"""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("FASTPCFG_CHECKED") == "1"
QUICK = os.environ.get("FASTPCFG_QUICK_BUILD") == "1"
ONLY = os.environ.get("FASTPCFG_BUILD")
VECTOR = "fastpcfg.kernels.vector"
# Cython's own support code, compiled once and not into each module, which halves the build time.
SHARED = "fastpcfg._cython"
PLATFORM = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()

if PLATFORM.startswith("win"):
    # C11 brings the standard preprocessor, which simd.h needs.
    FLAGS = ["/Od" if QUICK else "/O2", "/fp:precise", "/std:c11", "/D_USE_MATH_DEFINES"]
    WIDER_SETS = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
else:
    # Without contraction, every instruction set rounds alike and so finds the same trees.
    FLAGS = ["-O0" if QUICK else "-O3", "-ffp-contract=off", "-g" if CHECKED else "-g0"]
    WIDER_SETS = {
        "avx2": ["-mavx2", "-mfma"],
        "avx512": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"],
    }
IS_X86 = PLATFORM.endswith(("x86_64", "amd64")) and "arm64" not in PLATFORM
INSTRUCTION_SETS = {"baseline": [], **(WIDER_SETS if IS_X86 and not QUICK else {})}


def translate() -> list[Extension]:
    extensions = [
        Extension(
            ".".join(path.with_suffix("").parts),
            [path.as_posix()],
            include_dirs=["fastpcfg/kernels"],
            extra_compile_args=FLAGS,
        )
        for path in sorted(Path("fastpcfg").rglob("*.pyx"))
        if not ONLY or path.stem in ONLY.split(",")
    ]
    directives = {
        "language_level": 3,
        "boundscheck": CHECKED,
        "initializedcheck": CHECKED,
        "wraparound": False,
        "cdivision": True,
    }
    return cythonize(
        [*extensions, Extension(SHARED, ["fastpcfg/_cython.c"], extra_compile_args=FLAGS)],
        build_dir=f"build/{'checked' if CHECKED else 'c'}",
        compiler_directives=directives,
        shared_utility_qualified_name=SHARED,
        nthreads=os.cpu_count() if len(extensions) > 8 and sys.platform == "linux" else 0,
    )


def for_each_instruction_set(extension: Extension) -> list[Extension]:
    package, _, module = extension.name.rpartition(".")
    if package != VECTOR:
        return [extension]
    copies = []
    for name, flags in INSTRUCTION_SETS.items():
        # Object files are named after their sources, so each set compiles a shim of its own.
        shim = Path(extension.sources[0]).with_suffix(f".{name}.c")
        if not shim.exists():
            shim.write_text(f'#include "{module}.c"\n')
        copies.append(
            Extension(
                f"{VECTOR}.{name}.{module}",
                [shim.as_posix()],
                depends=[*extension.sources, *extension.depends],
                include_dirs=extension.include_dirs,
                extra_compile_args=FLAGS + flags,
            )
        )
    return copies


class ParallelBuild(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def copy_extensions_to_source(self) -> None:
        for name in INSTRUCTION_SETS:
            Path(*VECTOR.split("."), name).mkdir(exist_ok=True)
        super().copy_extensions_to_source()


setup(
    ext_modules=[copy for extension in translate() for copy in for_each_instruction_set(extension)],
    cmdclass={"build_ext": ParallelBuild},
)
