#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "process/local/this_process.hpp"
#include "resolve/local_resolver.hpp"
#include "resolve/module_resolver.hpp"

extern "C" void resolved_function() {}

namespace unspool::resolve {
namespace {

using namespace ::testing;
using unwind::FrameAddress;

const auto function = reinterpret_cast<Address>(resolved_function);
const unwind::TraceEntry trace[] = {{FrameAddress::interrupted_at(function)},
                                    {FrameAddress::after_call(function)},
                                    {{function, unwind::AddressKind::uncalled}},
                                    {FrameAddress::after_call(function + 1)},
                                    {FrameAddress::after_call(0x10)}};

std::vector<std::string> names_by(Resolver& resolver, size_t most = SIZE_MAX) {
  std::vector<std::string> names;
  resolver.resolve(trace, [&](const ResolvedFrame& frame) {
    EXPECT_EQ(frame.entry, trace[names.size()]);
    EXPECT_EQ(frame.module == nullptr, frame.address() == 0x10);
    const symbolize::Call& call = frame.calls.back();
    names.emplace_back(call.function.empty() ? call.problem : call.function);
    return names.size() < most;
  });
  return names;
}

class Resolvers : public Test {
 protected:
  Resolvers() { process.add_module_at(function); }

  process::ThisProcess process{0};
  symbolize::Symbolizer symbolizer;
};

TEST_F(Resolvers, LookUpOnlyAReturnAddressOneByteEarlier) {
  LocalResolver local;
  ModuleResolver by_modules(process.modules().modules(), process.proc_id(), symbolizer);
  const std::string name = "resolved_function";
  EXPECT_THAT(names_by(local), ElementsAre(name, Ne(name), name, name, HasSubstr("in no module")));
  EXPECT_EQ(names_by(by_modules), names_by(local));
  EXPECT_THAT(names_by(by_modules, 2), SizeIs(2));
}

TEST_F(Resolvers, CallATrampolineWithoutASymbolWhatItIs) {
  const unwind::TraceEntry planted{{0x10, unwind::AddressKind::uncalled}};
  const unwind::TraceEntry entries[] = {planted, {FrameAddress::interrupted_at(function)}, planted};
  std::vector<std::string> names;
  LocalResolver().resolve(entries, [&](const ResolvedFrame& frame) {
    names.emplace_back(frame.calls.back().function);
    return true;
  });
  EXPECT_THAT(names, ElementsAre("<signal trampoline>", "resolved_function", ""));
}

TEST_F(Resolvers, NameEachAddressOnceButRememberNoRefusal) {
  int runs = 0;
  const auto refuse_first = [&](FunctionRef<void()> work) {
    return ++runs == 1 ? Status(Error{ErrorKind::too_large, "out of time"}) : run_unguarded(work);
  };
  ModuleResolver resolver(process.modules().modules(), process::Module::no_process, symbolizer,
                          refuse_first);
  EXPECT_THAT(names_by(resolver),
              ElementsAre("out of time", _, "resolved_function", "resolved_function", _));
  EXPECT_EQ(names_by(resolver)[0], "resolved_function");
  const int runs_so_far = runs;
  names_by(resolver);
  EXPECT_EQ(runs, runs_so_far);

  // Names alone, without the look-ups for what a caller tells about a frame.
  runs = 0;
  ModuleResolver naming(process.modules().modules(), process::Module::no_process, symbolizer,
                        refuse_first);
  for (int round = 0; round < 2; ++round) {
    for (const unwind::TraceEntry& entry : trace)
      naming.name(entry.address.for_lookup(), [](auto, auto) {});
  }
  EXPECT_EQ(runs, 3);
}

}  // namespace
}  // namespace unspool::resolve
