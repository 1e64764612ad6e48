#pragma once

namespace perdure::detail {

/// Makes a segmentation fault that perdure can explain, such as a stack overflow, print its cause.
/// The fault then goes to the handler that the program had, or ends the process as usual.
void handle_faults_on_this_thread();

}  // namespace perdure::detail
