#pragma once

// The tasks whose journals the kept stores and histories have. They must go on fitting those.

#include <google/protobuf/duration.pb.h>
#include <perdure/runtime.hpp>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>

namespace perdure::test::kept {

inline const std::string secret = "the key of the kept signed snapshot";

/// Says which program a step ran in.
struct Place {
  std::string name;
};

inline std::string charge(int cents) {
  if (step_attempt() == 1) throw std::runtime_error{"the bank is busy"};
  return std::to_string(cents) + " charged by " + service<Place>().name;
}

inline std::string ship(Context& ctx, const std::string& order) {
  return order + ctx.step("pack", [] { return " packed by " + service<Place>().name; });
}

inline std::string fulfil(Context& ctx, int cents) {
  using namespace std::chrono_literals;
  const std::string payment =
      ctx.step({.name = "charge", .retry = {.initial_delay = 1ms}}, charge, cents);
  try {
    ctx.step("wrap", [] { throw NonRetryable{"no paper"}; });
  } catch (const StepFailed& failure) {
    ctx.log(failure.cause());
  }
  // The journal then has a message, and a digest from each source.
  if (ctx.patched("terms")) {
    const std::vector<int> parts{cents, 1};
    const auto terms = ctx.step("terms", [&parts, payment] {
      google::protobuf::Duration days;
      days.set_seconds(parts.front() + std::ssize(payment));
      return days;
    });
    ctx.step(
        "invoice", [](const auto&...) {}, terms, parts, Place{payment}, nlohmann::json{{"a", 0.5}});
  }
  if (ctx.patched("cooling-off")) ctx.sleep_for(1ms);
  ctx.publish("reference", ctx.uuid());
  const std::string parcel = ctx.spawn<std::string>("ship", ctx.id()).get();
  const auto approval = ctx.start_receive<std::string>("approved");
  ctx.checkpoint();
  ctx.publish("stage", std::string{"shipped"});
  const std::string approver = approval.get();
  return payment + ", " + parcel + ", " + approver + ", " + ctx.receive<std::string>("note");
}

inline void define_orders(Runtime& runtime, const std::string& place) {
  runtime.provide(std::make_shared<Place>(Place{place}));
  runtime.define("fulfil", fulfil);
  runtime.define("ship", ship);
}

}  // namespace perdure::test::kept
