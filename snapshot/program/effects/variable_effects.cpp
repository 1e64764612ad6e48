#include "snapshot/program/effects/variable_effects.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace perdure::detail {
namespace {

constexpr std::uint8_t all_depths = (2 << Origin::max_depth) - 1;

Touch touch_of(const Effect& effect) {
  const int depth = effect.value.depth;
  const auto from = [](int first) {
    return static_cast<std::uint8_t>(all_depths >> first << first);
  };
  const auto just = [](int which) { return static_cast<std::uint8_t>(1 << which); };
  Touch touch;
  if (effect.kind == Effect::Kind::use && depth != 0)
    touch.reads = depth == Origin::max_depth ? from(depth - 1) : just(depth - 1);
  if (effect.kind == Effect::Kind::write) touch.may_write = touch.writes = just(depth);
  if (effect.kind == Effect::Kind::escape) touch.may_write = touch.reads = from(depth);
  // Unknown code may call an object's virtual functions.
  touch.is_called =
      effect.kind == Effect::Kind::call || (effect.kind == Effect::Kind::escape && depth <= 1);
  touch.is_called_by_body = touch.is_called && !effect.is_outside;
  if (effect.is_outside) touch.reads = 0;
  return touch;
}

void add_touch(Touches& touches, Range variable, const Touch& touch) {
  std::vector<Touch>& all = touches[variable.begin];
  const auto same = std::ranges::find(all, touch.bytes, &Touch::bytes);
  if (same == all.end()) return all.push_back(touch);
  same->reads |= touch.reads;
  same->writes |= touch.writes;
  same->may_write |= touch.may_write;
  same->is_called = same->is_called || touch.is_called;
  same->is_called_by_body = same->is_called_by_body || touch.is_called_by_body;
}

}  // namespace

VariableEffects::VariableEffects(const Module& executable, const Symbols& symbols,
                                 RuntimeCode runtime, std::function<bool(Address)> returns_nothing)
    : executable_(executable),
      map_(executable, symbols),
      callees_(executable, symbols, std::move(runtime)),
      summaries_(executable, symbols, callees_),
      returns_nothing_(std::move(returns_nothing)) {}

Touches VariableEffects::from(std::span<const Address> roots, const std::set<Address>& steps) {
  enum class Way : std::uint8_t { called, initializes, mentioned };
  struct Visit {
    Address address = 0;
    bool is_outside = false;
    Way way = Way::called;
  };
  std::vector<Visit> pending;
  std::set<std::tuple<Address, bool, Way>> seen;
  const auto visit = [&](std::span<const Address> addresses, bool is_outside, Way way) {
    for (const Address address : addresses) {
      if (seen.emplace(address, is_outside, way).second)
        pending.push_back({address, is_outside, way});
    }
  };
  for (const Address root : roots) {
    visit(std::array{root & ~outside_mark}, (root & outside_mark) != 0, Way::mentioned);
  }

  Touches touches;
  while (!pending.empty()) {
    const Visit next = pending.back();
    pending.pop_back();
    if (next.way != Way::mentioned) {
      const Summary& summary = summaries_.of(next.address);
      const bool is_outside = next.is_outside || summary.goes_outside;
      for (Effect effect : summary.on_variables) {
        effect.is_outside = effect.is_outside || is_outside;
        if (next.way == Way::called) add(effect, touches);
      }
      visit(summary.callees, is_outside, next.way);
      visit(summary.initializers, is_outside, Way::initializes);
      visit(summary.mentions, is_outside, Way::mentioned);
      continue;
    }

    std::vector<Address> targets;
    if (executable_.is_among_variables(next.address)) targets.push_back(next.address);
    map_.add_targets(next.address, targets);
    for (const Address target : targets) {
      if (executable_.is_among_variables(target)) {
        add({.value = {.root = target},
             .kind = Effect::Kind::escape,
             .is_outside = next.is_outside},
            touches);
      } else if (!map_.is_function(target)) {
        visit({&target, 1}, next.is_outside, Way::mentioned);
      } else if (!steps.contains(target)) {
        const Callee& callee = callees_.at(target);
        for (Effect effect : callee.on_variables) {
          effect.is_outside = next.is_outside;
          add(effect, touches);
        }
        if (callee.kind != Callee::Kind::followed) continue;
        visit({&callee.entry, 1}, next.is_outside, Way::called);
        add_results(callee.entry, next.is_outside, touches);
      }
    }
  }
  return touches;
}

// No summary tells what becomes of the result of a call through a pointer.
void VariableEffects::add_results(Address function, bool is_outside, Touches& touches) {
  const Summary& summary = summaries_.of(function);
  for (const Origins& result : std::span{summary.results}.first(2)) {
    for (const Origin& origin : result) {
      if (!origin.is_variable() || returns_nothing_(function)) continue;
      add({.value = origin, .kind = Effect::Kind::use, .is_outside = is_outside}, touches);
      if (!origin.is_number)
        add({.value = origin, .kind = Effect::Kind::escape, .is_outside = is_outside}, touches);
    }
  }
}

void VariableEffects::add(const Effect& effect, Touches& touches) const {
  if (effect.kind == Effect::Kind::step) return;
  const Origin& value = effect.value;
  Touch touch = touch_of(effect);
  const std::uint8_t size = value.depth == 0 ? effect.size : value.size;
  if (!value.is_exact || size == 0) {
    std::vector<Range> variables = map_.meant_by(value.root);
    if (value.offset != 0) variables.push_back(map_.at(value.address()));
    for (const Range variable : variables) {
      touch.bytes = variable;
      if (variable.size() != 0) add_touch(touches, variable, touch);
    }
    return;
  }

  const Range variable = map_.at(value.address());
  if (variable.size() == 0) return;
  touch.bytes = {value.address(), value.address() + size};
  if (!map_.is_stripped()) touch.bytes.end = std::min(touch.bytes.end, variable.end);
  add_touch(touches, variable, touch);

  // What is done through a pointer to another variable is done to that.
  if (value.depth == 0 || size != sizeof(Address) || !executable_.variables.contains(touch.bytes))
    return;
  if (const Address target = peek_word(value.address()); executable_.variables.contains(target)) {
    Effect onward = effect;
    onward.value = {.root = target, .depth = value.depth, .is_exact = false};
    if (value.depth == Origin::max_depth) add(onward, touches);
    --onward.value.depth;
    add(onward, touches);
  }
}

}  // namespace perdure::detail
