#include "runtime/outside/c_library/tokens.hpp"

#include <perdure/v1/c_library_use.pb.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/arch/machine.hpp"
#include "runtime/memory/context.hpp"
#include "runtime/outside/c_library/c_library_use.hpp"
#include "runtime/outside/c_library/used_state.hpp"

namespace perdure::detail {

namespace {

constinit std::atomic<char*> process_token_place = nullptr;

}  // namespace

char* next_token(char* text, const char* separators) {
  char* place = process_token_place.load(std::memory_order_relaxed);
  UsedState* used = CLibraryUse::of_own_code();
  char* token = used != nullptr ? used->tokens.next(text, separators, place)
                                : ::strtok_r(text, separators, &place);
  process_token_place.store(place, std::memory_order_relaxed);
  return token;
}

void Tokens::begin(char* text) {
  place_ = text;
  original_ = coroutine_area().contains(address_of(text)) ? nullptr : text;
  const ProcessHeapScope process_heap;
  if (original_ != nullptr) copy_ = original_;
}

char* Tokens::next(char* text, const char* separators, char*& place) {
  if (text != nullptr || place_ == nullptr) begin(text != nullptr ? text : place);
  char* token = ::strtok_r(nullptr, separators, &place_);
  place = place_;
  return token;
}

void Tokens::save(v1::CLibraryUse& saved) const {
  if (original_ != nullptr) {
    const auto used_up = static_cast<std::size_t>(place_ - original_);
    saved.set_token_text(copy_.substr(std::min(used_up, copy_.size())));
  } else if (place_ != nullptr) {
    saved.set_token_address(address_of(place_));
  }
}

void Tokens::restore(const v1::CLibraryUse& saved) {
  if (saved.tokens_case() == v1::CLibraryUse::kTokenText) {
    carried_ = saved.token_text();
    begin(carried_.data());
  } else {
    place_ = pointer_to<char>(saved.token_address());
  }
}

}  // namespace perdure::detail
