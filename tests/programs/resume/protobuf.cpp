// A workload on a library with lazily built tables of its own.

#include <google/protobuf/timestamp.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include "resume/workload.hpp"

WORKLOAD(protobuf_messages) {
  google::protobuf::Timestamp time;
  google::protobuf::StringValue text;
  for (int i = 0; i < 3; ++i) {
    time.set_seconds(time.seconds() + yield(time.ShortDebugString()));
    text.mutable_value()->append(long_text(i));
  }
  yield(show(time.GetDescriptor()->full_name(), text.ShortDebugString()));
}
