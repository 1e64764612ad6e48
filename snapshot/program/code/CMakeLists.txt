target_sources(perdure_snapshot PRIVATE
  address_flow.cpp exception_table.cpp flow.cpp frame_rule.cpp initializer_effect.cpp
  lazy_data.cpp lazy_use.cpp liveness.cpp stack_operand.cpp thread_use.cpp unwind.cpp)
# Clang declares the sized forms of `delete` only on request.
target_compile_options(perdure_snapshot PRIVATE -fsized-deallocation)
