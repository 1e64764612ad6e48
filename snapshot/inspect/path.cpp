#include "snapshot/inspect/path.hpp"

#include <algorithm>
#include <charconv>

#include "schema/base/text.hpp"

namespace perdure::detail::inspect {
namespace {

class PathParser {
 public:
  explicit PathParser(std::string_view path) : path_(path) {}

  std::vector<PathStep> parse() {
    // The stars and parentheses that are still open, outermost first.
    std::string open{path_.substr(0, path_.find_first_not_of("*("))};
    at_ = open.size();
    if (!rest().starts_with('[')) add_member(at_);
    while (true) {
      const std::size_t start = at_;
      if (take(".") || take("->")) {
        add_member(start);
      } else if (take("[")) {
        add_subscript(start);
      } else {
        for (; open.ends_with('*'); open.pop_back()) add(PathStep::Kind::dereference, "", start);
        if (open.empty()) break;
        if (!take(")")) expected("`)`");
        open.pop_back();
      }
    }
    if (!rest().empty()) expected("`.`, `->` or `[`");
    return std::move(steps_);
  }

 private:
  [[nodiscard]] std::string_view rest() const { return path_.substr(at_); }

  bool take(std::string_view token) {
    if (!rest().starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void add(PathStep::Kind kind, std::string_view text, std::size_t start) {
    std::string_view from = path_.substr(0, start);
    if (from.find(')') == from.npos)
      from.remove_prefix(std::min(from.find_first_not_of("*("), start));
    steps_.push_back({kind, std::string{text}, from});
  }

  void add_member(std::size_t start) {
    const std::string_view name = rest().substr(0, rest().find_first_of(".-[]()* "));
    if (name.empty()) expected("a name");
    at_ += name.size();
    add(PathStep::Kind::member, name, start);
  }

  void add_subscript(std::size_t start) {
    const std::size_t first = at_;
    for (char quote = 0; at_ < path_.size() && (quote != 0 || path_[at_] != ']'); ++at_) {
      const char c = path_[at_];
      if (quote == 0 && (c == '"' || c == '\'')) {
        quote = c;
      } else if (c == quote) {
        quote = 0;
      } else if (c == '\\' && at_ + 1 < path_.size()) {
        ++at_;
      }
    }
    if (at_ == first) expected("an index or a key");
    add(PathStep::Kind::subscript, path_.substr(first, at_ - first), start);
    if (!take("]")) expected("`]`");
  }

  [[noreturn]] void expected(const char* what) const {
    fail(Errc::invalid_argument, "cannot read the path `", path_, "`: expected ", what,
         at_ == 0 ? " at its start" : concat(" after `", path_.substr(0, at_), "`"));
  }

  std::string_view path_;
  std::size_t at_ = 0;
  std::vector<PathStep> steps_;
};

std::string subject(const PathStep& step) {
  return step.from.empty() ? "the root" : concat('`', step.from, '`');
}

}  // namespace

std::optional<std::uint64_t> PathStep::position(bool has_keys) const {
  const bool is_marked = text.starts_with('#');
  if (has_keys && !is_marked) return std::nullopt;
  std::uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + (is_marked ? 1 : 0), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
  return number;
}

bool PathStep::names(const Shown& key) const {
  if (key.shape == Shown::Shape::holder && !key.is_cut) return names(key.parts.front());
  if (const auto* number = std::get_if<std::int64_t>(&key.value)) {
    if (text == std::to_string(*number)) return true;
  }
  if (const auto* number = std::get_if<std::uint64_t>(&key.value)) {
    if (text == std::to_string(*number)) return true;
  }
  return key.shape == Shown::Shape::leaf && text == key.text;
}

void PathStep::refuse(std::string_view why) const {
  fail(Errc::invalid_argument, subject(*this), ' ', why);
}

void PathStep::refuse_member(const std::vector<std::string>& members) const {
  refuse(
      concat("has no member `", text, "`; it has ", members.empty() ? "none" : list_of(members)));
}

void PathStep::refuse_subscript(std::optional<std::uint64_t> size) const {
  refuse(concat("has no element [", text, "]", size ? concat("; its size is ", *size) : ""));
}

std::vector<PathStep> parse_path(std::string_view path) { return PathParser{path}.parse(); }

std::string list_of(const std::vector<std::string>& names) {
  constexpr std::size_t most = 100;
  std::set<std::string_view> listed;
  std::string list;
  for (const std::string& name : names) {
    if (!listed.insert(name).second) continue;
    if (listed.size() > most) return list + ", ...";
    list += (list.empty() ? "" : ", ") + name;
  }
  return list;
}

}  // namespace perdure::detail::inspect
