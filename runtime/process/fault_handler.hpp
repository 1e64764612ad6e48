#pragma once

#include <atomic>
#include <csignal>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// Prints the cause of this thread's fault at an address, if it knows one, from a signal handler.
using FaultExplainer = void (*)(Address);
inline constinit std::atomic<FaultExplainer> fault_explainer{nullptr};

/// Ends a handler of a fatal signal by doing what would have been done without it.
void pass_signal_on(const struct sigaction& earlier, int signal, siginfo_t* info, void* context);

/// Makes a segmentation fault that perdure can explain, such as a stack overflow, print its cause.
/// The fault then goes to the handler that the program had, or ends the process as usual.
void handle_faults_on_this_thread();

}  // namespace perdure::detail
