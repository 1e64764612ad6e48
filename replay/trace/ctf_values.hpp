#pragma once

// libbabeltrace2's types and values, in the reader's own form.

#include <babeltrace2/babeltrace.h>
#include <perdure/trace_values.hpp>

#include <string>

namespace perdure::detail {

/// The payload's members, and then a structure `context` with those of the contexts, if they have
/// any. Integers are widened to 1, 2, 4 or 8 bytes.
replay::Type converted_fields(const bt_event_class* event_class);

/// Appends the event's values, whose type is `fields`.
void append_fields(std::string& out, const replay::Type& fields, const bt_event* event);

}  // namespace perdure::detail
