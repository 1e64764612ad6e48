// Calls check_resumes without being pinned, and prints the error.

#include <perdure/resume_check.hpp>

#include <iostream>

int main() {
  try {
    std::cout << perdure::check_resumes(
        [] { return perdure::Coroutine<int>{[](perdure::Yield<int>& yield) { yield(1); }}; });
  } catch (const perdure::Error& error) {
    std::cout << error.what();
    return error.code() == perdure::Errc::not_pinned ? 3 : 1;
  }
}
