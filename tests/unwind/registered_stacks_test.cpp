// A runtime may tell the library where its stacks are.

#include "unwind/route_programs.hpp"

namespace unspool::testing {
namespace {

class RegisteredStacks : public RoutePrograms {
 protected:
  const std::string built = build({"registered_stacks.c", "linked_entry.S"});
};

TEST_F(RegisteredStacks, AreKeptByThePage) {
  for (const char* name : {"whole_pages", "shared_pages"}) passes({built, name});
}

TEST_F(RegisteredStacks, MayBeRefused) {
  for (const char* name : {"bad_ranges", "out_of_memory"}) passes({built, name});
}

TEST_F(RegisteredStacks, NeedNoProbeUntilWithdrawn) {
  for (const char* name : {"first_walk", "saved_context", "withdrawn_and_freed"})
    passes({built, name});
}

TEST_F(RegisteredStacks, NeedNoProbeForALongStep) {
  for (const char* name : {"giant_frame", "linked_stacks"}) passes({built, name});
}

}  // namespace
}  // namespace unspool::testing
