// A damaged stack ends the trace and never the process, whatever earlier walks have seen there.

#include "unwind/route_programs.hpp"

namespace unspool::testing {
namespace {

class FreedStacks : public RoutePrograms {
 protected:
  const std::string built = build({"freed_stacks.c", "bare_entry.S"});
};

TEST_F(FreedStacks, EndAWalkFromASavedContext) {
  for (const char* name : {"saved_context", "saved_context_without_upper_half"})
    passes({built, name});
}

TEST_F(FreedStacks, DoNotFaultAFaultHandler) {
  for (const char* name : {"switch_to_freed_fiber", "overflow"}) passes({built, name});
}

TEST_F(FreedStacks, MayLieJustAboveAnUnmarkedEntry) {
  for (const char* name : {"entry_beneath_data", "entry_beneath_return_address"})
    passes({built, name});
}

TEST_F(FreedStacks, MayBeWhereAFiberWasMadeWithASignal) { passes({built, "maker_of_fiber"}); }

class DamagedFibers : public RoutePrograms {
 protected:
  const std::string built = build({"damaged_fibers.c"});
};

TEST_F(DamagedFibers, ASmallerStackAtTheSameAddressGivesItsOwnTrace) { passes({built, "intact"}); }

TEST_F(DamagedFibers, AFramePointerMayLeadAnywhere) {
  for (const char* name : {"frame_pointer_into_freed_part", "frame_pointer_into_own_stack"})
    passes({built, name});
}

TEST_F(DamagedFibers, AFramePointerMayLeadToANeighbourThatIsFreedLater) {
  passes({built, "frame_pointer_into_neighbour", "40000", "earlier_walk"});
#ifdef __x86_64__
  passes({built, "frame_pointer_into_neighbour", "40000", "fixed_frame"});
#endif
  // Only the registration tells a neighbour this near from a frame with a large array.
  for (const char* distance : {"2000", "8000", "40000"})
    passes({built, "frame_pointer_into_neighbour", distance, "registration"});
}

TEST_F(DamagedFibers, AReturnAddressMayBeWrong) {
  for (const char* name : {"garbage_return_address", "return_address_into_huge_frame"})
    passes({built, name});
}

TEST_F(DamagedFibers, EveryWordMayBeARealCallSite) {
  for (const char* name : {"filled_when_registered", "filled_after_whole_walk"})
    passes({built, name});
}

TEST_F(DamagedFibers, RandomWordsMayBeOverwritten) {
  passes({built, "random_words", is_emulated() ? "100" : "1000"});
}

}  // namespace
}  // namespace unspool::testing
