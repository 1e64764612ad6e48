// Part of a program that links Clang's shared TSan. That depends on libstdc++, whose initializers
// therefore run before its own, and would call its interceptors too soon.

extern "C" void __tsan_init();

[[gnu::used, gnu::section(".preinit_array")]] static void (*const start_tsan)() = __tsan_init;
