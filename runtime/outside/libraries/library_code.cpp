#include "runtime/outside/libraries/library_code.hpp"

#include <algorithm>

#include "runtime/outside/libraries/call_hooks.hpp"
#include "runtime/outside/libraries/code_paths.hpp"
#include "snapshot/program/code/exception_table.hpp"

namespace perdure::detail {
namespace {

using ControlFlow = Instruction::Flow;

Address absolute_address(const Instruction& instruction) {
  const auto& operand = instruction.operand;
  return operand && operand->base == Register::none && operand->index == Register::none
             ? operand->displacement
             : 0;
}

/// The slot that an entry of the procedure linkage table jumps through, or 0.
Address slot_of_stub(Address entry) {
  for (const Instruction& instruction : decode({entry, entry + stub_bytes})) {
    if (instruction.flow == ControlFlow::jump) return absolute_address(instruction);
    if (instruction.flow != ControlFlow::next || instruction.writes != 0) break;
  }
  return 0;
}

RegisterSet registers_read_by(Address entry, int depth) {
  // Where the code cannot be followed, the first two are the likely ones.
  constexpr RegisterSet likely = only(argument_registers[0]) | only(argument_registers[1]);
  const auto table = exception_table_at(entry);
  if (depth == 0 || !table || table->code.begin != entry) return likely;
  RegisterSet arguments = 0;
  for (const Register argument : argument_registers) arguments |= only(argument);
  RegisterSet read = 0;
  follow_paths(
      decode(table->code), arguments, {},
      [&](const Instruction& instruction, RegisterSet& intact) {
        read |= intact & instruction.reads;
        if ((intact & ~read) != 0 && leaves_function(instruction, table->code)) {
          read |= intact & registers_read_by(instruction.target, depth - 1);
        }
        intact &= ~instruction.writes;
      },
      [](RegisterSet& into, RegisterSet more) {
        const bool grows = (more & ~into) != 0;
        into |= more;
        return grows;
      });
  return read;
}

/// What a register has to do with a variable.
struct Lead {
  enum class Kind : std::uint8_t { none, address, inside, value };

  Kind kind = Kind::none;
  Address variable = 0;
  std::uint8_t size = 0;

  friend bool operator==(const Lead&, const Lead&) = default;
};
using Leads = std::array<Lead, register_count + 1>;

/// Follows the variables' addresses and values through one function's registers.
class AccessFinder {
 public:
  AccessFinder(const Module& module, Range code) : module_(module), code_(code) {}

  std::vector<LibraryCode::Access> find() && {
    follow_paths(
        decode(code_), Leads{}, {},
        [&](const Instruction& instruction, Leads& leads) { step(instruction, leads); },
        [&](Leads& into, const Leads& more) { return merge(into, more); });
    return std::move(accesses_);
  }

 private:
  static Lead& of(Leads& leads, Register which) { return leads[static_cast<std::size_t>(which)]; }

  void add(const Lead& lead, bool reads, bool writes, bool updates = false) {
    if (lead.kind == Lead::Kind::none) return;
    accesses_.push_back({at_, code_.begin, lead.variable, lead.size, reads, writes, updates,
                         lead.kind == Lead::Kind::value});
  }

  bool merge(Leads& into, const Leads& more) {
    bool has_grown = false;
    for (std::size_t i = 0; i < register_count; ++i) {
      if (more[i].kind == Lead::Kind::none || more[i] == into[i]) continue;
      if (into[i].kind == Lead::Kind::none ||
          (into[i].kind == Lead::Kind::value && more[i].kind != Lead::Kind::value)) {
        add(into[i], true, true);
        into[i] = more[i];
        has_grown = true;
      } else if (into[i].variable != more[i].variable) {
        add(more[i], true, true);
      } else if (into[i].kind == Lead::Kind::address) {
        into[i].kind = Lead::Kind::inside;
        has_grown = true;
      }
    }
    return has_grown;
  }

  /// Returns what an operand that is read, or only computed, gives to the registers it is put in.
  Lead use_operand(const Instruction& instruction, const Operand& operand, Leads& leads) {
    const Address absolute = absolute_address(instruction);
    Lead lead = of(leads, operand.base);
    if (lead.kind == Lead::Kind::none) lead = of(leads, operand.index);
    if (module_.variables.contains(absolute)) {
      lead = {Lead::Kind::address, absolute};
    } else if (operand.size == sizeof(Address) && module_.relocated_constants.contains(absolute) &&
               module_.variables.contains(load_word(absolute))) {
      // It is exported, so other modules may read it.
      lead = {Lead::Kind::address, load_word(absolute)};
      add(lead, true, false);
      return lead;
    } else if (lead.kind == Lead::Kind::address &&
               (operand.index != Register::none || operand.displacement != 0)) {
      lead.kind = Lead::Kind::inside;
    }
    if (operand.size == 0) return lead;

    if (lead.kind == Lead::Kind::address) lead.size = operand.size;
    const bool updates = operand.is_read && operand.is_written && instruction.writes == 0;
    add(lead, operand.is_read && !updates, operand.is_written, updates);
    if (lead.kind == Lead::Kind::none || operand.size != sizeof(Address)) return {};
    lead.kind = Lead::Kind::value;
    return lead;
  }

  void step(const Instruction& instruction, Leads& leads) {
    at_ = instruction.address;
    const auto& operand = instruction.operand;
    Lead result = operand ? use_operand(instruction, *operand, leads) : Lead{};

    RegisterSet handed_on = instruction.stores;
    if (leaves_function(instruction, code_)) {
      for (const Register argument : argument_registers) handed_on |= only(argument);
    }
    if (instruction.flow == ControlFlow::leave) handed_on = only(result_register);
    const RegisterSet addressing = operand ? only(operand->base) | only(operand->index) : 0;
    for (std::size_t i = 0; i < register_count; ++i) {
      const RegisterSet which = only(static_cast<Register>(i));
      if ((handed_on & which) != 0) add(leads[i], true, true);
      if ((instruction.reads & ~addressing & which) != 0 && leads[i].kind != Lead::Kind::none &&
          (result.kind == Lead::Kind::none || leads[i].kind != Lead::Kind::value)) {
        result = leads[i];
        if (result.kind == Lead::Kind::address) result.kind = Lead::Kind::inside;
      }
    }
    if (instruction.flow == ControlFlow::call) result = {};
    for (std::size_t i = 0; i < register_count; ++i) {
      if ((instruction.writes & only(static_cast<Register>(i))) != 0) leads[i] = result;
    }
    of(leads, stack_register) = {};
  }

  const Module& module_;
  Range code_;
  Address at_ = 0;
  std::vector<LibraryCode::Access> accesses_;
};

}  // namespace

unsigned arguments_read_by(Address entry) {
  constexpr int depth = 2;
  const RegisterSet read = registers_read_by(entry, depth);
  unsigned arguments = 0;
  for (std::size_t n = 0; n < argument_registers.size(); ++n) {
    if ((read & only(argument_registers[n])) != 0) arguments |= 1U << n;
  }
  return arguments;
}

LibraryCode::LibraryCode(const Library& library)
    : module_(library.module), loader_slots_(library.loader_slots) {
  // The file may have been replaced since it was loaded.
  if (build_id_of(open_elf(module_.path)) == library.identity) symbols_.emplace(module_);
  for (Address at = module_.code.begin; at < module_.code.end;) {
    const auto table = exception_table_at(at);
    if (table) summarize(table->code);
    at = table ? table->code.end : at + 1;
  }
}

void LibraryCode::summarize(Range code) {
  Summary& summary = functions_[code.begin];
  summary.code = code;
  for (const Instruction& instruction : decode(code)) {
    Address named = absolute_address(instruction);
    bool is_computed = instruction.operand && instruction.operand->size == 0;
    if (leaves_function(instruction, code)) {
      const bool is_direct = module_.code.contains(instruction.target);
      const Address slot = is_direct ? slot_of_stub(instruction.target) : named;
      // A variable may have had any value.
      const bool is_fixed =
          module_.relocated_constants.contains(slot) || loader_slots_.contains(slot);
      summary.calls.push_back({instruction.address, code.begin,
                               is_direct && !is_fixed ? instruction.target : 0,
                               is_fixed ? slot : 0});
      if (is_fixed) continue;
    }
    if (!is_computed && module_.relocated_constants.contains(named)) {
      named = peek_word(named);
      is_computed = true;
    }
    if (!module_.variables.contains(named)) continue;
    summary.mentions_variables = true;
    mentions_.emplace(named, code.begin);
    if (is_computed) objects_.insert(named);
  }
}

const std::vector<LibraryCode::Access>& LibraryCode::accesses_in(Address function) {
  Summary& summary = functions_.at(function);
  if (summary.accesses) return *summary.accesses;
  return summary.accesses.emplace(summary.mentions_variables
                                      ? AccessFinder{module_, summary.code}.find()
                                      : std::vector<Access>{});
}

std::vector<LibraryCode::Access> LibraryCode::accesses_of(Address byte) {
  constexpr std::uint64_t widest_bytes = 64;
  const auto next = objects_.upper_bound(byte);
  Range object;
  if (const Symbol* symbol = symbols_ ? symbols_->at(byte) : nullptr) {
    object = symbol->memory;
  } else if (next != objects_.begin()) {
    object = {*std::prev(next), *std::prev(next) + 1};
  }
  std::set<Address> functions;
  for (const Range near : {Range{byte - widest_bytes, byte + 1}, object}) {
    const auto end = mentions_.lower_bound(near.end);
    for (auto at = mentions_.lower_bound(near.begin); at != end; ++at) functions.insert(at->second);
  }

  std::vector<Access> found;
  for (const Address function : functions) {
    std::ranges::copy_if(accesses_in(function), std::back_inserter(found),
                         [&](const Access& access) {
                           return access.size == 0 ? object.contains(access.variable)
                                                   : byte - access.variable < access.size;
                         });
  }
  return found;
}

bool LibraryCode::may_write(Address entry, bool has_run) {
  std::set<Address> seen{entry};
  for (std::vector<Address> pending{entry}; !pending.empty();) {
    const Address function = pending.back();
    pending.pop_back();
    if (!has_function(function) || std::ranges::any_of(accesses_in(function), &Access::writes)) {
      return true;
    }
    for (const Call& call : calls_in(function)) {
      const Address next = callee(call);
      if (next != 0 && seen.insert(next).second) pending.push_back(next);
      if (next != 0) continue;
      if (call.slot == 0) return true;
      // A slot that still leads into this library's table has never been called through.
      const Address target = behind_stub(peek_word(call.slot));
      if (module_.code.contains(target) ? !has_run : process_libraries().at(target) != nullptr)
        return true;
    }
  }
  return false;
}

std::span<const LibraryCode::Call> LibraryCode::calls_in(Address function) const {
  return functions_.at(function).calls;
}

std::vector<LibraryCode::Call> LibraryCode::calls_of(Address function) const {
  std::vector<Call> found;
  for (const auto& [begin, summary] : functions_) {
    std::ranges::copy_if(summary.calls, std::back_inserter(found), [&](const Call& call) {
      return call.function != function && callee(call) == function;
    });
  }
  return found;
}

Address LibraryCode::callee(const Call& call) const {
  if (call.slot != 0) return has_function(peek_word(call.slot)) ? peek_word(call.slot) : 0;
  // A function's cold part jumps back into its middle.
  const auto after = functions_.upper_bound(call.target);
  const bool is_inside =
      after != functions_.begin() && std::prev(after)->second.code.contains(call.target);
  return is_inside ? std::prev(after)->first : 0;
}

std::set<Address> LibraryCode::only_after(Address function, Decision decision) const {
  const std::vector<Instruction> code = decode(functions_.at(function).code);
  const auto reached = [&](Decision barred) {
    return follow_paths(
        code, true, barred, [](const Instruction&, bool&) {}, [](bool&, bool) { return false; });
  };
  const auto with = reached({});
  const auto without = reached(decision);
  std::set<Address> found;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (with[i] && !without[i]) found.insert(code[i].address);
  }
  return found;
}

}  // namespace perdure::detail
