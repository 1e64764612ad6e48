#pragma once

#include <array>
#include <string_view>

// The pieces of generated programs. In each, `h` is the running result, $ is a number that makes
// names unique, and @ is the statements nested in it, which yield.

namespace ingredients {

struct Pattern {
  /// Goes outside the function.
  std::string_view definition;
  std::string_view statements;
};

/// A way to get a `const char*` to text that is the same in every process.
struct Source {
  std::string_view definition;
  std::string_view setup;
  std::string_view text;
};

/// A way to hold a source's pointer, which is written as a backquote.
struct Carrier {
  std::string_view hold;
  /// Uses it after the nested statements.
  std::string_view across;
  /// Has finished with it before them, though its variable is still in scope. May be empty.
  std::string_view dropped;
};

// clang-format off
inline constexpr auto own_sources = std::to_array<Source>({
    {"", "", "\"a literal\""},
    {"", "std::string s$(40, 'a');", "s$.c_str()"},
    {"", "char a$[] = \"on the stack\";", "a$"},
    {"char global$[] = \"a global\";", "", "global$"},
});

inline constexpr auto foreign_sources = std::to_array<Source>({
    {"", "", "heap_text()"},
    {"", "", "host_map().at(1).c_str()"},
    {"", "", "stack_text()"},
    {"", "", "thread_text()"},
    {"", "", "library_text()"},
    {"", "", "other_coroutine_text()"},
    {"inline const char* lazy$() { static const Text text = make_text($); return text.letters; }",
     "", "lazy$()"},
    {"[[gnu::noinline]] const char* lazy$() { static const std::string text = make_text($).letters;"
     " return text.c_str(); }",
     "", "lazy$()"},
    {"Text text$; std::once_flag once$;\n"
     "const char* lazy$() { std::call_once(once$, [] { text$ = make_text($); });"
     " return text$.letters; }",
     "", "lazy$()"},
});

inline constexpr auto carriers = std::to_array<Carrier>({
    {"const char* v$ = `;", "@ h = mix(h, v$);", "h = mix(h, v$); @"},
    {"const char& v$ = *`;", "@ h = mix(h, &v$);", "h = mix(h, &v$); @"},
    {"const char* v$ = `;", "@ h = mix(h, v$[1]);", "h = mix(h, v$[1]); @ v$ = `; h = mix(h, v$);"},
    {"std::string_view v$ = `;", "@ h = mix(h, v$.data());", "h = mix(h, v$.data()); v$ = {}; @"},
    {"Holder v${1, `};", "@ h = v$.read(h);", "h = v$.read(h); v$.text = \"\"; @ h = v$.read(h);"},
    {"std::vector<const char*> v${\"first\", `};", "@ h = mix(h, v$.back());",
     "h = mix(h, v$.back()); v$.pop_back(); @ h = mix(h, v$.back());"},
    {"std::map<int, std::vector<Holder>> v$; v$[2].push_back({1, `});", "@ h = v$[2][0].read(h);",
     "h = v$[2][0].read(h); v$.clear(); v$[3].reserve(1); @ h = mix(h, v$.size());"},
    {"std::optional<const char*> v$ = `;", "@ h = mix(h, *v$);",
     "h = mix(h, *v$); v$.reset(); keep(&v$); @ h = mix(h, v$.has_value());"},
    {"std::variant<int, Holder> v$ = Holder{1, `};", "@ h = std::get<1>(v$).read(h);",
     "h = std::get<1>(v$).read(h); v$ = 7; keep(&v$); @ h = mix(h, v$.index());"},
    {"std::any v$ = Holder{1, `};", "@ h = std::any_cast<Holder&>(v$).read(h);",
     "h = std::any_cast<Holder&>(v$).read(h); v$ = 7; @ h = mix(h, v$.has_value());"},
    {"auto v$ = [text = +`](std::uint64_t x) { return mix(x, text); };", "@ h = v$(h);", ""},
    {"std::function<std::uint64_t(std::uint64_t)> v$ ="
     " [text = +`](std::uint64_t x) { return mix(x, text); };",
     "@ h = v$(h);", "h = v$(h); v$ = nullptr; @ h = mix(h, !v$);"},
    {"std::unique_ptr<Reader> v$ = make_reader(`);", "@ h = v$->read(h);",
     "h = v$->read(h); v$ = make_reader(\"own\"); @ h = v$->read(h);"},
    {"auto v$ = std::make_shared<Holder>(Holder{1, `}); std::weak_ptr<Holder> w$ = v$;",
     "@ h = v$->read(h);", "h = v$->read(h); v$.reset(); @ h = mix(h, w$.expired());"},
    {"auto v$ = reinterpret_cast<std::uintptr_t>(`);",
     "@ h = mix(h, reinterpret_cast<const char*>(v$));",
     "h = mix(h, reinterpret_cast<const char*>(v$)); @"},
    {"auto inner$ = [&] { @ return 2; };", "h = Pending{`, inner$()}.read(h);", ""},
});

inline constexpr auto hazards = std::to_array<Pattern>({
    {"std::mutex mutex$;", "std::lock_guard lock${mutex$}; @"},
    {"std::shared_mutex mutex$;", "std::shared_lock lock${mutex$}; @"},
    {"std::recursive_mutex mutex$;", "mutex$.lock(); @ mutex$.unlock();"},
    {"", "std::FILE* file$ = std::fopen(text_file(), \"r\");"
         " @ h = mix(h, std::fgetc(file$)); std::fclose(file$);"},
    {"", "std::ifstream file${text_file()}; @ h = mix(h, file$.get());"},
    {"", "const int fd$ = ::socket(AF_UNIX, SOCK_STREAM, 0); @ h = mix(h, ::close(fd$));"},
    {"", "auto it$ = host_map().begin(); @ h = mix(h, (++it$)->first);"},
    {"", "call_from_library([&] { @ });"},
    {"thread_local int local$ = 5;", "int& v$ = local$; keep(&v$); @ h = mix(h, v$);"},
    {"", "static const std::vector<int> table$(4, input()); @ h = mix(h, table$.size());"},
    {"inline const Text& lazy$() { static const Text text = make_text($); return text; }",
     "const Text& v$ = lazy$(); @ h = mix(h, v$.letters[input() % 4]);"},
    {"Text text$; std::once_flag once$;",
     "std::call_once(once$, [] { text$ = make_text($); }); @ h = mix(h, text$.letters);"},
});

inline constexpr auto harmless_uses = std::to_array<Pattern>({
    {"std::mutex mutex$;", "std::unique_lock lock${mutex$}; lock$.unlock(); @"},
    {"", "std::FILE* file$ = std::fopen(text_file(), \"r\");"
         " h = mix(h, std::fgetc(file$)); std::fclose(file$); @"},
    {"", "std::ifstream file${text_file()}; h = mix(h, file$.get()); file$.close(); @"},
    {"", "call_from_library([&] { h = mix(h, 3); }); @"},
    {"", "std::free(keep(std::malloc(100))); @"},
    {"", "for (int i$ = 0; i$ < 2; ++i$) { h = mix(h, std::stoi(std::to_string(h % 99))); @ }"},
    {"inline const Text& lazy$() { static const Text text = make_text($); return text; }",
     "for (int i$ = 0; i$ < input(); ++i$) { h = mix(h, lazy$().letters); @ }"},
    {"inline const std::map<int, int>& lazy$() { static const std::map<int, int> table{{1, $}};"
     " return table; }",
     "for (int i$ = 0; i$ < input(); ++i$) { h = mix(h, lazy$().find(1)->second); @ }"},
    {"", "for (const auto& [key$, text$] : host_map()) h = mix(h, text$.c_str()); @"},
    {"", "std::string copy$ = heap_text(); @ h = mix(h, copy$.c_str());"},
    {"", "std::ostringstream out$; out$ << h << 0.5; @ h = mix(h, out$.str().c_str());"},
    {"", "std::vector<std::string> words${\"abcdep\", \"stripy\", \"stuff\\x7f\"};"
         " @ h = mix(h, words$[1].c_str());"},
    {"", "const std::uint64_t a$ = mix(h, 1), b$ = mix(h, 2), c$ = mix(h, 3), d$ = mix(h, 4);"
         " @ h = mix(mix(h ^ a$, b$) ^ c$, d$);"},
    {"", "alignas(64) char aligned$[64] = \"aligned\"; @ h = mix(h, aligned$);"},
});

/// Each changes something outside the coroutine, and reads it again after the nested statements.
inline constexpr auto outside_changes = std::to_array<Pattern>({
    {"std::uint64_t total$;", "total$ += h | 1; @ h = mix(h, total$);"},
    {"struct { int steps = 1; double rate = 0.5; } config$;",
     "config$.steps = input(); @ h = mix(h, config$.steps);"},
    {"int grid$[64];", "grid$[h % 64] = 1; @ for (const int cell : grid$) h = mix(h, cell);"},
    {"", "static int visits$; ++visits$; @ h = mix(h, visits$);"},
    {"inline int next$() { static int id; return ++id; }", "h = mix(h, next$()); @ h = mix(h, next$());"},
    {"[[gnu::noinline]] unsigned draw$() { static std::minstd_rand engine(input()); return engine(); }",
     "h = mix(h, draw$()); @ h = mix(h, draw$());"},
    {"template <int> struct Ids$ { static inline int last; };",
     "++Ids$<1>::last; @ h = mix(h, Ids$<1>::last);"},
    {"int value$; void add_to$(int& to) { to += input(); } void (*volatile change$)(int&) = add_to$;",
     "change$(value$); @ h = mix(h, value$);"},
    {"std::atomic<int> tickets$;", "h = mix(h, tickets$++); @ h = mix(h, tickets$++);"},
    {"thread_local int depth$;", "depth$ += input(); @ h = mix(h, depth$);"},
    {"[[gnu::noinline]] int next$() { thread_local int id; return ++id; }",
     "h = mix(h, next$()); @ h = mix(h, next$());"},
    // In these, the variable's own bytes may stay as they are.
    {"std::vector<int> cells$(8);", "cells$[3] += input(); @ h = mix(h, cells$[3]);"},
    {"std::vector<int> list$;", "list$.push_back(1); @ h = mix(h, list$.size());"},
    {"std::map<int, int> counts${{1, 0}, {2, 0}};", "++counts$.at(2); @ h = mix(h, counts$.at(2));"},
    {"const auto owned$ = std::make_unique<Holder>();", "++owned$->number; @ h = mix(h, owned$->number);"},
    {"std::string name$(40, 'n');", "++name$[30]; @ h = mix(h, name$.c_str());"},
    {"", "std::srand($ + 2); h = mix(h, std::rand()); @ h = mix(h, std::rand());"},
    {"", "::srand48($ + 2); @ h = mix(h, ::lrand48());"},
    {"",
     "char line$[] = \"one two\"; std::strtok(line$, \" \"); @"
     " const char* word$ = std::strtok(nullptr, \" \"); h = mix(h, word$ ? word$ : \"none\");"},
    {"", "set_option($, input()); @ h = mix(h, option($));"},
    {"", "const int tally$ = open_tally(); add_to_tally(tally$, 5); @ h = mix(h, add_to_tally(tally$, 1));"},
});

/// Their neighbours, which touch the same kinds of thing and depend on no change to them.
inline constexpr auto outside_uses = std::to_array<Pattern>({
    {"long calls$; [[gnu::used]] long report$() { return calls$; }", "++calls$; @ ++calls$;"},
    {"std::atomic<long> bytes$;", "bytes$ += h % 100; @ bytes$.fetch_add(1, std::memory_order_relaxed);"},
    {"thread_local long events$; [[gnu::used]] long report$() { return events$; }", "events$ += 2; @"},
    {"int limit$ = input();", "h = mix(h, limit$); @ h = mix(h, limit$);"},
    {"int primes$[] = {2, 3, 5, 7};", "h = mix(h, primes$[h % 4]); @ h = mix(h, primes$[h % 4]);"},
    {"std::vector<int> weights$(8, input());", "h = mix(h, weights$[h % 8]); @ h = mix(h, weights$.size());"},
    {"const std::map<int, std::string> names${{1, \"one\"}};",
     "h = mix(h, names$.at(1).c_str()); @ h = mix(h, names$.count(2));"},
    {"", "std::clog << \"at \" << h << '\\n'; @ std::clog << \"past\" << std::endl;"},
    {"", "std::fprintf(stderr, \"at %d\\n\", $); @ std::fputs(\"past\\n\", stderr);"},
    {"", "unsigned seed$ = $; h = mix(h, ::rand_r(&seed$)); @ h = mix(h, ::rand_r(&seed$));"},
    {"", "std::minstd_rand engine$(input()); h = mix(h, engine$()); @ h = mix(h, engine$());"},
    {"", "char line$[] = \"one two\"; char* rest$ = nullptr; ::strtok_r(line$, \" \", &rest$);"
         " @ h = mix(h, ::strtok_r(nullptr, \" \", &rest$));"},
    {"", "h = mix(h, digit_sum(h)); @ h = mix(h, digit_sum(h));"},
});

inline constexpr auto structures = std::to_array<Pattern>({
    {"", "for (int i$ = 0; i$ < input(); ++i$) { @ }"},
    {"", "if (input() > 0) { @ } else { h = mix(h, heap_text()); }"},
    {"", "try { @ throw_error(); } catch (const std::runtime_error& e) { h = mix(h, e.what()); }"},
    {"", "try { throw_error(); } catch (const std::runtime_error& e$) { @ h = mix(h, e$.what()); }"},
    {"", "@ switch (h % 6) { case 0: h += 5; break; case 1: h = mix(h, heap_text()); break;"
         " case 2: h *= 3; break; case 3: h = mix(h, 9); break; case 4: h ^= 77; break; }"},
    {"", "[&] { @ }();"},
    {"", "std::function<void()>{[&] { @ }}();"},
    {"inline std::uint64_t call$(Yield& yield, std::uint64_t h) { @ return h; }",
     "h = call$(yield, h);"},
    {"[[gnu::noinline]] std::uint64_t call$(Yield& yield, std::uint64_t h) { @ return h; }",
     "h = call$(yield, h);"},
});
// clang-format on

}  // namespace ingredients
