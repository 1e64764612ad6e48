#pragma once

#include <string_view>

#include "snapshot/model/image.hpp"

namespace perdure::detail {

class Program;

/// Words the reasons to refuse a coroutine for its calls of the C library.
class Offences {
 public:
  Offences(Program& program, Image& image) : program_(program), image_(image) {}

  /// `site` is the call's return address or 0, and `finding` follows the name of its function.
  void add(Address site, std::string_view finding, std::string_view remedy);

 private:
  Program& program_;
  Image& image_;
};

}  // namespace perdure::detail
