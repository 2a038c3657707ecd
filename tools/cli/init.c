/* offblas init */
#include "tools/cli/command.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: offblas init r|julia\n"
    "Prints the code that turns OffBLAS on in a running session, and defines offblas_report().\n"
    "\n"
    "  R      eval(parse(text = system(\"offblas init r\", intern = TRUE)))\n"
    "  Julia  include_string(Main, read(`offblas init julia`, String))\n";

/* In each, the library's path stands between the two parts. */
static const char *const for_r[] = {
    "offblas_report <- local({\n"
    "  library <- dyn.load(\"",
    "\")\n"
    "  call <- function(name, ...) .C(getNativeSymbolInfo(name, library), ...)\n"
    "  call(\"offblas_intercept\")\n"
    "  call(\"offblas_start\", raw(1))\n"
    "  call(\"offblas_reset\")\n"
    "  function() {\n"
    "    found <- call(\"offblas_report_text\", text = raw(1e6), length = 1000000L)\n"
    "    cat(rawToChar(found$text[found$text != 0]))\n"
    "  }\n"
    "})\n"};

/* libblastrampoline has the addresses that it found at start-up, so it is told to look again. */
static const char *const for_julia[] = {
    "import Libdl, LinearAlgebra\n"
    "let library = Libdl.dlopen(\"",
    "\"), BLAS = LinearAlgebra.BLAS\n"
    "  ccall(Libdl.dlsym(library, :offblas_intercept), Cint, ())\n"
    "  ccall(Libdl.dlsym(library, :offblas_start), Cvoid, (Ptr{Cchar},), C_NULL)\n"
    "  ccall(Libdl.dlsym(library, :offblas_reset), Cvoid, ())\n"
    "  foreach(blas -> BLAS.lbt_forward(blas.libname), BLAS.get_config().loaded_libs)\n"
    "  report = Libdl.dlsym(library, :offblas_report_text)\n"
    "  global function offblas_report()\n"
    "    text = zeros(UInt8, 10^6)\n"
    "    ccall(report, Cvoid, (Ptr{UInt8}, Ref{Cint}), text, length(text))\n"
    "    print(String(filter(!iszero, text)))\n"
    "  end\n"
    "end\n"
    "nothing\n"};

int command_init(int count, char **arguments) {
  command_refuse_options(count, arguments, 1, usage);
  const char *language = count ? *arguments : "";
  const char *const *code = !strcasecmp(language, "r")       ? for_r
                            : !strcasecmp(language, "julia") ? for_julia
                                                             : nullptr;
  if (!code)
    command_fail("the language is '%s', but must be r or julia\n%s", language, usage);
  fputs(code[0], stdout);
  /* Both languages read these escapes, so any path stays text. */
  for (const unsigned char *c = (const unsigned char *)command_library(); *c; c++)
    printf(isalnum(*c) || strchr("/._-", *c) ? "%c" : "\\x%02x", *c);
  fputs(code[1], stdout);
  return 0;
}
