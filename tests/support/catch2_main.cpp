// Catch2 version 2 has no library, so one file compiles its implementation.
#ifndef __clang_analyzer__
#define CATCH_CONFIG_MAIN
#define CATCH_CONFIG_NO_POSIX_SIGNALS
#include <catch2/catch.hpp>
#endif
