// Tail calls in stacks that are sampled from Debian's C library, and from its Python, which is
// built with link-time optimization and a profile.

#include <nlohmann/json.hpp>
#include <sstream>

#include "every_way.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;
using nlohmann::json;

/// UNSPOOL_TEST_SCALE makes the run longer.
std::string scaled(int count) {
  const char* scale = std::getenv("UNSPOOL_TEST_SCALE");
  return std::to_string(count * (scale != nullptr ? std::stoi(scale) : 1));
}

uint64_t number_of(const json& address) {
  return std::stoull(address.get<std::string>(), nullptr, 16);
}

class SampledStacks : public TestWithParam<std::string> {
 protected:
  void add(const Words& addresses) {
    json frames = json::array();
    for (const std::string& address : addresses)
      frames.push_back({{"address", address}, {"exact", frames.empty()}});
    threads.push_back({{"id", threads.size()}, {"frames", frames}});
  }

  /// The frames of each stack, as they come out with the modules of a core of the same process.
  std::vector<std::vector<json>> resolve(const std::string& core) {
    json report = json::parse(unspool({"core", "--json", core}).out);
    report["threads"] = threads;
    write_file(workspace.path("samples.json"), report.dump());
    const json named =
        json::parse(unspool({"symbolize", "--json", workspace.path("samples.json")}).out);
    std::vector<std::vector<json>> stacks;
    for (const json& thread : named.at("threads")) {
      std::vector<json>& stack = stacks.emplace_back();
      for (const json& frame : thread.at("frames")) {
        if (!frame.contains("repeat")) stack.push_back(frame);
        const size_t turn = frame.value("repeat", 0);
        for (size_t left = turn * frame.value("times", 0); left > 0; --left)
          stack.push_back(json(stack[stack.size() - turn]));
      }
    }
    return stacks;
  }

  Workspace workspace;
  json threads = json::array();
  const Words program =
      GetParam().ends_with(".py")
          ? Words{"/usr/bin/python3", program_file(GetParam())}
          : Words{workspace.build("workload",
                                  {"gcc", "-O2", "-g", "-D_GNU_SOURCE", program_file(GetParam())})};
};

/// gdb takes the jump to a part that gcc has split off for a tail call. The source has no such
/// call. Declarations are compared, since the two may go by different aliases.
bool is_in_own_function(const json& frame, const std::string& return_address) {
  const auto declaration_at = [&](uint64_t address) {
    const uint64_t offset =
        address - number_of(frame.at("address")) + number_of(frame.at("offset"));
    const json answers =
        json::parse(output_of({"llvm-addr2line", "--output-style=JSON", "-fie", frame.at("module"),
                               (std::ostringstream() << std::hex << offset).str()}));
    const json& outermost = answers.at(0).at("Symbol").back();
    return std::pair<std::string, int>(outermost.at("FileName"), outermost.at("StartLine"));
  };
  const auto own =
      declaration_at(number_of(frame.at("address")) - (frame.value("exact", false) ? 0 : 1));
  return own.second != 0 && own == declaration_at(number_of(return_address) - 1);
}

TEST_P(SampledStacks, HaveEveryTailCallThatGdbFinds) {
  REQUIRE_TOOL("gdb");
  const Words gdb = {
      "gdb",   "-nx", "-batch", "-iex", "set auto-load off", "-x", program_file("sample.gdb"),
      "--args"};
  const RunOptions options{{"DEBUGINFOD_URLS=", "SAMPLES=" + scaled(200)},
                           "",
                           workspace.root(),
                           std::chrono::seconds(500)};
  // For each frame of each stack, gdb's tail calls after it.
  std::vector<std::vector<Words>> expected;
  for (const std::string& line : lines_of(output_of(gdb + program, options))) {
    if (!line.starts_with("stack ")) continue;
    Words on_stack;
    std::vector<Words>& tails = expected.emplace_back();
    for (const json& frame : json::parse(line.substr(6))) {
      if (frame[1] == false) tails.emplace_back();
      (frame[1] == true ? tails.back() : on_stack).push_back(frame[0]);
    }
    add(on_stack);
  }

  const auto stacks = resolve(workspace.path("core"));
  ASSERT_EQ(stacks.size(), expected.size());
  size_t gdbs = 0;
  size_t ours = 0;
  for (size_t sample = 0; sample < stacks.size(); ++sample) {
    ASSERT_EQ(stacks[sample].size(), expected[sample].size());
    for (size_t depth = 0; depth < stacks[sample].size(); ++depth) {
      const json& frame = stacks[sample][depth];
      Words found;
      for (const json& tail : frame.value("tail_calls", json::array()))
        found.push_back(tail.at("address"));
      if (found.empty())
        std::erase_if(expected[sample][depth],
                      [&](const std::string& one) { return is_in_own_function(frame, one); });
      ours += found.size();
      gdbs += expected[sample][depth].size();
      std::erase_if(found, [&](const std::string& one) {
        return std::ranges::count(expected[sample][depth], one) == 0;
      });
      EXPECT_EQ(found, expected[sample][depth]) << frame;
    }
  }
  // gdb 13 follows hardly any call that link-time optimization has described.
  EXPECT_GT(GetParam().ends_with(".py") ? ours : gdbs, stacks.size() / 10)
      << "needs the debug packages";
  std::cout << stacks.size() << " stacks: gdb finds " << gdbs << " tail calls, and unspool " << ours
            << '\n';
}

#ifdef __x86_64__

struct Jump {
  uint64_t from = 0;
  uint64_t to = 0;
};

/// The stepper says with a jump from 0 that it has not kept them all.
bool has_happened(const json& tail, const std::vector<Jump>& jumps) {
  const uint64_t address = number_of(tail.at("address"));
  return std::ranges::any_of(jumps, [&](const Jump& jump) {
    // A jump has up to 8 bytes, and one of 5 may lead to the very next instruction.
    const bool ends_there =
        address - jump.from - 1 < 8 && (jump.to - jump.from > 8 || jump.to == jump.from + 5);
    // A function whose call is not known has the address of its second byte.
    return jump.from == 0 || ends_there || jump.to == address - 1;
  });
}

TEST_P(SampledStacks, HaveNoTailCallThatDidNotHappen) {
  const std::string stepper = workspace.build("stepper", {"gcc", "-O2", program_file("stepper.c")});
  const std::string log = workspace.path("steps");
  const std::string core = kernel_core(
      workspace, Words{"sh", "-c", R"("$@" > )" + log, "sh", stepper, scaled(200'000)} + program);
  std::vector<std::vector<std::vector<Jump>>> truth;
  std::vector<Words> samples;
  for (const std::string& line : lines_of(read_file(log))) {
    std::istringstream words(line);
    std::string address;
    words >> address >> std::hex;
    if (address == "sample") {
      words >> address;
      samples.emplace_back();
      truth.emplace_back();
    } else {
      std::vector<Jump>& jumps = truth.back().emplace_back();
      for (Jump jump; words >> jump.from >> jump.to;) jumps.push_back(jump);
    }
    samples.back().push_back("0x" + address);
  }
  for (const Words& sample : samples) add(sample);

  const auto stacks = resolve(core);
  size_t checked = 0;
  for (size_t sample = 0; sample < stacks.size(); ++sample) {
    for (size_t depth = 0; depth < truth[sample].size(); ++depth) {
      for (const json& tail : stacks[sample].at(depth).value("tail_calls", json::array())) {
        EXPECT_TRUE(has_happened(tail, truth[sample][depth])) << stacks[sample][depth];
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, stacks.size() / 10) << "needs the debug packages";
  std::cout << stacks.size() << " stacks: " << checked << " tail calls\n";
}

#endif

INSTANTIATE_TEST_SUITE_P(Workloads, SampledStacks, Values("workload.c", "workload.py"));

}  // namespace
}  // namespace unspool::testing
