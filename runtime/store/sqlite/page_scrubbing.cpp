// https://sqlite.org/fileformat2.html#b_tree_pages describes the pages.

#include "runtime/store/sqlite/page_scrubbing.hpp"

#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <cstring>

namespace perdure::detail::sqlite_store {

namespace {

// The first byte of each kind of page that has rows.
constexpr std::uint8_t interior_index_page = 2;
constexpr std::uint8_t leaf_index_page = 10;
constexpr std::uint8_t leaf_table_page = 13;

/// Overflow pages, and lists of free pages, begin with another page's number. In a store of over
/// 128 GiB that can look like the start of a page with rows.
bool may_begin_with_page_number(std::span<const std::uint8_t> page, const LockedFile& store) {
  struct stat log {};
  stat((store.path().native() + "-wal").c_str(), &log);
  // The factor allows for pages that are in neither file yet.
  const auto most_bytes = 2 * static_cast<std::size_t>(store.status().st_size + log.st_size);
  return boost::endian::load_big_u32(page.data()) <= most_bytes / page.size();
}

}  // namespace

std::optional<std::vector<std::uint8_t>> scrubbed(std::span<const std::uint8_t> page,
                                                  const LockedFile& store) {
  const std::size_t rows = boost::endian::load_big_u16(&page[3]);
  const bool is_leaf = page[0] == leaf_index_page || page[0] == leaf_table_page;
  // A page of auto-vacuum's map can begin with the same byte, but zeros follow it.
  if (!is_leaf && (page[0] != interior_index_page || rows == 0)) return std::nullopt;

  // The header and the rows' offsets come before the unused part, and the rows after it.
  const std::size_t start = (is_leaf ? 8 : 12) + 2 * rows;
  const std::size_t end = boost::endian::load_big_u16(&page[5]);
  if (start >= end || end > page.size()) return std::nullopt;
  const bool is_blank =
      page[start] == 0 && std::memcmp(&page[start], &page[start] + 1, end - start - 1) == 0;
  if (is_blank || may_begin_with_page_number(page, store)) return std::nullopt;

  std::vector<std::uint8_t> copy{page.begin(), page.end()};
  std::fill(copy.data() + start, copy.data() + end, 0);
  return copy;
}

}  // namespace perdure::detail::sqlite_store
