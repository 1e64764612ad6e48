#include "snapshot/program/debug/call_plan.hpp"

#include <dwarf.h>

#include <algorithm>

#include "snapshot/program/debug/dropped_variables.hpp"
#include "snapshot/program/debug/lifetime.hpp"
#include "snapshot/program/debug/names.hpp"
#include "snapshot/program/debug/type_reader.hpp"

namespace perdure::detail::debug {
namespace {

/// A function or inlined call, and then its blocks around the call, outermost first.
using Scopes = std::vector<Die>;

Die inner_scope_at(const Die& scope, Address pc) {
  for (const Die& child : scope.children()) {
    if (child.tag() != DW_TAG_lexical_block && child.tag() != DW_TAG_inlined_subroutine) continue;
    if (dwarf_haspc(child.raw(), pc) == 1) return child;
  }
  return {};
}

/// Outermost first.
std::vector<Scopes> activations_at(const Die& function, Address pc) {
  std::vector<Scopes> activations;
  for (Die scope = function; scope; scope = inner_scope_at(scope, pc)) {
    if (scope.tag() != DW_TAG_lexical_block) activations.emplace_back();
    activations.back().push_back(scope);
  }
  return activations;
}

std::vector<Die> variables_in(const Die& scope) {
  std::vector<Die> variables;
  for (const Die& child : scope.children()) {
    const int tag = child.tag();
    if (tag == DW_TAG_GNU_formal_parameter_pack) {
      std::ranges::copy(variables_in(child), std::back_inserter(variables));
    } else if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
               !child.origin().is_declaration()) {
      variables.push_back(child);
    }
  }
  return variables;
}

class VariableReader {
 public:
  VariableReader(TypeReader& types, const Die& function, Address pc, Address bias)
      : types_(types), function_(function), pc_(pc), bias_(bias) {}

  std::vector<VariablePlan> read(const Scopes& scopes, Position call) {
    Lifetimes lifetimes{scopes.front(), pc_, call};
    std::vector<VariablePlan> plans;
    for (const Die& scope : scopes) {
      // What the compiler declares by itself has no position, and belongs to what precedes it.
      std::optional<Position> declared;
      if (scope.tag() == DW_TAG_lexical_block) declared.emplace();
      for (const Die& variable : variables_in(scope)) {
        const bool is_parameter = variable.tag() == DW_TAG_formal_parameter;
        if (!is_parameter && variable.number(DW_AT_decl_line).value_or(0) != 0) {
          declared = declaration_position(variable);
        }
        const auto stage = is_parameter || !declared
                               ? Lifetimes::Stage::alive
                               : lifetimes.stage_of(*declared, scope, &scope == &scopes.back());
        if (stage != Lifetimes::Stage::undeclared) add(variable, stage, plans);
      }
    }
    return plans;
  }

 private:
  void add(const Die& variable, Lifetimes::Stage stage, std::vector<VariablePlan>& plans) {
    VariablePlan plan{variable.name(), nullptr, {variable, function_, pc_, bias_}};
    plan.is_parameter = variable.tag() == DW_TAG_formal_parameter;
    // A variable without a name is behind a structured binding, whose names lead to its parts.
    if (plan.location.is_static() || (plan.name.empty() && !plan.is_parameter)) return;
    if (plan.name.empty()) plan.name = "<unnamed>";
    plan.type = types_.read_complete(variable.type());
    if (plan.type == nullptr) return;
    plan.may_be_uninitialized = stage != Lifetimes::Stage::alive && plan.location.is_fixed();
    if (!plan.location.is_fixed() &&
        (plan.type->form == Form::vector || plan.type->role == Role::movable_lock)) {
      plan.next_location = {variable, function_, pc_ + 1, bias_};
    }
    plans.push_back(std::move(plan));
  }

  TypeReader& types_;
  Die function_;
  Address pc_;
  Address bias_;
};

std::vector<Local> read_dropped(TypeReader& types, const Die& instance, Position call) {
  std::vector<Local> locals;
  for (const Die& variable : dropped_variables(instance, call)) {
    Local local;
    local.name = variable.name();
    local.type = types.read_complete(variable.type());
    if (!local.name.empty() && local.type != nullptr) locals.push_back(std::move(local));
  }
  return locals;
}

}  // namespace

CallPlan read_call_plan(DwarfIndex& dwarf, TypeReader& types, Address pc, Address bias) {
  CallPlan plan;
  const Die function = dwarf.function_at(pc);
  if (!function) {
    if (std::string symbol = dwarf.symbol_at(pc); !symbol.empty()) {
      plan.emplace_back().function = std::move(symbol);
    }
    return plan;
  }
  Position call = code_position(function.unit(), pc);
  for (auto activations = activations_at(function, pc); !activations.empty();
       activations.pop_back()) {
    const Scopes& scopes = activations.back();
    ActivationPlan& activation = plan.emplace_back();
    activation.function = tidy_name(dwarf.name_of(scopes.front()).qualified());
    activation.file = call.file;
    activation.line = static_cast<std::uint32_t>(call.line);
    if (!is_runtime_function(activation.function)) {
      activation.signature = types.read(scopes.front().origin());
      activation.variables = VariableReader{types, function, pc, bias}.read(scopes, call);
    }
    if (!is_library_function(activation.function)) {
      activation.dropped = read_dropped(types, scopes.front(), call);
    }
    call = call_position(scopes.front());
  }
  return plan;
}

bool is_runtime_function(std::string_view name) {
  constexpr std::string_view prefixes[] = {
      "perdure::detail::", "perdure::Yield<", "perdure::Coroutine<", "perdure::Context::",
      "perdure::Future<",  "perdure::Child<", "perdure_switch_"};
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool is_library_function(std::string_view name) {
  return is_runtime_function(name) || name.starts_with("std::") ||
         name.starts_with("__gnu_cxx::") || name.starts_with("__gthread_");
}

}  // namespace perdure::detail::debug
