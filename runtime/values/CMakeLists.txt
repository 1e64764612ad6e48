target_sources(perdure_perdure PRIVATE
  arguments.cpp call_record.cpp codec.cpp digest.cpp digest_json.cpp digest_message.cpp
  digest_object.cpp excerpt.cpp iterators.cpp message_codec.cpp round_trip.cpp)
