// Writes random coroutine bodies for harness.hpp: generate-cases SEED COUNT FILE
//
// A case named hazard-N keeps something of the process across a yield, or depends on a change that
// it made to the process. One named safe-N does neither, though it may have handled such things
// just before, and so has their addresses lying about.

#include <array>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <string_view>

#include "safety/ingredients.hpp"

namespace {

using namespace ingredients;

std::string replace(std::string_view pattern, char mark, std::string_view value) {
  std::string text;
  for (const char letter : pattern) {
    text += letter == mark ? value : std::string_view{&letter, 1};
  }
  return text;
}

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  std::string program(int count) {
    std::string table;
    for (int n = 0; n < count; ++n) {
      const bool has_hazard = chance(40);
      const std::string function = "case" + std::to_string(n);
      const std::string body = statements(2 + static_cast<int>(below(3)), has_hazard);
      definitions_ += "void " + function + "(Yield& yield) {\nstd::uint64_t h = input();\n";
      definitions_ += body + "yield(h);\n}\n\n";
      table += has_hazard ? "{\"hazard-" : "{\"safe-";
      table += std::to_string(n) + "\", " + function + "},\n";
    }
    return "#include \"safety/generated.hpp\"\n\nnamespace {\nusing namespace cases;\n\n" +
           definitions_ + "}\n\nstd::vector<cases::Case> cases::all() {\nreturn {\n" + table +
           "};\n}\n";
  }

 private:
  // The standard's distributions differ between libraries, and a seed must not.
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  bool chance(std::uint64_t percent) { return below(100) < percent; }

  template <class Choices>
  const auto& pick(const Choices& choices) {
    return choices[below(choices.size())];
  }

  /// Statements that yield. With `has_hazard`, one hazard is held across some yield.
  std::string statements(int depth, bool has_hazard) {
    if (depth == 0 && !has_hazard) return "yield(h);\nh = mix(h, 1);\n";
    const bool is_here = has_hazard && (depth == 0 || chance(40));
    const std::string inner = statements(depth == 0 ? 0 : depth - 1, has_hazard && !is_here);
    std::string text = is_here ? hazard(inner) : harmless(inner);
    if (chance(30)) text = harmless(text);
    return chance(70) ? wrap(pick(structures), text) : text;
  }

  std::string hazard(const std::string& inner) {
    if (chance(40)) return wrap(pick(outside_changes), inner);
    if (chance(25)) return wrap(pick(hazards), inner);
    const Source& source = pick(foreign_sources);
    return carry(source, pick(carriers), &Carrier::across, inner);
  }

  std::string harmless(const std::string& inner) {
    if (chance(20)) return wrap(pick(outside_uses), inner);
    if (chance(30)) return wrap(pick(harmless_uses), inner);
    const Carrier& carrier = pick(carriers);
    if (chance(35)) return carry(pick(own_sources), carrier, &Carrier::across, inner);
    const Source& source = pick(foreign_sources);
    if (!carrier.dropped.empty() && chance(60)) {
      return carry(source, carrier, &Carrier::dropped, inner);
    }
    return carry(source, carrier, &Carrier::across, "") + inner;
  }

  std::string carry(const Source& source, const Carrier& carrier, std::string_view Carrier::*use,
                    const std::string& inner) {
    const std::string pattern = std::string{source.setup} + "\n" +
                                replace(carrier.hold, '`', source.text) + "\n" +
                                replace(carrier.*use, '`', source.text);
    return wrap({source.definition, pattern}, inner);
  }

  std::string wrap(const Pattern& pattern, const std::string& inner) {
    const std::string number = std::to_string(next_number_++);
    const auto expand = [&](std::string_view text) {
      return replace(replace(text, '$', number), '@', "\n" + inner);
    };
    if (!pattern.definition.empty()) definitions_ += expand(pattern.definition) + "\n";
    return "{\n" + expand(pattern.statements) + "\n}\n";
  }

  std::mt19937_64 random_;
  std::string definitions_;
  int next_number_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: generate-cases SEED COUNT FILE\n";
    return 2;
  }
  std::ofstream out{argv[3]};
  out << Generator{std::stoull(argv[1])}.program(std::stoi(argv[2]));
  return out.flush() ? 0 : 1;
}
