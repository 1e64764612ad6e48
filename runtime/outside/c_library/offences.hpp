#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "snapshot/model/image.hpp"

namespace perdure::detail {

class Program;

/// Words the reasons to refuse a coroutine for its calls of the C library.
class Offences {
 public:
  /// With an `image`, a call that the standard library made is put down to the user's function.
  Offences(Program& program, std::vector<std::string>& list, const Image* image)
      : program_(program), list_(list), image_(image) {}

  /// `site` is the call's return address, and `finding` follows the name of its function.
  void add(Address site, std::string_view finding, std::string_view remedy);

 private:
  Program& program_;
  std::vector<std::string>& list_;
  const Image* image_;
};

}  // namespace perdure::detail
