#include "runtime/outside/c_library/random_sequences.hpp"

#include <perdure/v1/c_library_use.pb.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "runtime/memory/context.hpp"
#include "runtime/outside/c_library/c_library_use.hpp"
#include "runtime/outside/c_library/offences.hpp"
#include "runtime/outside/c_library/used_state.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

using RandWords = std::array<std::int32_t, 31>;
using Drand48Words = std::array<std::uint64_t, 3>;

template <class Words>
std::string bytes_of_words(const Words& words) {
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

template <class State>
struct ProcessSequence {
  std::mutex mutex;
  State state;
  std::uint64_t uses = 0;

  std::unique_lock<std::mutex> lock() {
    return __libc_single_threaded != 0 ? std::unique_lock<std::mutex>{} : std::unique_lock{mutex};
  }
};

constinit ProcessSequence<RandState> process_rand;
constinit ProcessSequence<Drand48State> process_drand48;

enum class SequenceCall { draws, seeds, changes_table };

template <class State, class Operation>
auto use_sequence(ProcessSequence<State>& process, SequenceUse<State>* own, SequenceCall call,
                  Address site, Operation operation) {
  const auto lock = process.lock();
  if (own != nullptr) {
    if (own->site == 0) {
      own->site = site;
      own->is_seeded = call == SequenceCall::seeds;
    } else {
      own->is_shared =
          call != SequenceCall::seeds && (own->is_shared || own->uses_seen != process.uses);
    }
    if (own->carried && call == SequenceCall::draws) return operation(own->carried->data());
    if (own->carried) {
      const ProcessHeapScope process_heap;
      process.state.assign(own->carried->bytes());
      own->carried.reset();
    }
    own->uses_seen = process.uses + 1;
  }
  // A static's initializer sets its seed again in each process, which a resumed coroutine ignores.
  if (call != SequenceCall::seeds || memory_context.initializers == 0) ++process.uses;
  return operation(process.state.data());
}

template <class Operation>
auto use_rand(SequenceCall call, void* site, Operation operation) {
  UsedState* used = CLibraryUse::of_own_code();
  return use_sequence(process_rand, used != nullptr ? &used->sequences.rand : nullptr, call,
                      address_of(site), operation);
}

template <class Operation>
auto use_drand48(SequenceCall call, void* site, Operation operation) {
  UsedState* used = CLibraryUse::of_own_code();
  return use_sequence(process_drand48, used != nullptr ? &used->sequences.drand48 : nullptr, call,
                      address_of(site), operation);
}

std::int32_t draw_rand(void* site) {
  std::int32_t value = 0;
  use_rand(SequenceCall::draws, site, [&](auto* data) { return ::random_r(data, &value); });
  return value;
}

void seed_rand(void* site, unsigned seed) {
  use_rand(SequenceCall::seeds, site, [&](auto* data) { return ::srandom_r(seed, data); });
}

/// Returns the table that was in use, or null if `change` fails.
template <class Change>
char* change_rand_table(void* site, Change change) {
  return use_rand(SequenceCall::changes_table, site, [&](random_data* data) {
    char* const before = reinterpret_cast<char*>(data->state - 1);
    return change(data) == 0 ? before : nullptr;
  });
}

template <class Value>
Value draw_drand48(void* site, int (*draw)(drand48_data*, Value*)) {
  Value value{};
  use_drand48(SequenceCall::draws, site, [&](auto* data) { return draw(data, &value); });
  return value;
}

/// The caller has the value, and only the multiplier and the addend are the generator's.
template <class Value>
Value draw_drand48_from(unsigned short* state,
                        int (*draw)(unsigned short*, drand48_data*, Value*)) {
  UsedState* used = CLibraryUse::of_running();
  const bool is_carried = used != nullptr && used->sequences.drand48.carried;
  Value value{};
  draw(state, (is_carried ? *used->sequences.drand48.carried : process_drand48.state).data(),
       &value);
  return value;
}

constexpr std::string_view own_engine = "give the coroutine its own engine, such as a std::mt19937";

template <class State>
void save_sequence(ProcessSequence<State>& process, SequenceUse<State>& own,
                   v1::RandomSequence& saved, Offences& offences) {
  bool is_shared = own.is_shared;
  {
    const auto lock = process.lock();
    is_shared |= own.uses_seen != process.uses;
    saved.set_state((own.carried ? *own.carried : process.state).bytes());
  }
  saved.set_site(own.site);
  saved.set_seeded(own.is_seeded);
  if (saved.state().empty()) {
    offences.add(own.site, "uses `random` with a table from `initstate`, which is not saved",
                 own_engine);
  } else if (is_shared) {
    offences.add(own.site,
                 concat("takes turns with other code at the sequence of ", State::name,
                        ", which a resume cannot repeat"),
                 own_engine);
  }
}

template <class State>
void restore_sequence(ProcessSequence<State>& process, SequenceUse<State>& own,
                      const v1::RandomSequence& saved) {
  if (saved.state().empty()) return;
  if (!own.carried.emplace().assign(saved.state()) || saved.site() == 0) {
    fail(Errc::corrupt, "its state of ", State::name, " is malformed");
  }
  own.site = saved.site();
  own.is_seeded = saved.seeded();
  const auto lock = process.lock();
  own.uses_seen = process.uses;
}

template <class State>
void check_sequence_rerun(const SequenceUse<State>& own, Offences& offences) {
  if (own.site == 0 || (own.is_seeded && !own.is_shared)) return;
  offences.add(own.site,
               concat("draws from ", State::name, ", which gives other numbers when it runs again"),
               "use Context::random, or draw in a step");
}

}  // namespace

random_data* RandState::data() {
  if (data_.state == nullptr) {
    ::initstate_r(1, reinterpret_cast<char*>(table_.data()), sizeof table_, &data_);
  }
  return &data_;
}

std::string RandState::bytes() {
  if (data()->state != &table_[1]) return {};
  RandWords words{};
  std::rotate_copy(data_.state, data_.rptr, data_.end_ptr, words.begin());
  return bytes_of_words(words);
}

bool RandState::assign(std::string_view bytes) {
  if (bytes.size() != sizeof(RandWords)) return false;
  // Seeding goes round the table a whole number of times, and so ends at its first word.
  data_ = {};
  std::memcpy(data()->state, bytes.data(), bytes.size());
  return true;
}

std::string Drand48State::bytes() const {
  Drand48Words words{0, data_.__a, data_.__c};
  std::memcpy(words.data(), data_.__x, sizeof data_.__x);
  return bytes_of_words(words);
}

bool Drand48State::assign(std::string_view bytes) {
  Drand48Words words{};
  if (bytes.size() != sizeof words) return false;
  std::memcpy(words.data(), bytes.data(), sizeof words);
  std::memcpy(data_.__x, words.data(), sizeof data_.__x);
  data_.__a = words[1];
  data_.__c = static_cast<unsigned short>(words[2]);
  return true;
}

void RandomSequences::save(v1::CLibraryUse& saved, Offences& offences) {
  if (rand.site != 0) save_sequence(process_rand, rand, *saved.mutable_rand(), offences);
  if (drand48.site != 0)
    save_sequence(process_drand48, drand48, *saved.mutable_drand48(), offences);
}

void RandomSequences::restore(const v1::CLibraryUse& saved) {
  restore_sequence(process_rand, rand, saved.rand());
  restore_sequence(process_drand48, drand48, saved.drand48());
}

void RandomSequences::check_rerun(Offences& offences) const {
  check_sequence_rerun(rand, offences);
  check_sequence_rerun(drand48, offences);
}

// They are weak, so that a program may still have its own.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

[[gnu::weak]] int rand() noexcept { return draw_rand(__builtin_return_address(0)); }
[[gnu::weak]] long random() noexcept { return draw_rand(__builtin_return_address(0)); }
[[gnu::weak]] void srand(unsigned seed) noexcept { seed_rand(__builtin_return_address(0), seed); }
[[gnu::weak]] void srandom(unsigned seed) noexcept { seed_rand(__builtin_return_address(0), seed); }

[[gnu::weak]] char* initstate(unsigned seed, char* table, std::size_t size) noexcept {
  return change_rand_table(__builtin_return_address(0),
                           [&](auto* data) { return ::initstate_r(seed, table, size, data); });
}

[[gnu::weak]] char* setstate(char* table) noexcept {
  return change_rand_table(__builtin_return_address(0),
                           [&](auto* data) { return ::setstate_r(table, data); });
}

[[gnu::weak]] double drand48() noexcept {
  return draw_drand48(__builtin_return_address(0), ::drand48_r);
}
[[gnu::weak]] long lrand48() noexcept {
  return draw_drand48(__builtin_return_address(0), ::lrand48_r);
}
[[gnu::weak]] long mrand48() noexcept {
  return draw_drand48(__builtin_return_address(0), ::mrand48_r);
}
[[gnu::weak]] double erand48(unsigned short state[3]) noexcept {
  return draw_drand48_from(state, ::erand48_r);
}
[[gnu::weak]] long nrand48(unsigned short state[3]) noexcept {
  return draw_drand48_from(state, ::nrand48_r);
}
[[gnu::weak]] long jrand48(unsigned short state[3]) noexcept {
  return draw_drand48_from(state, ::jrand48_r);
}

[[gnu::weak]] void srand48(long seed) noexcept {
  use_drand48(SequenceCall::seeds, __builtin_return_address(0),
              [&](auto* data) { return ::srand48_r(seed, data); });
}

[[gnu::weak]] unsigned short* seed48(unsigned short seed[3]) noexcept {
  return use_drand48(SequenceCall::seeds, __builtin_return_address(0), [&](drand48_data* data) {
    ::seed48_r(seed, data);
    return data->__old_x;
  });
}

[[gnu::weak]] void lcong48(unsigned short parameters[7]) noexcept {
  use_drand48(SequenceCall::seeds, __builtin_return_address(0),
              [&](auto* data) { return ::lcong48_r(parameters, data); });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace perdure::detail
