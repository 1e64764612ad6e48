#pragma once

#include "runtime/values/allowance.hpp"
#include "runtime/values/digest.hpp"

namespace perdure::detail {

/// Goes by the numbers of the fields that this build knows. Reflection on a map allocates in its
/// message, so the message must be on the process heap unless it is borrowed. Then a map gives only
/// its size.
void digest_message(DigestWriter& out, const google::protobuf::Message& message,
                    Allowance& allowance);

}  // namespace perdure::detail
