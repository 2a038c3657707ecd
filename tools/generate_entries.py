"""Writes the library's entry points from the tables of routines and spellings.

Usage: generate_entries.py SOURCE_FOLDER OUTPUT_FOLDER
"""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

SCALARS = ("alpha", "beta")
MATRICES = ("a", "b", "c")
CONVENTIONS = {
    "blas": ("fortran", "cblas"),
    "lapack": ("fortran",),
    "r": ("fortran",),
    "offblas": ("offblas",),
}
MOST_WORDS = 32  # DYNCALL_WORDS
SPARE_BINDINGS = 16384
BINDING_BYTES = 64
THUNK_BYTES = 16


@dataclass(frozen=True)
class Spelling:
    convention: str
    pattern: str
    bits: int

    def spell(self, name: str) -> str:
        return self.pattern.replace("%s", name).replace("%S", name.upper())


@dataclass(frozen=True)
class Routine:
    """One row of routines.txt, in one precision."""

    name: str
    interface: str
    family: str
    arguments: tuple[str, ...]
    real_scalars: frozenset[str]
    flags: frozenset[str]

    @property
    def precision(self) -> str:
        return self.name[0]

    @property
    def has_lists(self) -> bool:
        return self.name.endswith("_batch")

    @property
    def is_lapack(self) -> bool:
        return self.interface in ("lapack", "r")

    def conventions(self) -> tuple[str, ...]:
        return CONVENTIONS[self.interface]

    def is_real(self, scalar: str) -> bool:
        return self.precision in "sd" or scalar in self.real_scalars


def rows(table: Path) -> list[list[str]]:
    lines = (line.partition("#")[0].split() for line in table.read_text().splitlines())
    return [line for line in lines if line]


def read_routines(table: Path) -> list[Routine]:
    (_, *flags), *routines = rows(table)
    return [
        Routine(
            letter + name,
            interface,
            family,
            tuple(argument.removesuffix(":real") for argument in arguments),
            frozenset(a.removesuffix(":real") for a in arguments if a.endswith(":real")),
            frozenset(flags),
        )
        for name, precisions, interface, family, *arguments in routines
        for letter in precisions
    ]


def c_bool(value: bool) -> str:
    return "true" if value else "false"


def signature(routine: Routine, convention: str, names: list[str]) -> str:
    """The initialiser of a `signature`: see signature.h and call.h in shim/decode."""
    fortran = convention == "fortran"
    arguments = routine.arguments if fortran else ("layout", *routine.arguments)
    by_value = not fortran and "group_count" not in arguments
    floats = [a for a in arguments if a in SCALARS and by_value and routine.is_real(a)]
    words = [a for a in arguments if a not in floats]
    slots = {a: f"ARCH_SLOT({i})" for i, a in enumerate(words)}
    slots |= {a: str(i) for i, a in enumerate(floats)}
    hidden_lengths = sum(a in routine.flags for a in arguments) if fortran else 0
    assert len(words) + hidden_lengths <= MOST_WORDS, routine.name
    is_lapack = routine.is_lapack
    fields = [
        str(names.index(routine.name)),
        "FAMILY_LAPACK" if is_lapack else f"FAMILY_{routine.family}",
        f"LAPACK_{routine.family.upper()}" if is_lapack else "0",
        f"PRECISION_{routine.precision.upper()}",
        f"CONVENTION_{convention.upper()}",
        str(len(words) + hidden_lengths),
        *(c_bool(scalar in routine.real_scalars) for scalar in SCALARS),
        c_bool(routine.has_lists),
        c_bool(routine.interface == "r"),
        by_argument({a: i + 1 for i, a in enumerate(arguments)}),
        by_argument(slots),
    ]
    return "{" + ", ".join(fields) + "}"


def enumerator(argument: str) -> str:
    return f"ARG_{argument.upper()}"


def by_argument(values: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"[{enumerator(a)}] = {value}" for a, value in values.items()) + "}"


def argument_tables(arguments: list[str], header: str) -> str:
    """For each argument: its leading dimension, its stride, and the status that names it."""
    statuses = dict(re.findall(r"OFFBLAS_BAD_(\w+) = (\d+)", header))
    statuses["TRANSA"] = statuses["TRANS"]
    tables = {
        "ld": {a: enumerator(f"ld{a}") for a in arguments if f"ld{a}" in arguments},
        "stride": {a: enumerator(f"stride_{a}") for a in arguments if f"stride_{a}" in arguments},
        "status": {a: statuses[a.upper()] for a in arguments if a.upper() in statuses},
    }
    return "".join(
        f"const uint8_t argument_{name}[ARGS] = {by_argument(table)};\n"
        for name, table in tables.items()
    )


def arguments_header(arguments: list[str], families: list[str]) -> str:
    listed = " ".join(f"X({family.upper()}, {family})" for family in families)
    return (
        "#pragma once\n"
        f"typedef enum {{ ARG_NONE, {', '.join(map(enumerator, arguments))}, ARGS }} argument;\n"
        f"#define LAPACK_FAMILIES(X) {listed}\n"
    )


def gnu_hash(name: str) -> int:
    value = 5381
    for byte in name.encode():
        value = (value * 33 + byte) % 2**32
    return value


def c_spelling(spelling: Spelling) -> str:
    prefix, suffix = re.split("%[sS]", spelling.pattern)
    flags = f"{c_bool('%S' in spelling.pattern)}, {c_bool(spelling.bits == 64)}"
    return f'{{"{prefix}", "{suffix}", {flags}, CONVENTION_{spelling.convention.upper()}}}'


def c_array(declaration: str, items: list[str]) -> str:
    return f"const {declaration} = {{\n" + "".join(f"  {item},\n" for item in items) + "};\n"


def thunks(exports: list[str]) -> str:
    """A thunk passes its binding to the trampoline, and nothing else."""
    lines = ['#include "core/host/arch.h"', ".p2align 6", ".type shim_trampoline, @function"]
    lines += ["shim_trampoline:", "arch_trampoline fast_path_take, entry_serve"]
    lines += [".size shim_trampoline, . - shim_trampoline"]
    lines += [".p2align 4", ".globl thunks", ".hidden thunks", "thunks:", ".cfi_startproc"]
    for index in range(len(exports) + SPARE_BINDINGS):
        if index < len(exports):
            name = exports[index]
            lines += [f".globl {name}", f".type {name}, @function"]
            lines += [f".size {name}, {THUNK_BYTES}", f"{name}:"]
        lines += [f"arch_thunk bindings+{index * BINDING_BYTES}, shim_trampoline", ".p2align 4"]
    return "\n".join([*lines, ".cfi_endproc", '.section .note.GNU-stack, "", @progbits', ""])


def version_script(standard: list[str]) -> str:
    """The standard names need a version after the first, for the load hook to hide them.

    What is not listed has no version, which dladdr needs to stand in for glibc's.
    """
    listed = "".join(f"    {name};\n" for name in standard)
    return (
        "OFFBLAS_0 { global: offblas_*; __gmon_start__; __asan_default_options;\n"
        "  local: _start; _IO_stdin_used; data_start; __data_start; };\n"
        f"OFFBLAS_BLAS_0 {{\n  global:\n{listed}}};\n"
    )


def declarations(template: str, names: list[str]) -> str:
    lines = [template.replace("%s", name) for name in names]
    return "\n".join([*lines, '.section .note.GNU-stack, "", @progbits', ""])


def fortran_declaration(routine: Routine, argument: str, integer: str) -> str:
    kind = "c_float" if routine.precision in "sc" else "c_double"
    element = f"real({kind})" if routine.precision in "sd" else f"complex({kind}_complex)"
    if argument in routine.flags:
        return f"integer(c_int), value :: {argument}"
    if argument in SCALARS:
        passed = f"real({kind}), value" if routine.is_real(argument) else f"{element}, intent(in)"
        return f"{passed} :: {argument}"
    if argument in MATRICES and routine.has_lists:
        return f"type(c_ptr), intent(in) :: {argument}(*)"
    if argument in MATRICES:
        return f"{element}, intent({'inout' if argument == 'c' else 'in'}) :: {argument}(*)"
    return f"integer({integer}), value :: {argument}"


def fortran_interface(routine: Routine, spelling: Spelling) -> str:
    name = spelling.spell(routine.name)
    arguments = ("layout", *routine.arguments)
    integer = "c_int64_t" if spelling.bits == 64 else "c_int"
    return "\n".join(
        [
            f"    function {name}(&",
            f"        {', '.join(arguments)}) &",
            "        bind(c) result(status)",
            "      import",
            *(f"      {fortran_declaration(routine, a, integer)}" for a in arguments),
            "      integer(c_int) :: status",
            "    end function",
        ]
    )


def fortran_module(
    source: Path, header: str, routines: list[Routine], spellings: list[Spelling]
) -> str:
    constants = re.findall(r"(OFFBLAS_\w+) = (\d+)", header)
    parameters = [f"  integer(c_int), parameter :: {name} = {value}" for name, value in constants]
    interfaces = [
        fortran_interface(routine, spelling)
        for routine in routines
        for spelling in spellings
        if routine.interface == spelling.convention == "offblas"
    ]
    template = (source / "fortran/offblas.f90.in").read_text()
    return template.replace("@CONSTANTS@", "\n".join(parameters)).replace(
        "@INTERFACES@", "\n".join(interfaces)
    )


def main(source: Path, output: Path) -> None:
    spellings = [Spelling(c, p, int(b)) for c, p, b in rows(source / "shim/tables/spellings.txt")]
    routines = read_routines(source / "shim/tables/routines.txt")
    header = (source / "shim/include/offblas.h").read_text()
    names = list(dict.fromkeys(routine.name for routine in routines))
    arguments = list(dict.fromkeys(["layout", *(a for r in routines for a in r.arguments)]))
    families = list(dict.fromkeys(r.family for r in routines if r.is_lapack))
    forms = [(routine, convention) for routine in routines for convention in routine.conventions()]
    symbols = [
        (spelling.spell(routine.name), form, index)
        for form, (routine, convention) in enumerate(forms)
        for index, spelling in enumerate(spellings)
        if spelling.convention == convention and (routine.interface != "r" or index == 0)
    ]
    wrapped = len(symbols)
    patterns = [spelling.pattern for spelling in spellings]
    markers = []
    for row in rows(source / "shim/tables/forwarded.txt"):
        pattern, *listed = row[row[0] == "marker" :]
        symbols += [(pattern % name, len(forms), patterns.index(pattern)) for name in listed]
        markers += [pattern % name for name in listed if row[0] == "marker"]
    exports = [name for name, _, _ in symbols]
    offered = [name for name in exports if name not in markers]
    offered += re.findall(r"^\w.*?\b(offblas_\w+)\(", header, re.MULTILINE)
    counts = {
        "SPELLINGS": len(spellings),
        "ROUTINES": len(names),
        "SIGNATURES": len(forms) + 1,
        "WRAPPED_SYMBOLS": wrapped,
        "SYMBOLS": len(symbols),
        "BINDINGS": len(symbols) + SPARE_BINDINGS,
        "BINDING_BYTES": BINDING_BYTES,
        "THUNK_BYTES": THUNK_BYTES,
    }
    forwarded = "{.family = FAMILY_FORWARDED}"
    tables = [
        '#include "shim/decode/signature.h"\n#include "core/host/arch.h"\n',
        argument_tables(arguments, header),
        c_array("spelling spellings[]", [c_spelling(spelling) for spelling in spellings]),
        c_array("char routine_names[][24]", [f'"{name}"' for name in names]),
        c_array(
            "signature signatures[]", [*(signature(*form, names) for form in forms), forwarded]
        ),
        c_array(
            "symbol symbols[]", [f'{{"{n}", {gnu_hash(n)}U, {f}, {s}}}' for n, f, s in symbols]
        ),
    ]
    enumerators = ", ".join(f"{name} = {count}" for name, count in counts.items())
    files = {
        "entry_counts.h": f"#pragma once\nenum {{ {enumerators} }};\n",
        "arguments.h": arguments_header(arguments, families),
        "keep.s": declarations(".globl %s", ["offblas_version", *markers]),
        "link_stub.s": declarations(".globl %s\n.type %s, @function\n%s: .byte 0", offered),
        "entries.c": "\n".join(tables),
        "thunks.S": thunks(exports),
        "exports.map": version_script([n for n in exports if not n.startswith("offblas_")]),
        "offblas.f90": fortran_module(source, header, routines, spellings),
    }
    output.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (output / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
