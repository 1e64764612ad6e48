// Protobuf, which every pinned executable holds.

#include <google/protobuf/arena.h>
#include <google/protobuf/text_format.h>

#include "program.hpp"
#include "survey.pb.h"

namespace suite {
namespace {

void visit_site(Survey& survey, int number) {
  Survey::Site& site = *survey.add_sites();
  site.set_name("the sampling site with number " + std::to_string(number));
  for (int i = 0; i < 20; ++i) site.add_depths(number + i / 4.0);
}

PROGRAM(protobuf_round_trip, hazard_free) {
  Survey survey;
  for (int round = 0; round < rounds; ++round) {
    visit_site(survey, round);
    ++(*survey.mutable_species())[round == 1 ? "perch" : "pike"];
    survey.ParseFromString(survey.SerializeAsString());
    yield();
  }
  return text(survey.ByteSizeLong(), survey.species().at("pike"));
}

PROGRAM(protobuf_text_format, hazard_free) {
  Survey survey;
  for (int round = 0; round < rounds; ++round) {
    google::protobuf::TextFormat::MergeFromString("sites { name: 'weir' depths: 2 }", &survey);
    std::fputs(survey.DebugString().c_str(), stdout);
    yield();
  }
  return survey.ShortDebugString();
}

// An arena knows its threads by the address of a thread_local, and itself by a global's count.
PROGRAM(protobuf_lasting_arena, outside_state) {
  google::protobuf::Arena arena;
  auto* survey = google::protobuf::Arena::CreateMessage<Survey>(&arena);
  for (int round = 0; round < rounds; ++round) {
    visit_site(*survey, round);
    yield();
  }
  return text(survey->ByteSizeLong());
}

PROGRAM(protobuf_arena_for_each_round, hazard_free) {
  std::size_t bytes = 0;
  for (int round = 0; round < rounds; ++round) {
    {
      google::protobuf::Arena arena;
      auto* survey = google::protobuf::Arena::CreateMessage<Survey>(&arena);
      visit_site(*survey, round);
      bytes += survey->ByteSizeLong();
    }
    yield();
  }
  return text(bytes);
}

}  // namespace
}  // namespace suite
