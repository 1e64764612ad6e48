#include "replay/trace/ctf_converter.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <limits>
#include <memory>
#include <unordered_map>

#include "replay/trace/ctf_values.hpp"
#include "replay/trace/temporary.hpp"
#include "schema/base/text.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {
namespace {

template <class Object>
using Reference = std::unique_ptr<Object, void (*)(const Object*)>;

/// Unless `ok`, throws the first cause of the library's error, without its list of addresses.
void check_library(bool ok) {
  if (ok) return;
  const Reference<const bt_error> error{bt_current_thread_take_error(), bt_error_release};
  if (!error || bt_error_get_cause_count(error.get()) == 0) {
    fail(Errc::corrupt, "libbabeltrace2 refuses it");
  }
  const std::string_view cause =
      bt_error_cause_get_message(bt_error_borrow_cause_by_index(error.get(), 0));
  fail(Errc::corrupt, "libbabeltrace2 says: ", cause.substr(0, cause.find(": ")));
}

std::uint64_t unix_ns_of(const bt_clock_snapshot* snapshot) {
  std::int64_t ns = 0;
  check_library(bt_clock_snapshot_get_ns_from_origin(snapshot, &ns) == 0);
  if (ns < 0) fail(Errc::corrupt, "a time is before 1970");
  return ns;
}

std::uint16_t cpu_of(const bt_packet* packet) {
  const bt_field* context = bt_packet_borrow_context_field_const(packet);
  if (context == nullptr) return unknown_cpu;
  const bt_field* cpu = bt_field_structure_borrow_member_field_by_name_const(context, "cpu_id");
  if (cpu == nullptr || bt_field_get_class_type(cpu) != BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER) {
    return unknown_cpu;
  }
  return std::min<std::uint64_t>(bt_field_integer_unsigned_get_value(cpu), unknown_cpu);
}

/// Takes the messages of one stream after another.
class StreamConverter {
 public:
  explicit StreamConverter(const File& out) : out_(out) {}

  void take(const bt_message* message) {
    std::uint64_t count = 1;  // Where the trace says only that something was lost.
    switch (bt_message_get_type(message)) {
      case BT_MESSAGE_TYPE_STREAM_BEGINNING:
        return begin_stream(bt_message_stream_beginning_borrow_stream_const(message));
      case BT_MESSAGE_TYPE_PACKET_BEGINNING:
        return begin_packet(message);
      case BT_MESSAGE_TYPE_EVENT:
        return add_event(message);
      case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        if (bt_message_discarded_events_get_count(message, &count) == 0) count = 1;
        description_.streams.back().losses.events_discarded += count;
        return;
      case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        if (bt_message_discarded_packets_get_count(message, &count) == 0) count = 1;
        description_.streams.back().losses.packets_missing += count;
        return;
      case BT_MESSAGE_TYPE_STREAM_END:
        return write_packet();
      default:
        return;
    }
  }

  ConvertedDescription finish() { return std::move(description_); }

 private:
  static constexpr std::size_t usual_packet_bytes = 64 * 1024;

  void describe(const bt_trace* trace) {
    if (const bt_uuid uuid = bt_trace_get_uuid(trace)) {
      TraceId id;
      std::copy_n(uuid, id.size(), id.begin());
      description_.uuid = to_string(id);
    }
    const bt_value* name =
        bt_trace_borrow_environment_entry_value_by_name_const(trace, "tracer_name");
    description_.producer = name != nullptr && bt_value_is_string(name) == BT_TRUE
                                ? bt_value_string_get(name)
                                : "unknown";

    const bt_trace_class* classes = bt_trace_borrow_class_const(trace);
    for (std::uint64_t s = 0; s < bt_trace_class_get_stream_class_count(classes); ++s) {
      const auto* stream_class = bt_trace_class_borrow_stream_class_by_index_const(classes, s);
      for (std::uint64_t e = 0; e < bt_stream_class_get_event_class_count(stream_class); ++e) {
        add_event_type(bt_stream_class_borrow_event_class_by_index_const(stream_class, e));
      }
    }
  }

  void add_event_type(const bt_event_class* event_class) {
    if (ids_.size() > std::numeric_limits<std::uint16_t>::max()) {
      fail(Errc::limit_exceeded, "it has more than 65,536 event types");
    }
    ids_.emplace(event_class, ids_.size());
    const char* name = bt_event_class_get_name(event_class);
    description_.event_types.push_back(
        {name == nullptr ? "unnamed" : name, 0, converted_fields(event_class)});
  }

  void begin_stream(const bt_stream* stream) {
    if (description_.streams.empty()) describe(bt_stream_borrow_trace_const(stream));
    const bt_stream_class* stream_class = bt_stream_borrow_class_const(stream);
    has_clock_ = bt_stream_class_borrow_default_clock_class_const(stream_class) != nullptr;
    packets_have_times_ =
        bt_stream_class_packets_have_beginning_default_clock_snapshot(stream_class) == BT_TRUE;
    header_ = {.tracefile = description_.streams.size()};
    previous_ns_ = 0;
    const char* path = bt_stream_get_name(stream);
    description_.streams.push_back(
        {std::filesystem::path{path == nullptr ? "" : path}.filename(), {}});
  }

  void begin_packet(const bt_message* message) {
    cpu_ = cpu_of(bt_message_packet_beginning_borrow_packet_const(message));
    if (packets_have_times_ && previous_ns_ == 0) {  // A stream with no events keeps these times.
      header_.begin_cycles = header_.end_cycles =
          unix_ns_of(bt_message_packet_beginning_borrow_default_clock_snapshot_const(message));
    }
  }

  void add_event(const bt_message* message) {
    if (packet_.size() >= usual_packet_bytes) write_packet();
    const std::uint64_t ns =
        has_clock_ ? unix_ns_of(bt_message_event_borrow_default_clock_snapshot_const(message)) : 0;
    if (ns < std::exchange(previous_ns_, ns))
      fail(Errc::corrupt, "an event's time is out of order");
    if (packet_.size() == sizeof header_) header_.begin_cycles = ns;
    header_.end_cycles = ns;

    const bt_event* event = bt_message_event_borrow_event_const(message);
    const EventHeader stamp{ids_.at(bt_event_borrow_class_const(event)), ns, cpu_};
    packet_.append(reinterpret_cast<const char*>(&stamp), sizeof stamp);
    append_fields(packet_, description_.event_types[stamp.type].fields, event);
    if (packet_.size() > max_converted_packet_bytes) {
      fail(Errc::corrupt, "an event is too large, at about 64 MiB or more");
    }
  }

  void write_packet() {
    header_.content_bits = 8 * packet_.size();
    packet_.resize((packet_.size() + 7) / 8 * 8);
    header_.packet_bits = 8 * packet_.size();
    std::memcpy(packet_.data(), &header_, sizeof header_);
    write_temporary(out_, bytes_of(packet_));
    packet_.resize(sizeof header_);
    ++header_.sequence;
  }

  const File& out_;
  ConvertedDescription description_;
  std::unordered_map<const bt_event_class*, std::uint16_t> ids_;

  bool has_clock_ = false;
  bool packets_have_times_ = false;
  std::uint16_t cpu_ = unknown_cpu;
  std::uint64_t previous_ns_ = 0;
  PacketHeader header_;
  /// Room for the header, and the events so far.
  std::string packet_ = std::string(sizeof(PacketHeader), '\0');
};

/// A sink with a port for each stream. It drains one at a time, which needs no merging and keeps
/// one file open.
struct ConvertingSink {
  std::uint64_t ports;
  StreamConverter converter;
  /// Exceptions must not pass through the library.
  std::exception_ptr failure;

  static bt_component_class_initialize_method_status initialize(
      bt_self_component_sink* self, bt_self_component_sink_configuration*, const bt_value*,
      void* data) {
    bt_self_component_set_data(bt_self_component_sink_as_self_component(self), data);
    for (std::uint64_t i = 0; i < static_cast<ConvertingSink*>(data)->ports; ++i) {
      if (bt_self_component_sink_add_input_port(self, std::to_string(i).c_str(), nullptr,
                                                nullptr) != 0) {
        return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
      }
    }
    return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
  }

  static bt_component_class_sink_consume_method_status consume(bt_self_component_sink* self) {
    auto& sink = *static_cast<ConvertingSink*>(
        bt_self_component_get_data(bt_self_component_sink_as_self_component(self)));
    try {
      for (std::uint64_t port = 0; port < sink.ports; ++port) sink.drain(self, port);
    } catch (...) {
      sink.failure = std::current_exception();
    }
    return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_END;
  }

  void drain(bt_self_component_sink* self, std::uint64_t port) {
    bt_message_iterator* created = nullptr;
    check_library(
        bt_message_iterator_create_from_sink_component(
            self, bt_self_component_sink_borrow_input_port_by_index(self, port), &created) == 0);
    const Reference<bt_message_iterator> iterator{created, bt_message_iterator_put_ref};
    for (;;) {
      bt_message_array_const messages = nullptr;
      std::uint64_t count = 0;
      const auto status = bt_message_iterator_next(iterator.get(), &messages, &count);
      if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END) return;
      check_library(status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK);
      for (const bt_message* message : std::span{messages, count}) {
        converter.take(message);
        bt_message_put_ref(message);
      }
    }
  }
};

const bt_component_source* add_ctf_source(bt_graph* graph, const std::filesystem::path& directory) {
  const bt_plugin* found = nullptr;
  if (bt_plugin_find("ctf", BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &found) != 0) {
    fail(Errc::unsupported, "it is another tracer's, and libbabeltrace2 has no `ctf` plugin");
  }
  const Reference<const bt_plugin> plugin{found, bt_plugin_put_ref};
  const Reference<bt_value> parameters{bt_value_map_create(), bt_value_put_ref};
  bt_value* inputs = nullptr;
  check_library(parameters &&
                bt_value_map_insert_empty_array_entry(parameters.get(), "inputs", &inputs) == 0 &&
                bt_value_array_append_string_element(inputs, directory.c_str()) == 0);
  const bt_component_source* source = nullptr;
  check_library(bt_graph_add_source_component(
                    graph, bt_plugin_borrow_source_component_class_by_name_const(found, "fs"),
                    "source", parameters.get(), BT_LOGGING_LEVEL_NONE, &source) == 0);
  return source;
}

const bt_component_sink* add_converting_sink(bt_graph* graph, ConvertingSink& sink) {
  const Reference<bt_component_class_sink> sink_class{
      bt_component_class_sink_create("perdure", ConvertingSink::consume),
      bt_component_class_sink_put_ref};
  check_library(sink_class && bt_component_class_sink_set_initialize_method(
                                  sink_class.get(), ConvertingSink::initialize) == 0);
  const bt_component_sink* component = nullptr;
  check_library(
      bt_graph_add_sink_component_with_initialize_method_data(
          graph, sink_class.get(), "sink", nullptr, &sink, BT_LOGGING_LEVEL_NONE, &component) == 0);
  return component;
}

}  // namespace

ConvertedDescription convert_ctf(const std::filesystem::path& directory, const File& out) {
  const Reference<bt_graph> graph{bt_graph_create(0), bt_graph_put_ref};
  check_library(graph != nullptr);
  const bt_component_source* source = add_ctf_source(graph.get(), directory);
  ConvertingSink sink{bt_component_source_get_output_port_count(source), StreamConverter{out}, {}};
  const bt_component_sink* component = add_converting_sink(graph.get(), sink);
  for (std::uint64_t i = 0; i < sink.ports; ++i) {
    check_library(bt_graph_connect_ports(
                      graph.get(), bt_component_source_borrow_output_port_by_index_const(source, i),
                      bt_component_sink_borrow_input_port_by_index_const(component, i),
                      nullptr) == 0);
  }
  check_library(bt_graph_run(graph.get()) == BT_GRAPH_RUN_STATUS_OK);
  if (sink.failure) std::rethrow_exception(sink.failure);
  return sink.converter.finish();
}

}  // namespace perdure::detail
