#pragma once

// The build includes this in each of the runtime's files. It adds the bounds of that file's machine
// code to the section `perdure_own_code`, so that the runtime can tell its own code from the
// program's even in a stripped executable. A later subsection is placed after all the compiler's.

asm(R"(
  .pushsection .text
.Lperdure_code_begin:
  .subsection 1
.Lperdure_code_end:
  .popsection
  .pushsection perdure_own_code, "aw"
  .balign 8
  .quad .Lperdure_code_begin, .Lperdure_code_end
  .popsection
)");
