#include "replay/trace/event_cursor.hpp"

#include <algorithm>
#include <cstring>

#include "replay/trace/damage.hpp"

namespace perdure::detail {

void EventCursor::refuse(std::string_view cause) const {
  fail_at(Errc::corrupt, *packet_->file, packet_->offset + (event_ - content_.data()), cause);
}

bool EventCursor::load_packet() {
  const auto packet = std::ranges::find_if(
      unread_, [](const Packet& next) { return next.content_bytes() > sizeof(PacketHeader); });
  if (packet == unread_.end()) return false;
  unread_ = {packet + 1, unread_.end()};
  packet_ = &*packet;

  content_.resize(std::max(content_.size(), packet->content_bytes() + event_slack_bytes));
  packet->read_content(content_.data());
  event_end_ = content_.data() + sizeof(PacketHeader);
  content_end_ = content_.data() + packet->content_bytes();
  cycles_ = std::max(cycles_, packet->header.begin_cycles);
  // While a packet is being written, the indexed header may have a newer size than end time.
  std::memcpy(&end_cycles_, content_.data() + offsetof(PacketHeader, end_cycles),
              sizeof end_cycles_);
  return true;
}

}  // namespace perdure::detail
