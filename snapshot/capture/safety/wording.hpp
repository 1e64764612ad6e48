#pragma once

#include <span>
#include <string>
#include <string_view>

#include "snapshot/capture/safety/process_memory.hpp"
#include "snapshot/capture/types/typing.hpp"

// The words of refusals. A subject is what holds the problem: "`log` in import_rows
// (import.cpp:41)".

namespace perdure::detail {

/// Such as "import_rows (import.cpp:41)", or as much of that as the executable tells.
std::string name_of_call(Program& program, Address return_address);

std::string subject_of(const Origin& origin);
/// The variable if there is one, or else `what` in the function of that call.
std::string subject_of(Program& program, const std::optional<Origin>& origin, std::string_view what,
                       Address return_address);
/// By the call that allocated it if that is the user's, and otherwise by the coroutine's function.
std::string subject_of(Program& program, const Block& block, const Image& image,
                       std::span<const Frame> frames);

/// `return_address`, unless that is in perdure or the standard library. Then the pending call of
/// the innermost function of the user, if there is one.
Address users_call(Program& program, Address return_address, std::span<const Frame> frames);

/// Such as "the process heap".
std::string name_of(const ForeignMemory& memory);

// These complete "cannot snapshot: ", with a remedy.

std::string pointer_offence(const std::string& subject, const ForeignMemory& target);
/// For a word that may be unused, where no trap could tell.
std::string untrappable_offence(const std::string& cause);
/// `subject` is optimized out, and may point to `variable`.
std::string thread_variable_offence(const std::string& subject, std::string_view variable);
/// For a file, `handle` is its `FILE*` if that is known.
std::string resource_offence(const std::string& subject, HazardObserver::Resource kind,
                             std::uint64_t handle = 0);
std::string descriptor_offence(const std::string& subject, int descriptor);
std::string nested_coroutine_offence(const std::string& subject);
/// `caller` is the return address of the call into the library, or 0 if that is not known.
std::string library_frame_offence(Program& program, Address pc, Address caller);
std::string shared_block_offence(Program& program, const std::string& subject, Address global);
/// `user` may use `variable`, which a coroutine initialized.
std::string static_offence(const std::string& user, const std::string& variable);

}  // namespace perdure::detail
