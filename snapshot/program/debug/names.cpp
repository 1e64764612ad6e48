#include "snapshot/program/debug/names.hpp"

#include <algorithm>
#include <utility>

namespace perdure::detail::debug {
namespace {

constexpr auto none = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Bytes past ASCII belong to identifiers in UTF-8.
bool is_word(char c) {
  return is_digit(c) || c == '_' || c == '$' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) > 127;
}

/// Replaces `from` wherever it does not cut a word in two.
void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != none;) {
    const std::size_t end = at + from.size();
    if ((at > 0 && is_word(text[at - 1]) && is_word(from.front())) ||
        (is_word(text[end]) && is_word(from.back()))) {
      ++at;
    } else {
      text.replace(at, from.size(), to);
    }
  }
}

/// Removes each `opening`, which ends with `<`, and everything up to its matching `>`.
void remove_arguments(std::string& text, std::string_view opening) {
  for (std::size_t at = 0; (at = text.find(opening, at)) != none;) {
    std::size_t end = at + opening.size();
    for (int depth = 1; end < text.size() && depth > 0; ++end) {
      depth += text[end] == '<' ? 1 : text[end] == '>' ? -1 : 0;
    }
    text.erase(at, end - at);
  }
}

/// The position of the `open` that matches the `close` at `at`.
std::size_t opening_of(std::string_view text, std::size_t at, char open, char close) {
  for (int depth = 0; at != none; --at) {
    depth += text[at] == close ? 1 : text[at] == open ? -1 : 0;
    if (depth == 0) break;
  }
  return at;
}

}  // namespace

std::string tidy_name(std::string_view name) {
  static constexpr std::string_view defaults[] = {", std::allocator<", ", std::char_traits<",
                                                  ", std::less<",      ", std::hash<",
                                                  ", std::equal_to<",  ", std::default_delete<"};
  static constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"(anonymous namespace)::", ""},
      {"__cxx11::", ""},
      {"[abi:cxx11]", ""},
      {"long long unsigned int", "unsigned long long"},
      {"long unsigned int", "unsigned long"},
      {"short unsigned int", "unsigned short"},
      {"long int", "long"},
      {"short int", "short"},
      {" >", ">"},
      {" *", "*"},
      {" &", "&"},
      {" [", "["},
      {"basic_string<char>", "string"},
      {"basic_string<wchar_t>", "wstring"},
      {"basic_string_view<char>", "string_view"}};
  std::string text{name};
  for (const std::string_view opening : defaults) remove_arguments(text, opening);
  for (const auto& [from, to] : spellings) replace_all(text, from, to);
  return text;
}

std::string name_key(std::string_view name) {
  std::string text = tidy_name(name);
  // Qualifiers stand before or after what they qualify, and do not change a layout.
  replace_all(text, "const", "");
  replace_all(text, "volatile", "");
  std::string key;
  bool in_number = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    in_number = is_word(c) && (in_number || (is_digit(c) && (i == 0 || !is_word(text[i - 1]))));
    const bool is_suffix = in_number && !is_digit(c);
    if (c != ' ' && !is_suffix) key += c;
  }
  return key;
}

std::string_view stem_of(std::string_view name) {
  if (name.ends_with('>')) name = name.substr(0, opening_of(name, name.size() - 1, '<', '>'));
  if (name.ends_with(']')) name = name.substr(0, name.rfind('['));
  const auto start = std::find_if_not(name.rbegin(), name.rend(), is_word).base();
  return {start, name.end()};
}

std::string_view without_parameters(std::string_view function) {
  return function.substr(0, opening_of(function, function.rfind(')'), '(', ')'));
}

}  // namespace perdure::detail::debug
