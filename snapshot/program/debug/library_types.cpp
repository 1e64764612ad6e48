#include "snapshot/program/debug/library_types.hpp"

#include <dwarf.h>

#include <algorithm>

#include "snapshot/program/debug/class_parts.hpp"
#include "snapshot/program/debug/names.hpp"

namespace perdure::detail::debug {
namespace {

/// Each rule fills in a copy of the type, and says whether the class was as it expected.
class Recognizer {
 public:
  Recognizer(Type& type, const Die& die, TypeReader& reader)
      : type_(type), self_{die, 0, {}}, reader_(reader) {}

  bool string() { return self_.find("_M_string_length") && adjacent(Form::string, "_M_p"); }
  bool deque() { return anchor(Form::deque, "_M_map") && element(self_.find("_M_cur").pointee()); }
  bool any() { return anchor(Form::any, "_M_manager"); }
  bool initializer_list() { return adjacent(Form::span, "_M_array"); }
  bool shared_ptr() { return pointer(Form::shared_pointer, self_.find("_M_ptr")); }
  bool weak_ptr() { return pointer(Form::weak_pointer, self_.find("_M_ptr")); }
  /// The message of a standard exception.
  bool shared_text() { return pointer(Form::pointer, self_.find("_M_p")); }
  bool list() { return anchor(Form::list, "_M_node") && nodes(argument(0), 16); }
  bool forward_list() { return anchor(Form::forward_list, "_M_head") && nodes(argument(0), 8); }

  bool string_view() {
    return anchor(Form::string_view, "_M_len") && element(self_.find("_M_str").pointee());
  }

  bool vector() {
    if (self_.find("_M_start").type.name() != "_Bit_iterator") {
      return adjacent(Form::vector, "_M_start");
    }
    return anchor(Form::bit_vector, "_M_start") && element(argument(0));
  }

  bool span() {
    for (const Die& child : self_.type.children()) {
      if (child.tag() == DW_TAG_template_value_parameter && type_.size == sizeof(Address)) {
        type_.length = child.number(DW_AT_const_value).value_or(0);
      }
    }
    return adjacent(Form::span, "_M_ptr");
  }

  bool tree() {
    const Die core = self_.find("_M_t").type;
    return anchor(Form::tree, "_M_header") && nodes(core.template_argument(1), 32) && keys(core);
  }

  bool hash_table() {
    const Die core = self_.find("_M_h").type;
    const std::string_view name = core.name();
    const std::size_t traits = name.rfind("_Hashtable_traits<");
    const bool stores_hash = traits != std::string_view::npos &&
                             name.substr(traits).starts_with("_Hashtable_traits<true");
    return anchor(Form::hash_table, "_M_buckets") &&
           nodes(core.template_argument(1), 8, stores_hash ? 8 : 0) && keys(core);
  }

  bool array() {
    const Part elements = self_.find("_M_elems");
    if (elements.type.tag() != DW_TAG_array_type) return false;
    const Type* plain = reader_.refer_to(elements.type);
    type_.form = Form::array;
    type_.element = plain->element;
    type_.length = plain->length;
    return true;
  }

  bool complex() {
    type_.form = Form::complex;
    return static_cast<bool>(self_.find("_M_value"));
  }

  bool tuple() {
    std::size_t index = 0;
    for (const Part& part : tuple_elements(self_)) {
      if (part) type_.fields.push_back({std::to_string(index), type_of(part), part.offset});
      ++index;
    }
    return true;
  }

  bool unique_ptr() {
    const std::vector<Part> parts = tuple_elements(self_.find("_M_t").find("_M_t"));
    const bool is_array = argument(0).tag() == DW_TAG_array_type;
    return !parts.empty() &&
           pointer(is_array ? Form::unique_array : Form::unique_pointer, parts[0]);
  }

  /// The block that `make_shared` allocates, with the object in it.
  bool inplace_block() { return control_block(self_.find("_M_storage"), argument(0)); }

  bool pointer_block() {
    const Part owned = self_.find("_M_ptr");
    return control_block(owned, owned.type);
  }

  bool optional() {
    const Part value = self_.find("_M_value");
    type_.payload = value.offset;
    return element(value.type) && anchor(Form::optional, "_M_engaged");
  }

  bool variant() {
    Part rest = self_.find("_M_u");
    type_.payload = rest.offset;
    for (Part first; (first = rest.find("_M_first")); rest = rest.find("_M_rest")) {
      const Die stored = first.find("_M_storage").type;
      const bool is_raw = stem_of(stored.name()) == "__aligned_membuf";
      type_.parameters.push_back(reader_.embed(is_raw ? stored.template_argument(0) : stored));
    }
    type_.form = Form::variant;
    type_.anchor = self_.find("_M_index").offset;
    return self_.find("_M_index").type.number(DW_AT_byte_size) == 1U;
  }

  bool function() {
    type_.element = reader_.refer_to(argument(0));
    return anchor(Form::function_object, "_M_functor");
  }

  bool raw_storage() {
    type_.form = Form::unknown;
    return true;
  }

  bool yield() {
    type_.form = Form::yield;
    type_.element = reader_.refer_to(argument(0));
    type_.key = reader_.refer_to(argument(1));
    // The yielded value is left out: it is the caller's to copy, wherever it lies.
    if (const Part sent = self_.find("sent_"); sent && type_.key != nullptr) {
      type_.fields.push_back({"sent", type_of(sent), sent.offset});
    }
    return true;
  }

  bool external() {
    type_.form = Form::external;
    return true;
  }

  // The roles leave a class its members.

  bool lock_guard() { return role(Role::lock_guard, "_M_device"); }
  bool scoped_lock() { return lock_guard() || role(Role::lock_guard, "_M_head_impl"); }
  bool unique_lock() { return role(Role::movable_lock, "_M_device"); }
  bool shared_lock() { return role(Role::movable_lock, "_M_pm"); }
  bool thread() { return role(Role::thread, "_M_thread"); }

  bool string_stream() {
    return role(Role::string_stream, "_M_in_beg") && element(self_.find("_M_in_beg").pointee());
  }

  bool file() {
    type_.role = Role::file;
    return true;
  }

 private:
  [[nodiscard]] Die argument(std::size_t index) const {
    return self_.type.template_argument(index);
  }
  const Type* type_of(const Part& part) { return reader_.embed(part.type); }

  bool element(const Die& type) { return (type_.element = reader_.embed(type)) != nullptr; }

  bool role(Role role, std::string_view member) {
    const Part part = self_.find(member);
    type_.role = role;
    type_.anchor = part.offset;
    return static_cast<bool>(part);
  }

  bool anchor(Form form, std::string_view member) { return anchor(form, self_.find(member)); }

  bool anchor(Form form, const Part& first) {
    type_.form = form;
    type_.anchor = first.offset;
    if (first && form != Form::optional) add_state(self_);
    return static_cast<bool>(first);
  }

  /// Adds as fields whatever holds data and lies outside the library's own words.
  void add_state(const Part& within) {
    const Range own{type_.anchor, type_.anchor + anchored_bytes(type_)};
    for (const Part& part : within.parts()) {
      if (is_empty_class(part.type) || own.contains(part.offset)) {
        continue;
      }
      const std::string_view name = part.type.name();
      if (part.type.is_class() && (name.starts_with('_') || stem_of(name) == "tuple")) {
        add_state(part);
      } else if (const Type* state = type_of(part)) {
        type_.fields.push_back({std::string{part.name}, state, part.offset});
      }
    }
  }

  bool adjacent(Form form, std::string_view member) {
    return anchor(form, member) && element(self_.find(member).pointee());
  }

  bool pointer(Form form, const Part& address) {
    type_.element = reader_.refer_to(address.pointee());
    return address.type.tag() == DW_TAG_pointer_type && anchor(form, address);
  }

  bool control_block(const Part& storage, const Die& held) {
    type_.form = Form::control_block;
    type_.is_polymorphic = true;
    type_.anchor = self_.find("_M_use_count").offset;
    type_.payload = storage.offset;
    return storage && element(held);
  }

  bool nodes(const Die& value, std::uint64_t link_bytes, std::uint64_t trailing_bytes = 0) {
    if (!element(value)) return false;
    const std::uint64_t alignment = std::max<std::uint64_t>(alignment_of(value), 8);
    type_.payload = align_up(link_bytes, alignment);
    const std::uint64_t end = align_up(type_.payload + type_.element->size, 8) + trailing_bytes;
    Type& node = reader_.create(Form::structure, type_.name + "::node", align_up(end, alignment));
    node.package = type_.package;
    node.fields.push_back({"value", type_.element, type_.payload});
    type_.node = &node;
    return true;
  }

  bool keys(const Die& core) {
    type_.key = reader_.embed(core.template_argument(0));
    if (type_.key != type_.element) {
      type_.mapped = type_of(Part{core.template_argument(1), 0, {}}.find("second"));
    }
    return type_.key != nullptr;
  }

  Type& type_;
  Part self_;
  TypeReader& reader_;
};

using Rule = bool (Recognizer::*)();

Rule rule_for(const std::string& stem) {
  using R = Recognizer;
  static constexpr std::pair<std::string_view, Rule> rules[] = {
      {"std::basic_string", &R::string},
      {"std::basic_string_view", &R::string_view},
      {"std::__cow_string", &R::shared_text},
      {"std::vector", &R::vector},
      {"std::span", &R::span},
      {"std::initializer_list", &R::initializer_list},
      {"std::array", &R::array},
      {"std::complex", &R::complex},
      {"std::tuple", &R::tuple},
      {"std::deque", &R::deque},
      {"std::list", &R::list},
      {"std::forward_list", &R::forward_list},
      {"std::map", &R::tree},
      {"std::multimap", &R::tree},
      {"std::set", &R::tree},
      {"std::multiset", &R::tree},
      {"std::unordered_map", &R::hash_table},
      {"std::unordered_multimap", &R::hash_table},
      {"std::unordered_set", &R::hash_table},
      {"std::unordered_multiset", &R::hash_table},
      {"std::unique_ptr", &R::unique_ptr},
      {"std::shared_ptr", &R::shared_ptr},
      {"std::weak_ptr", &R::weak_ptr},
      {"std::_Sp_counted_ptr_inplace", &R::inplace_block},
      {"std::_Sp_counted_ptr", &R::pointer_block},
      {"std::optional", &R::optional},
      {"std::variant", &R::variant},
      {"std::any", &R::any},
      {"std::function", &R::function},
      {"__gnu_cxx::__aligned_buffer", &R::raw_storage},
      {"__gnu_cxx::__aligned_membuf", &R::raw_storage},
      {"std::basic_stringstream", &R::string_stream},
      {"std::basic_istringstream", &R::string_stream},
      {"std::basic_ostringstream", &R::string_stream},
      {"std::lock_guard", &R::lock_guard},
      {"std::scoped_lock", &R::scoped_lock},
      {"std::unique_lock", &R::unique_lock},
      {"std::shared_lock", &R::shared_lock},
      {"std::thread", &R::thread},
      {"::_IO_FILE", &R::file},
      {"perdure::Yield", &R::yield},
      {"perdure::External", &R::external},
  };
  for (const auto& [name, rule] : rules) {
    if (name == stem) return rule;
  }
  return nullptr;
}

}  // namespace

bool fill_library_type(Type& type, const Die& die, TypeReader& reader) {
  const bool is_aligned_storage =
      type.package == "std" && type.name.starts_with("aligned_storage<");
  const Rule rule = is_aligned_storage
                        ? &Recognizer::raw_storage
                        : rule_for(type.package + "::" + std::string{stem_of(die.name())});
  Type attempt = type;
  if (rule == nullptr || !(Recognizer{attempt, die, reader}.*rule)() ||
      flaw_in(attempt) != nullptr) {
    return false;
  }
  type = std::move(attempt);
  return type.role == Role::none;
}

}  // namespace perdure::detail::debug
