#pragma once

#include <string>
#include <string_view>

namespace perdure::detail {

/// `sql` with the enumerator's number in the place of each name such as `@TaskStatus::pending`. The
/// enums are `TaskStatus`, `EntryKind`, `Message::Kind` and `Control::Action`. A database is given
/// plain numbers, since only those let a query use a partial index.
[[nodiscard]] std::string with_constants(std::string_view sql);

}  // namespace perdure::detail
