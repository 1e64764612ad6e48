#pragma once

// A schedule is itself a task, which sleeps until each tick and spawns a child. Its journal is what
// makes a tick fire once, on any store and with any number of workers.

#include <perdure/detail/definition.hpp>
#include <perdure/schedule.hpp>

#include <string>
#include <string_view>

namespace perdure::detail {

class Engine;

inline constexpr std::string_view schedule_task_name = "perdure.schedule";

Definition schedule_task();

void put_schedule(Engine& engine, std::string_view schedule_name, const Schedule& when,
                  std::string_view name, const std::string& input);
void remove_schedule(Engine& engine, std::string_view schedule_name);

}  // namespace perdure::detail
