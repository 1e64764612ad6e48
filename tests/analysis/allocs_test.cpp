// `perdure trace allocs`, on real coroutines and allocators.

#include <perdure/allocation_span.hpp>
#include <perdure/observed_resource.hpp>

#include <algorithm>

#include "tests/analysis/tools.hpp"

namespace perdure::test {
namespace {

/// The line of leaking_program.cpp with this comment.
std::size_t line_with(const std::string& comment) {
  const std::string source = read_file(source_dir() / "tests/analysis/leaking_program.cpp");
  const std::string before = source.substr(0, source.find("// " + comment));
  return std::ranges::count(before, '\n') + 1;
}

[[gnu::noinline]] void report_span(const AllocationSource& source, AllocationOperation operation,
                                   std::uintptr_t address) {
  AllocationSpan{
      source, AllocationRequest{.operation = operation,
                                .old_address = operation == AllocationOperation::free ? address : 0,
                                .len = operation == AllocationOperation::alloc ? 40U : 0U,
                                .return_address =
                                    reinterpret_cast<std::uintptr_t>(__builtin_return_address(0))}}
      .finish(address);
}

void free_twice() {
  const AllocationSource source{AllocationProducer::debug, 3};
  report_span(source, AllocationOperation::alloc, 0x1000);
  report_span(source, AllocationOperation::free, 0x1000);
  report_span(source, AllocationOperation::free, 0x1000);
}

}  // namespace

TEST_CASE("trace allocs follows a coroutine across a kill, to its source lines", "[analysis]") {
  const TempDir folder;
  const auto program = build_dir() / "bin/leaking-program";
  const auto traces = folder / "traces";
  REQUIRE(run({program, traces, folder / "snapshot", "first"}).status == 128 + SIGKILL);
  REQUIRE(run({program, traces, folder / "snapshot", "second"}).status == 0);
  json report = tool_json("allocs", traces, {"--executable", program});

  const json& owners = report["owners"];
  CHECK(column(owners, "owner_name") == json::array({"worker", "worker"}));
  CHECK(column(owners, "peak_bytes") == json{5370, 5000});
  CHECK(column(owners, "live_bytes") == json{300, 5000});
  CHECK(column(owners.at(0).at("generations"), "generation") == json{1, 2});
  CHECK(column(owners.at(0).at("generations"), "peak_bytes") == json{5000, 370});

  const auto held = line_with("The held"), leaked = line_with("The leaked"),
             handed = line_with("The handed");
  CHECK(column(column(report["sites"], "site"), "line") == json{held, leaked, handed});
  CHECK(column(report["sites"], "peak_bytes") == json{5000, 300, 70});
  CHECK(column(report["sites"], "allocations") == json{2, 1, 1});

  json& findings = report["findings"];
  CHECK(column(findings, "kind") == json{"leak", "free_after_end", "escaped", "escaped"});
  CHECK(column(column(findings, "allocated_at"), "line") == json{leaked, handed, leaked, handed});
  CHECK(findings[1]["freed_at"]["line"] == line_with("The late free"));

  CHECK_THAT(tool_output("allocs", traces, {"--executable", program}),
             contains("were not freed\n  1 block, 300 bytes, in coroutine heaps\n"
                      "    allocated at work (leaking_program.cpp:" +
                      std::to_string(leaked) + ")\n"));
  CHECK_THAT(tool_output("allocs", traces), contains("allocated at executable+0x"));
  // The owner with the most live bytes is shown, though it has not the highest peak.
  json top = tool_json("allocs", traces, {"--top", "1"});
  CHECK(top["owners"].size() == 2);
  CHECK(top["sites"].size() == 1);

  for (const auto& [other, cause] :
       std::map<std::filesystem::path, std::string>{{cli(), "its build id is"},
                                                    {folder / "snapshot", "not an ELF executable"},
                                                    {traces, "not an ELF executable"},
                                                    {folder / "absent", "No such file"}}) {
    const Outcome outcome = trace_tool("allocs", traces, {"--executable", other});
    CHECK(outcome.status == 1);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, contains(cause));
  }
}

TEST_CASE("stacked allocators are counted apart, and a relocated program's sites are found",
          "[analysis]") {
  const TempDir folder;
  {
    const TraceRecorder recorder{folder.path(), {.allocations = true}};
    const Owner owner{9, 1};
    detail::record_task_submitted(hostile_name, owner, "job");
    ObservedResource inner{*std::pmr::new_delete_resource(),
                           {AllocationProducer::process, 1, owner}};
    ObservedResource outer{inner, {AllocationProducer::limit, 2, owner}};
    {
      const SilentAllocationContext context;
      outer.deallocate(outer.allocate(1000), 1000);
    }
    free_twice();
  }
  json report = tool_json("allocs", folder.path(),
                          {"--executable", std::filesystem::read_symlink("/proc/self/exe")});
  CHECK(column(report["allocators"], "allocator") == json{"process 1", "limit 2", "debug 3"});
  CHECK(column(report["allocators"], "peak_bytes") == json{1000, 1000, 40});
  CHECK(column(report["allocators"], "live_bytes") == json{0, 0, 0});
  CHECK(column(report["findings"], "kind") == json::array({"double_free"}));
  CHECK(report["findings"][0]["freed_at"]["function"] == "perdure::test::free_twice");

  CHECK_THAT(tool_output("allocs", folder.path()), contains("\\x1b[2J"));
  CHECK(tool_json("allocs", folder.path(), {"--task", hostile_name})["spans"] == 4);
}

TEST_CASE("a trace without spans is not called free of leaks", "[analysis]") {
  const TempDir folder;
  { const TraceRecorder recorder{folder.path()}; }
  CHECK(tool_output("allocs", folder.path()) ==
        "Spans    0\nWarning  there are no allocation spans; record with `.allocations = true`\n");
}

}  // namespace perdure::test
