#include "snapshot/program/effects/value_flow.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include "snapshot/program/effects/flow_state.hpp"

namespace perdure::detail {
namespace {

using Control = Instruction::Flow;

/// A value with more origins than this is let escape, which keeps the sets small.
constexpr std::size_t max_origins = 24;
constexpr unsigned max_visits = 24;
/// How far the stack pointer is taken to move when the distance is not a constant.
constexpr std::int32_t unknown_stack_bytes = 1 << 16;
/// How far above the stack pointer a store is taken to be that of an argument.
constexpr std::int64_t most_stack_argument_bytes = 64;
constexpr std::uint8_t word_bytes = sizeof(Address);

template <class Visit>
void for_each_cell(CellSet cells, Visit visit) {
  for (; cells != 0; cells &= cells - 1) visit(static_cast<Cell>(std::countr_zero(cells)));
}

/// Whether `value` came from the very bytes that `address` points to, as a counter's does.
bool goes_back(const Origin& value, const Origin& address) {
  return value.root == address.root &&
         value.depth == std::min<int>(address.depth + 1, Origin::max_depth) &&
         value.is_exact == address.is_exact && (!value.is_exact || value.offset == address.offset);
}

}  // namespace

/// One pass over one function.
class Summaries::ValueFlow {
 public:
  ValueFlow(Summaries& owner, const std::set<Address>& under_way)
      : owner_(owner), executable_(owner.executable_), under_way_(under_way) {}

  /// It is not complete if it has `missing` callees.
  Summary run(Address entry) {
    for (const Register argument : argument_registers) start_with(cell_of(argument));
    for (Cell i = 0; i < convention.vector_arguments; ++i) start_with(first_vector_cell + i);
    if (owner_.part_at(entry) == nullptr) {
      call({}, {});
      note_return();
    }
    go_to(entry);
    while (!pending_.empty()) follow(pending_.extract(pending_.begin()).value());

    for (const Effect& effect : effects_) {
      if (effect.kind == Effect::Kind::step && !may_call(effect.value.root))
        mentions_.erase(effect.value.root);
      // It may prove to be a step's function too, and would then not count as mentioned.
      if (effect.kind == Effect::Kind::call && effect.value.depth == 0 &&
          executable_.code.contains(effect.value.root)) {
        const Callee& callee = owner_.callees_.at(effect.value.root);
        if (callee.kind == Callee::Kind::followed) callees_.insert(callee.entry);
      }
    }
    for (Effect effect : effects_) {
      if (executable_.code.contains(effect.value.root)) continue;
      effect.is_outside = effect.is_outside || summary_.goes_outside;
      (effect.value.is_variable() ? summary_.on_variables : summary_.on_arguments)
          .push_back(effect);
    }
    if (summary_.goes_outside) summary_.results = {};
    summary_.callees.assign(callees_.begin(), callees_.end());
    summary_.initializers.assign(initializers_.begin(), initializers_.end());
    summary_.mentions.assign(mentions_.begin(), mentions_.end());
    return std::move(summary_);
  }

  std::set<Address> missing;

 private:
  struct Join {
    FlowState state;
    unsigned visits = 0;
  };
  /// The flags of the effects being noted.
  struct Manner {
    bool is_guess = false;
    bool is_outside = false;
  };

  [[nodiscard]] bool may_call(Address function) const {
    return std::ranges::any_of(effects_, [&](const Effect& effect) {
      return effect.kind == Effect::Kind::call && effect.value.root == function;
    });
  }

  void start_with(Cell cell) {
    now_.cells[cell] = Origins{{.root = cell, .is_number = cell >= first_vector_cell}};
    now_.fresh |= only_cell(cell);
  }

  // Control.

  void go_to(Address address) {
    const auto [join, is_new] = joins_.try_emplace(address);
    if (is_new) join->second.state = now_;
    if (is_new || (join->second.state.add(now_) && join->second.visits < max_visits))
      pending_.insert(address);
  }

  void follow(Address start) {
    const Part* part = owner_.part_at(start);
    if (part == nullptr) return;
    Join& join = joins_.at(start);
    ++join.visits;
    now_ = join.state;
    for (auto at = std::ranges::lower_bound(part->operations, start, {}, &Operation::address);
         at != part->operations.end(); ++at) {
      if (at->address != start && std::ranges::binary_search(part->joins, at->address))
        return go_to(at->address);
      if (!step(*at, *part)) return;
    }
  }

  /// Returns whether the next instruction may follow.
  bool step(const Operation& operation, const Part& part) {
    switch (operation.flow) {
      case Control::next:
        move_values(operation, part);
        return true;
      case Control::call:
        return call_and_catch(operation, part);
      case Control::branch:
        if (decided_ && decided_->branch == operation.address) {
          go_to(decided_->next);
          return false;
        }
        for_each_cell(operation.reads, [&](Cell cell) { use(value_in(cell)); });
        jump(operation, part);
        return true;
      case Control::jump:
        jump(operation, part);
        return false;
      case Control::leave:
        note_return();
        return false;
      case Control::trap:
        break;
    }
    return false;
  }

  void jump(const Operation& operation, const Part& part) {
    if (part.table.code.contains(operation.target) || (operation.target != 0 && now_.stack != 0))
      return go_to(operation.target);
    if (operation.target == 0 && !part.cases.empty()) {
      const bool follows_sum =
          &operation != part.operations.data() && (&operation)[-1].kind == Operation::Kind::adjust;
      if (follows_sum || operation.places[0].is_scaled || now_.stack != 0) {
        use(inputs_of(operation, part));
        for (const Address target : part.cases) go_to(target);
        return;
      }
    }
    const FlowState before = now_;
    now_.stack += call_frame_bytes;
    if (transfer(operation, part)) note_return();
    now_ = before;
  }

  bool call_and_catch(const Operation& operation, const Part& part) {
    const bool returns = transfer(operation, part);
    for (const auto& site : part.table.call_sites) {
      if (site.calls.contains(operation.address)) go_to(site.landing_pad);
    }
    return returns;
  }

  void note_return() {
    summary_.returns = true;
    if (now_.is_initializing) return;
    for (std::size_t i = 0; i < convention.results.size(); ++i) {
      for (const Origin& origin : now_.cells[convention.results[i]]) {
        if (!origin.is_in_frame() && !executable_.code.contains(origin.root))
          summary_.results[i].add(origin);
      }
    }
  }

  // Calls. Each returns whether the callee may return.

  bool transfer(const Operation& operation, const Part& part) {
    if (operation.target != 0) return call(owner_.callees_.at(operation.target), {});
    const Place& place = operation.places[0];
    const auto slot = static_cast<Address>(place.displacement);
    if (operation.place_count == 1 && place.base == no_cell && place.index == no_cell &&
        (executable_.code_and_constants().contains(slot) ||
         !owner_.symbols_.import_at(slot).empty())) {
      return call(owner_.callees_.through(slot), {});
    }
    return call({}, inputs_of(operation, part));
  }

  bool call(Callee callee, const Origins& pointer) {
    using Kind = Callee::Kind;
    note(pointer, Effect::Kind::call);
    use(pointer);
    if (!now_.is_initializing)
      effects_.insert(callee.on_variables.begin(), callee.on_variables.end());
    Origins pushed = std::exchange(now_.pushed, {});
    if (!std::exchange(now_.may_pass_on_stack, false)) pushed = {};
    if (callee.kind == Kind::marks_step)
      note(now_.cells[cell_of(argument_registers[0])], Effect::Kind::step);
    if (callee.kind == Kind::begins_initializer || callee.kind == Kind::ends_initializer)
      now_.is_initializing = callee.kind == Kind::begins_initializer;
    if (callee.kind == Kind::followed && now_.is_initializing) {
      initializers_.insert(callee.entry);
    } else if (callee.kind == Kind::followed) {
      callees_.insert(callee.entry);
      const auto found = owner_.done_.find(callee.entry);
      if (found != owner_.done_.end()) return apply(found->second);
      const bool is_recursive = under_way_.contains(callee.entry);
      if (!is_recursive) missing.insert(callee.entry);
      callee.kind = is_recursive ? Kind::unknown : Kind::inert;
    }
    summary_.goes_outside = summary_.goes_outside || callee.kind == Kind::goes_outside;

    Origins result;
    if (callee.kind >= Kind::reader) {
      const CellSet arguments = likely_arguments();
      for (std::size_t i = 0; i < callee.arguments; ++i) {
        const Cell cell = cell_of(argument_registers[i]);
        manner_.is_guess = i != 0;
        if ((arguments & only_cell(cell)) != 0) pass(now_.cells[cell], callee.kind, i == 0);
      }
      if (callee.arguments == argument_registers.size() &&
          (arguments & only_cell(cell_of(argument_registers.back()))) != 0) {
        pass(pushed, callee.kind, false);
      }
      if (callee.is_variadic) callee.floats = now_.variadic_floats;
      manner_.is_guess = !callee.floats;
      for_each_cell(callee.floats ? only_cell(*callee.floats) - 1 : arguments >> first_vector_cell,
                    [&](Cell cell) { use(now_.cells[first_vector_cell + cell]); });
      manner_ = {};
      if (callee.kind == Kind::finder || callee.kind == Kind::filler)
        result = now_.cells[cell_of(argument_registers[0])].blurred();
    }
    overwrite(convention.overwritten);
    now_.cells[convention.results[0]] = std::move(result);
    return callee.kind != Kind::dead_end;
  }

  void pass(const Origins& argument, Callee::Kind callee, bool is_first) {
    use(argument);
    if (callee == Callee::Kind::unknown ||
        callee == (is_first ? Callee::Kind::printer : Callee::Kind::inspector)) {
      return escape(argument);
    }
    if (is_first && callee == Callee::Kind::filler) return write(argument.blurred(), 0);
    Origins content = argument;
    for (int depth = 0; depth < Origin::max_depth; ++depth) {
      content = load(content.blurred(), word_bytes);
      use(content);
    }
  }

  /// Arguments fill their registers in order, so none comes after a register that was not set.
  [[nodiscard]] CellSet likely_arguments() const {
    CellSet cells = only_cell(stack_cell);
    for (const Register argument : argument_registers) {
      if ((now_.fresh & only_cell(cell_of(argument))) == 0) break;
      cells |= only_cell(cell_of(argument));
    }
    for (Cell i = 0; i < convention.vector_arguments; ++i) {
      if ((now_.fresh & only_cell(first_vector_cell + i)) == 0) break;
      cells |= only_cell(first_vector_cell + i);
    }
    return cells;
  }

  bool apply(const Summary& callee) {
    const CellSet arguments = likely_arguments();
    for (const Effect& effect : callee.on_arguments) {
      const auto cell = static_cast<Cell>(effect.value.root);
      if (effect.is_guess && (arguments & only_cell(cell)) == 0) continue;
      manner_ = {effect.is_guess, effect.is_outside};
      const Origins value = as_the_caller_has_it(effect.value);
      if (effect.kind == Effect::Kind::use) use(value);
      if (effect.kind == Effect::Kind::write) write(value, effect.size);
      if (effect.kind == Effect::Kind::escape) escape(value);
      if (effect.kind >= Effect::Kind::call) note(value, effect.kind);
    }
    manner_ = {};

    std::array<Origins, 4> results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      for (const Origin& origin : callee.results[i]) results[i].add(as_the_caller_has_it(origin));
    }
    // Compilers keep values in the registers that they know a callee to leave alone.
    overwrite(callee.overwritten);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Cell cell = convention.results[i];
      if ((callee.overwritten & only_cell(cell)) != 0) now_.cells[cell] = bounded(results[i]);
    }
    return callee.returns;
  }

  Origins as_the_caller_has_it(const Origin& origin) {
    if (origin.is_variable()) return Origins{origin};
    const std::int64_t bias = origin.root == stack_cell ? -call_frame_bytes : 0;
    Origins value = value_in(static_cast<Cell>(origin.root)).moved_by(origin.offset + bias);
    if (!origin.is_exact) value = value.blurred();
    for (int depth = 0; depth < origin.depth; ++depth) {
      const bool is_sized = depth == 0 && origin.size != 0;
      value = load(depth == 0 ? value : value.blurred(), is_sized ? origin.size : word_bytes);
    }
    for (int more = 0; origin.depth == Origin::max_depth && more < Origin::max_depth; ++more) {
      value.add(load(value.blurred(), word_bytes));
    }
    return origin.is_number ? value.as_number() : value;
  }

  void overwrite(CellSet cells) {
    cells &= convention.overwritten;
    summary_.overwritten |= cells;
    for_each_cell(cells, [&](Cell cell) { now_.cells[cell] = {}; });
    // A floating-point result is where the next call wants it.
    now_.fresh = (now_.fresh & ~cells) | only_cell(first_vector_cell);
  }

  // Values.

  void move_values(const Operation& operation, const Part& part) {
    using Kind = Operation::Kind;
    Origins value;
    if (operation.kind == Kind::drop_frame) {
      set(stack_cell, now_.cells[cell_of(frame_register)].moved_by(word_bytes));
      return set(cell_of(frame_register), {});
    }
    if (operation.kind == Kind::pop) {
      value = load(value_in(stack_cell), word_bytes);
      now_.stack += word_bytes;
    } else {
      value = bounded(inputs_of(operation, part));
    }
    if (operation.kind == Kind::push) {
      now_.stack -= word_bytes;
      now_.may_pass_on_stack |= now_.pushed.add(value);
      return store(value_in(stack_cell), word_bytes, value);
    }

    for (const Place& place : std::span{operation.places}.first(operation.place_count)) {
      if (!place.is_written) continue;
      store(accessed(place), place.size, value);
      if (place.base == stack_cell && place.displacement >= 0 &&
          place.displacement < most_stack_argument_bytes)
        now_.pushed.add(value);
    }
    if ((operation.writes & only_cell(convention.variadic_count)) != 0) {
      now_.variadic_floats = static_cast<std::uint8_t>(
          std::min<std::uint64_t>(operation.constant, convention.vector_arguments));
    }
    for_each_cell(operation.writes,
                  [&](Cell cell) { set(cell, cell == flags_cell ? value.as_number() : value); });
    note_spent(operation);
  }

  /// What a counter leaves in the registers must not pass for the arguments of the next call.
  /// Unoptimized code sets each argument anew, and computes in all but the first two's registers.
  void note_spent(const Operation& operation) {
    const bool stores = operation.places[0].is_written && operation.places[0].base != stack_cell;
    const bool sums = (operation.writes & only_cell(flags_cell)) != 0 &&
                      operation.writes != only_cell(flags_cell);
    CellSet spent = stores ? ~(only_cell(first_vector_cell) - 1) : 0;
    if (now_.has_frame_pointer && (stores || sums))
      spent =
          ~(only_cell(cell_of(argument_registers[0])) | only_cell(cell_of(argument_registers[1])));
    now_.fresh &= ~(spent & operation.reads & ~operation.writes);
  }

  Origins inputs_of(const Operation& operation, const Part& part) {
    using Kind = Operation::Kind;
    Origins value;
    for_each_cell(operation.reads, [&](Cell cell) {
      const bool is_subtracted = (operation.subtracts & only_cell(cell)) != 0;
      value.add(is_subtracted ? value_in(cell).as_number() : value_in(cell));
    });
    for (const Place& place : std::span{operation.places}.first(operation.place_count)) {
      if (place.is_read) {
        value.add(read(place, {operation.address, part.table.code.end}));
      } else if (!place.is_written) {
        value.add(located(place));
      }
    }
    if (operation.kind == Kind::adjust) {
      const Origins of_thread = thread_variables_in(value);
      value = of_thread.size() != 0 && has_thread_pointer(value) ? of_thread : value.blurred();
    }
    if (operation.kind == Kind::compute && operation.flow == Control::next)
      value = value.as_number();
    value.add(mention(operation.constant));
    return value;
  }

  /// `code` begins with the instruction.
  Origins read(const Place& place, Range code) {
    const auto absolute = static_cast<Address>(place.displacement);
    if (place.base == no_cell && place.index == no_cell) {
      if (place.is_of_thread && absolute == 0) return Origins{{.root = any_thread}};
      if (!place.is_of_thread && executable_.code_and_constants().contains(absolute)) {
        Origins words;
        for (Address at = 0; at + word_bytes <= place.size; at += word_bytes) {
          words.add(mention(peek_word(absolute + at)));
        }
        return words;
      }
    }
    const Origins address = accessed(place);
    if (place.size == 1 && address.size() == 1 && is_thread_guard(*address.begin()))
      decided_ = branch_if_set(code);
    return load(address, place.size == 0 ? word_bytes : place.size);
  }

  [[nodiscard]] bool is_thread_guard(const Origin& origin) const {
    if (origin.depth != 0 || !executable_.thread_variables.contains(origin.root)) return false;
    const Symbol* symbol = owner_.symbols_.at(origin.address());
    return symbol != nullptr &&
           (symbol->name.starts_with("_ZGV") || symbol->name.starts_with("__tls_guard"));
  }

  /// The origin of a constant in the code.
  Origins mention(Address value) {
    if (value == 0) return {};
    if (executable_.code_and_constants().contains(value)) mentions_.insert(value);
    if (value - executable_.variables.begin <= executable_.variables.size() ||
        executable_.code.contains(value))
      return Origins{{.root = value}};
    if (executable_.thread_variables.contains(any_thread + value))
      return Origins{{.root = any_thread + value, .is_number = true}};
    return {};
  }

  static bool has_thread_pointer(const Origins& value) {
    return std::ranges::any_of(value, [](const Origin& one) { return one.root == any_thread; });
  }

  /// What the distances from the thread pointer in `value` lead to.
  static Origins thread_variables_in(const Origins& value) {
    Origins variables;
    for (const Origin& origin : value) {
      if (origin.is_variable() && origin.depth == 0 && origin.is_number)
        variables.add({.root = origin.root, .is_exact = origin.is_exact});
    }
    return variables;
  }

  /// The address of `place`, with the numbers that went into it.
  Origins located(const Place& place) {
    Origins address = value_in(place.base);
    if (place.index != no_cell)
      address.add(place.is_scaled ? value_in(place.index).as_number() : value_in(place.index));
    bool is_exact = place.index == no_cell;
    if (place.is_of_thread) address.add({.root = any_thread});
    if (const Origins of_thread = thread_variables_in(address);
        of_thread.size() != 0 && has_thread_pointer(address)) {
      address = of_thread;
    } else if (place.is_of_thread) {
      is_exact = is_exact && place.base == no_cell;
    }

    const auto absolute = static_cast<Address>(place.displacement);
    if (executable_.memory.contains(absolute)) {
      address = address.as_number();
      address.add(mention(absolute));
      is_exact = is_exact && place.base == no_cell;
    } else {
      address = address.moved_by(place.displacement);
    }
    return is_exact ? address : address.blurred();
  }

  Origins accessed(const Place& place) {
    const Origins address = located(place);
    use(address);
    return place.size != 0 ? address : address.blurred();
  }

  [[nodiscard]] Origins value_in(Cell cell) const {
    if (cell == stack_cell) return Origins{{.root = stack_cell, .offset = now_.stack}};
    return cell == no_cell ? Origins{} : now_.cells[cell];
  }

  void set(Cell cell, const Origins& value) {
    const auto frame = std::ranges::find_if(value, &Origin::is_in_frame);
    if (cell == stack_cell) {
      const bool is_known = frame != value.end() && frame->is_exact;
      now_.stack = is_known ? frame->offset : now_.stack - unknown_stack_bytes;
      return;
    }
    if (cell == cell_of(frame_register) && frame != value.end() && frame->offset == -word_bytes)
      now_.has_frame_pointer = true;
    now_.may_pass_on_stack |= cell == cell_of(argument_registers.back());
    now_.cells[cell] = value;
    now_.fresh |= only_cell(cell);
    summary_.overwritten |= only_cell(cell);
  }

  Origins bounded(const Origins& value) {
    if (value.size() <= max_origins) return value;
    escape(value);
    return {};
  }

  /// Visits the slots that `size` bytes at `address`, which is in the frame, may overlap.
  template <class Visit>
  void for_each_slot(const Origin& address, std::uint8_t size, Visit visit) {
    for (auto& [offset, slot] : now_.slots) {
      if (offset + slot.size > address.offset &&
          (!address.is_exact || offset < address.offset + size)) {
        visit(slot);
      }
    }
  }

  Origins load(const Origins& address, std::uint8_t size) {
    Origins value;
    for (Origin origin : address) {
      if (origin.is_number || origin.root == any_thread) continue;
      if (origin.is_in_frame()) {
        for_each_slot(origin, size, [&](const FrameSlot& slot) { value.add(slot.value); });
        // Above the return address are the arguments that did not fit in registers.
        if (origin.offset <= 0) continue;
      }
      if (origin.depth == 0) origin.size = origin.is_exact ? size : 0;
      if (origin.depth < Origin::max_depth) ++origin.depth;
      value.add(origin);
    }
    return size < word_bytes ? value.as_number() : value;
  }

  void store(const Origins& address, std::uint8_t size, const Origins& value) {
    write(address, size);
    const auto is_pointer = [](const Origin& origin) { return !origin.is_number; };
    const bool has_one_target = std::ranges::count_if(address, is_pointer) == 1;
    bool is_kept = false;
    for (const Origin& target : address) {
      if (!target.is_in_frame()) continue;
      is_kept = has_one_target && target.is_exact;
      if (is_kept) {
        std::erase_if(now_.slots, [&](const auto& slot) {
          return slot.first >= target.offset &&
                 slot.first + slot.second.size <= target.offset + size;
        });
      }
      if (value.size() == 0) continue;
      FrameSlot& slot = now_.slots[target.offset];
      slot.size = std::max({slot.size, size, std::uint8_t{1}});
      slot.value.add(value);
    }
    if (is_kept) return;
    for (const Origin& origin : value) {
      const auto is_its_source = [&](const Origin& target) { return goes_back(origin, target); };
      if (std::ranges::none_of(address, is_its_source)) escape(Origins{origin});
    }
  }

  // Effects.

  void note(const Origins& value, Effect::Kind kind, std::uint8_t size = 0) {
    if (now_.is_initializing) return;
    for (Origin origin : value) {
      const bool is_address = origin.is_variable() && origin.depth == 0;
      if (origin.is_in_frame() || origin.root == any_thread) continue;
      if (kind == Effect::Kind::use ? is_address : origin.is_number) continue;
      origin.is_number = false;
      if (origin.depth == 0 && kind == Effect::Kind::use) origin = {.root = origin.root};
      effects_.insert({origin, kind, origin.depth == 0 && origin.is_exact ? size : std::uint8_t{0},
                       manner_.is_guess && !origin.is_variable(), manner_.is_outside});
    }
  }

  void use(const Origins& value) { note(value, Effect::Kind::use); }
  void write(const Origins& address, std::uint8_t size) {
    note(address, Effect::Kind::write, size);
  }

  /// An object in the frame takes with it all that it holds, and its end is not known.
  void escape(Origins value) {
    for (bool has_grown = true; has_grown;) {
      const auto frame = std::ranges::find_if(value, &Origin::is_in_frame);
      has_grown = frame != value.end() && value.add(load(Origins{*frame}.blurred(), word_bytes));
    }
    use(value);
    note(value, Effect::Kind::escape);
  }

  Summaries& owner_;
  const Module& executable_;
  const std::set<Address>& under_way_;
  std::map<Address, Join> joins_;
  std::set<Address> pending_;
  FlowState now_;
  Manner manner_;
  /// The test of a `thread_local`'s guard, which is taken to find it initialized.
  std::optional<DecidedBranch> decided_;

  Summary summary_;
  std::set<Effect> effects_;
  std::set<Address> callees_;
  std::set<Address> initializers_;
  std::set<Address> mentions_;
};

// It does not recurse, since it may run on a coroutine's small stack.
const Summary& Summaries::of(Address entry) {
  std::set<Address> under_way;
  for (std::vector<Address> pending{entry}; !pending.empty();) {
    const Address function = pending.back();
    if (!done_.contains(function)) {
      if (under_way.insert(function).second && add_callees(function, under_way, pending)) continue;
      const auto flow = std::make_unique<ValueFlow>(*this, under_way);
      Summary summary = flow->run(function);
      if (!flow->missing.empty()) {
        pending.insert(pending.end(), flow->missing.begin(), flow->missing.end());
        continue;
      }
      done_.emplace(function, std::move(summary));
      under_way.erase(function);
    }
    pending.pop_back();
  }
  parts_.clear();
  return done_.at(entry);
}

bool Summaries::add_callees(Address function, const std::set<Address>& under_way,
                            std::vector<Address>& pending) {
  const Part* part = part_at(function);
  if (part == nullptr) return false;
  const std::size_t before = pending.size();
  for (const Operation& operation : part->operations) {
    if (operation.flow != Control::call || operation.target == 0) continue;
    const Callee& callee = callees_.at(operation.target);
    if (callee.kind == Callee::Kind::followed && !done_.contains(callee.entry) &&
        !under_way.contains(callee.entry)) {
      pending.push_back(callee.entry);
    }
  }
  return pending.size() != before;
}

const Summaries::Part* Summaries::part_at(Address pc) {
  const auto known = parts_.upper_bound(pc);
  if (known != parts_.end() && known->second.table.code.contains(pc)) return &known->second;
  auto table = executable_.memory.contains(pc) ? exception_table_at(pc) : std::nullopt;
  if (!table) return nullptr;
  const Range code = table->code;
  Part part{std::move(*table), decode_operations(code), {}, {}};

  const bool may_switch = std::ranges::any_of(part.operations, [](const Operation& operation) {
    return operation.flow == Control::jump && operation.target == 0;
  });
  const Range constants = executable_.code_and_constants();
  for (const Operation& operation : part.operations) {
    if (code.contains(operation.target)) part.joins.push_back(operation.target);
    const Place& place = operation.places[0];
    const auto jumps = static_cast<Address>(place.displacement);
    if (!may_switch || !constants.contains(jumps) || code.contains(jumps)) continue;
    // A table's length is not recorded. It may lead to the cold part, which is other code.
    for (std::size_t index = 0; constants.contains(jumps + (index + 1) * word_bytes); ++index) {
      const Address target = jump_table_entry(jumps, index, !place.is_read);
      if (std::ranges::binary_search(part.operations, target, {}, &Operation::address)) {
        part.cases.push_back(target);
      } else if (!constants.contains(target) || code.contains(target) ||
                 !exception_table_at(target)) {
        break;
      }
    }
  }
  std::ranges::sort(part.cases);
  part.cases.erase(std::unique(part.cases.begin(), part.cases.end()), part.cases.end());
  part.joins.insert(part.joins.end(), part.cases.begin(), part.cases.end());
  std::ranges::sort(part.joins);
  return &parts_.emplace(code.end, std::move(part)).first->second;
}

}  // namespace perdure::detail
