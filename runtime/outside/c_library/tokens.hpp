#pragma once

#include <string>

namespace perdure::v1 {
class CLibraryUse;
}

namespace perdure::detail {

/// `strtok` for the whole executable. A coroutine that has begun a text keeps its own place.
char* next_token(char* text, const char* separators);

/// Where one coroutine's `strtok` goes on.
class Tokens {
 public:
  /// `place` is the process's, which a coroutine that has begun no text goes on from.
  char* next(char* text, const char* separators, char*& place);

  void save(v1::CLibraryUse& saved) const;
  void restore(const v1::CLibraryUse& saved);

 private:
  void begin(char* text);

  char* place_ = nullptr;
  /// Null for a text in a coroutine's memory. Any other may have been freed by the time of a
  /// snapshot, so it is copied at the start.
  const char* original_ = nullptr;
  std::string copy_;
  /// What a resume brought of such a text. Tokens point into it, so it is never replaced.
  std::string carried_;
};

}  // namespace perdure::detail
