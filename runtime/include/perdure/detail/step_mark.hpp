#pragma once

namespace perdure::detail {

/// Does nothing. Its call shows, in a task's machine code, that `function` is a step's, so what
/// that does with the program's variables is not laid to the task.
void mark_step_function(const void* function) noexcept;

}  // namespace perdure::detail
