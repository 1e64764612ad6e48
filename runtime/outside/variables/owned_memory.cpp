#include "runtime/outside/variables/owned_memory.hpp"

#include <malloc.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <utility>

#include "runtime/memory/extent.hpp"
#include "runtime/outside/variables/exemptions.hpp"
#include "snapshot/program/effects/variable_effects.hpp"
#include "snapshot/program/effects/variable_map.hpp"
#include "snapshot/program/program.hpp"

extern "C" [[gnu::weak]] std::size_t __sanitizer_get_allocated_size(const volatile void* block);

namespace perdure::detail {
namespace {

constexpr std::uint64_t one_word = sizeof(Address);
constexpr Range pointer_values{std::uint64_t{1} << 22, std::uint64_t{1} << 47};
constexpr std::uint64_t page_cost = 8000;
constexpr std::uint64_t word_cost = 4;
constexpr std::size_t most_cached_pages = 1024;
constexpr std::size_t scratch_bytes = 256 * 1024;
/// How far into a block a pointer may lead, as `make_shared`'s and aligned allocators' do.
constexpr std::uint64_t most_inset_bytes = 64;
/// How much is taken to belong to an object whose size nothing tells, such as a local of `main`.
constexpr std::uint64_t unsized_object_bytes = 256;
/// Unless the code has a write, an array with no pointer in this many bytes is taken to have none.
constexpr std::uint64_t probe_bytes = 4096;

std::byte* scratch_of_this_thread() {
  // A static's destructor may run a coroutine after the main thread's own have run.
  static constinit thread_local std::byte* memory = nullptr;
  struct Owner {
    ~Owner() { delete[] std::exchange(memory, nullptr); }
  };
  if (memory == nullptr) {
    memory = new std::byte[scratch_bytes];
    thread_local const Owner owner;
  }
  return memory;
}

}  // namespace

// glibc's blocks end one word into the next multiple of 16 bytes, and no other allocator's do.
bool has_readable_malloc() {
  if (sanitized()) return true;
  // It has no guard, since that would begin another walk.
  static constinit std::atomic<std::size_t> usable_bytes = 0;
  if (usable_bytes == 0) {
    void* block = std::malloc(2 * default_alignment - 2);
    usable_bytes = ::malloc_usable_size(block);
    std::free(block);
  }
  return usable_bytes % default_alignment == one_word;
}

OwnedMemory::~OwnedMemory() {
  if (scratch_ != nullptr) scratch_->~Scratch();
}

OwnedMemory::OwnedMemory(Program& program, const VariableMap& map, const Watch& watch,
                         Address thread_block)
    : program_(program), map_(map), watch_(watch) {
  const Range of_threads = program.executable().thread_variables;
  if (!of_threads.contains(watch.variable.begin)) return;
  is_of_other_thread_ = thread_block != 0 && thread_block != own_thread_block(program);
  shift_ = (thread_block != 0 ? thread_block : own_thread_block(program)) - of_threads.begin;
}

Address OwnedMemory::own_thread_block(const Program& program) {
  static constinit thread_local Address block = 0;
  if (block == 0) block = program.thread_locals().begin;
  return block;
}

OwnedMemory::Digest OwnedMemory::digest(const LeftOut& left_out, std::uint64_t budget,
                                        bool may_cut_short) {
  left_out_ = left_out;
  std::uint64_t hash = 0;
  const auto add = [&](std::uint64_t word) {
    hash = std::rotl((hash ^ word) * 0x9e37'79b9'7f4a'7c15, 29);
  };
  for (const Range part : watch_.bytes) {
    for (Address at = align_down(part.begin, one_word); at < part.end; at += one_word) {
      std::uint64_t word = variable_word(at);
      if (at + one_word > part.end) word &= ~std::uint64_t{0} >> 8 * (at + one_word - part.end);
      add(at < part.begin ? word >> 8 * (part.begin - at) : word);
    }
    cost_ += part.size() / one_word * word_cost;
  }
  const std::uint64_t most_cost = cost_ + budget;
  walk(most_cost, add);
  if (scratch_ != nullptr) add(scratch_->seen.size());
  // What cannot be read counts as changed.
  const bool is_cut_short = cost_ > most_cost;
  if ((is_blind_ || is_cut_short) && !may_cut_short) add(read_cycles());
  return {hash, cost_};
}

std::uint64_t OwnedMemory::add_targets(std::vector<Address>& words) {
  constexpr std::uint64_t most_cost = 64 * page_cost;
  const auto add = [&](std::uint64_t word) {
    if (program_.executable().memory.contains(word) && !watch_.variable.contains(word))
      words.push_back(watch_.is_called_outside ? word | outside_mark : word);
  };
  for (const Range part : watch_.owners) {
    const Address end = std::min(part.end, part.begin + probe_bytes);
    for (Address at = align_up(part.begin, one_word); at < end; at += one_word)
      add(variable_word(at));
  }
  walk(most_cost, add);
  return cost_;
}

/// Visits the words of the blocks, breadth first.
template <class Visit>
void OwnedMemory::walk(std::uint64_t most_cost, Visit visit) {
  for (const Range part : watch_.owners) {
    follow_start_of(align_up(part.begin, one_word));
    Address end = watch_.has_write ? part.end : std::min(part.end, part.begin + probe_bytes);
    for (Address at = align_up(part.begin, one_word); at + one_word <= end; at += one_word) {
      cost_ += word_cost;
      const std::uint64_t word = variable_word(at);
      if (!pointer_values.contains(word) || cost_ > most_cost) continue;
      end = part.end;
      is_written_through_ = std::ranges::count(watch_.written_through, at) != 0;
      follow(words_from(at), 1);
      is_written_through_ = false;
    }
  }

  while (scratch_ != nullptr && !scratch_->pending.empty() && cost_ <= most_cost) {
    const auto [range, depth] = scratch_->pending.front();
    scratch_->pending.pop_front();
    Range text;
    Page& words = scratch_->words;
    const std::size_t found_before = scratch_->seen.size();
    for (Address at = align_down(range.begin, one_word); at < range.end && cost_ <= most_cost;) {
      const Page* page = page_at(at);
      if (page == nullptr) break;
      const Address end = std::min(align_up(range.end, one_word), align_up(at + 1, page_bytes));
      const std::size_t count = (end - at) / one_word;
      std::copy_n(&(*page)[at % page_bytes / one_word], count, words.begin());
      const bool may_point =
          depth < watch_.depth && (watch_.has_write || at < range.begin + probe_bytes ||
                                   scratch_->seen.size() != found_before);
      for (std::size_t i = 0; i < count; ++i) {
        visit(words[i]);
        if (!may_point || !pointer_values.contains(words[i])) continue;
        const Address here = at + i * one_word;
        // A short string points to its own buffer, whose tail is left over from earlier uses.
        if (words[i] == here + 2 * one_word) text = {words[i], words[i] + 2 * one_word};
        if (!text.contains(here))
          follow({words[i], word_at(here + one_word), word_at(here + 2 * one_word)}, depth + 1);
      }
      cost_ += count * word_cost;
      at = end;
    }
  }
}

// Code may reach a vector's elements from its end. The start is then in a word just before.
void OwnedMemory::follow_start_of(Address end_word) {
  const std::uint64_t end = variable_word(end_word);
  for (Address at = end_word - one_word; at + 2 * one_word >= end_word; at -= one_word) {
    if (!pointer_values.contains(end) || !watch_.variable.contains(at)) return;
    const std::uint64_t start = variable_word(at);
    if (pointer_values.contains(start) && start < end && end <= block_at(start).end)
      follow(words_from(at), 1);
  }
}

OwnedMemory::Triple OwnedMemory::words_from(Address address) {
  Triple words{};
  for (std::uint64_t& word : words) {
    if (address + one_word <= watch_.variable.end) word = variable_word(address);
    address += one_word;
  }
  return words;
}

void OwnedMemory::follow(const Triple& words, unsigned depth) {
  const auto [pointer, used_end, capacity_end] = words;
  // A container also points into its buffer, and just past it.
  if (pointer - last_block_.begin <= last_block_.size() ||
      watch_.variable.contains(pointer - shift_)) {
    return;
  }
  const bool is_sure = depth == 1 && watch_.has_write;
  const bool may_be_vector = pointer <= used_end && used_end <= capacity_end;
  Range block;
  if (program_.executable().memory.contains(pointer)) {
    if (is_sure) block = map_.at(pointer);
  } else if (pointer % one_word == 0) {
    if ((depth == 1 && is_declared_object(pointer)) || follow_logger(pointer, depth)) return;
    block = block_at(pointer);
    if (block.size() == 0 && is_sure && !coroutine_area().contains(pointer)) {
      const bool is_vector = may_be_vector && capacity_end - pointer < UINT32_MAX;
      block = {pointer, is_vector ? used_end : pointer + unsized_object_bytes};
      const bool is_end = page_at(pointer) == nullptr || block_at(pointer - one_word).size() != 0;
      is_blind_ = is_blind_ || (is_written_through_ && !is_vector && !is_end);
    }
  }
  if (block.size() == 0 || is_left_out(block)) return;
  last_block_ = block;
  // A vector's spare capacity is left over from earlier uses too.
  if (may_be_vector && pointer == block.begin && block.end - capacity_end < 4 * one_word)
    block.end = used_end;
  // A string has its length and its capacity there, and its text has no pointers.
  constexpr std::uint64_t least_text_bytes = 16;
  if (pointer == block.begin && used_end <= capacity_end && capacity_end >= least_text_bytes &&
      capacity_end < block.size() && block.size() - capacity_end < 4 * one_word) {
    depth = watch_.depth;
  }
  const std::uint64_t first_word = word_at(align_down(block.begin, one_word));
  if (scratch_->seen.insert(block.begin).second && !is_harmless_class(map_.class_of(first_word)))
    scratch_->pending.push_back({block, depth});
}

// Most of an spdlog logger changes with each line, so only its levels and patterns are followed.
bool OwnedMemory::follow_logger(Address pointer, unsigned depth) {
  const auto is_of_class = [&](Address object, std::string_view name) {
    return object % one_word == 0 && map_.class_of(word_at(object)).starts_with(name);
  };
  const auto add = [&](Address begin, std::uint64_t bytes) {
    if (scratch_->seen.insert(begin).second)
      scratch_->pending.push_back({{begin, begin + bytes}, depth});
  };
  const std::string_view name = map_.class_of(word_at(pointer));
  if (!name.starts_with("N6spdlog6loggerE") && !name.starts_with("N6spdlog12async_loggerE"))
    return false;

  // A logger has a name, shared pointers to its sinks, and two levels.
  const Address sinks = pointer + one_word + sizeof(std::string);
  add(sinks + 3 * one_word, one_word);
  const Address first = align_down(word_at(sinks), one_word);
  const Address end = std::min(word_at(sinks + one_word), first + page_bytes);
  for (Address at = first; at < end; at += 2 * one_word) {
    // A sink has a level, and soon after that its formatter, which begins with the pattern.
    constexpr std::uint64_t most_words = 6;
    const Address sink = align_down(word_at(at), one_word);
    add(sink + one_word, one_word);
    for (std::uint64_t i = 2; i < most_words; ++i) {
      const Address formatter = word_at(sink + i * one_word);
      if (!is_of_class(formatter, "N6spdlog17pattern_formatterE")) continue;
      add(formatter + one_word, sizeof(std::string));
      break;
    }
  }
  return true;
}

bool OwnedMemory::is_left_out(Range block) const {
  return block.contains(address_of(scratch_)) ||
         std::ranges::any_of(left_out_.blocks, [&](Address one) { return block.contains(one); });
}

Range OwnedMemory::block_at(Address pointer) {
  if (page_at(pointer) == nullptr) return {};
  for (Address begin = align_down(pointer, default_alignment); begin + most_inset_bytes >= pointer;
       begin -= default_alignment) {
    const Range block =
        coroutine_area().contains(begin) ? coroutine_block_at(begin) : malloc_block_at(begin);
    if (block.contains(pointer)) return block;
  }
  return {};
}

Range OwnedMemory::coroutine_block_at(Address pointer) {
  const Address header = pointer - slot_header_bytes;
  const auto slot = std::bit_cast<Slot>(std::array{word_at(header), word_at(header + one_word)});
  const Address extent = align_down(header, page_bytes) - slot.page * page_bytes;
  if (!slot.live || !program_.executable().memory.contains(slot.link)) return {};
  if (left_out_.heap != nullptr &&
      word_at(extent + offsetof(Extent, heap)) == address_of(left_out_.heap))
    return {};
  const bool is_large = word_at(extent + offsetof(Extent, large_block)) == header;
  const Range block{
      pointer,
      pointer + (is_large ? word_at(extent + offsetof(Extent, large_block_size)) : slot.size)};
  return block.end <= extent + word_at(extent + offsetof(Extent, bytes)) ? block : Range{};
}

// The word before one of glibc's blocks has its size, and flags in the low bits. The next block's
// such word says whether this one is in use.
Range OwnedMemory::malloc_block_at(Address pointer) {
  if (sanitized()) {
    const void* block = pointer_to(pointer);
    if (__sanitizer_get_ownership(block) == 0) return {};
    return {pointer, pointer + __sanitizer_get_allocated_size(block)};
  }
  if (!has_readable_malloc()) {
    is_blind_ = true;
    return {};
  }
  constexpr std::uint64_t follows_used = 1;
  constexpr std::uint64_t is_mapped = 2;
  const auto size_in = [](std::uint64_t word) {
    const std::uint64_t size = align_down(word, one_word);
    return size % default_alignment == 0 && size < (std::uint64_t{1} << 40) ? size : 0;
  };
  const std::uint64_t header = word_at(pointer - one_word);
  const std::uint64_t size = size_in(header);
  const Address chunk = pointer - 2 * one_word;
  if (size < 4 * one_word) return {};
  if ((header & is_mapped) != 0) {
    const bool fills_pages =
        (chunk - word_at(chunk)) % page_bytes == 0 && (chunk + size) % page_bytes == 0;
    return fills_pages ? Range{pointer, chunk + size} : Range{};
  }
  const std::uint64_t next = word_at(chunk + size + one_word);
  return (next & follows_used) != 0 && size_in(next) != 0 ? Range{pointer, chunk + size + one_word}
                                                          : Range{};
}

std::uint64_t OwnedMemory::variable_word(Address address) {
  return is_of_other_thread_ ? word_at(address + shift_) : peek_word(address + shift_);
}

std::uint64_t OwnedMemory::word_at(Address address) {
  const Page* page = page_at(address);
  return page != nullptr ? (*page)[address % page_bytes / one_word] : 0;
}

const OwnedMemory::Page* OwnedMemory::page_at(Address address) {
  if (scratch_ == nullptr) {
    std::byte* memory = scratch_of_this_thread();
    scratch_ = new (memory) Scratch{memory + sizeof(Scratch), scratch_bytes - sizeof(Scratch)};
  }
  Scratch& scratch = *scratch_;
  const Address begin = align_down(address, page_bytes);
  if (const auto known = scratch.pages.find(begin); known != scratch.pages.end())
    return known->second;
  if (scratch.pages.size() == most_cached_pages) {
    for (const auto& [unused, page] : scratch.pages) {
      if (page != nullptr) scratch.spare_pages.push_back(page);
    }
    scratch.pages.clear();
  }
  if (scratch.spare_pages.empty())
    scratch.spare_pages.push_back(
        std::pmr::polymorphic_allocator<Page>{&scratch.memory}.allocate(1));

  Page* page = scratch.spare_pages.back();
  const iovec to{page, page_bytes};
  const iovec from{pointer_to(begin), page_bytes};
  const int error_number = errno;
  cost_ += page_cost;
  if (::syscall(SYS_process_vm_readv, ::getpid(), &to, 1, &from, 1, 0) == page_bytes) {
    scratch.spare_pages.pop_back();
  } else {
    is_blind_ = is_blind_ || errno != EFAULT;
    page = nullptr;
  }
  errno = error_number;
  return scratch.pages[begin] = page;
}

}  // namespace perdure::detail
