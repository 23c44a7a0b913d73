// Stacks that belong to fibers.

#include <deque>

#include "alternate_stack.hpp"
#include "place.hpp"
#include "worker.hpp"

namespace {

using RegisterStack = int (*)(const void* start, size_t size);
RegisterStack register_stack = nullptr;

/// The drop-ins learn of registered stacks only if libunspool.so was there before them.
bool find_register_stack() {
  if (void* library = dlopen(UNSPOOL_LIBRARY, RTLD_NOW | RTLD_GLOBAL)) {
    register_stack = reinterpret_cast<RegisterStack>(dlsym(library, "unspool_register_stack"));
  }
  return register_stack != nullptr;
}

/// Registers the fiber's stack in the rows that have asked for that.
void announce(const Fiber& fiber) {
  if (register_stack != nullptr &&
      register_stack(fiber.stack().data(), fiber.stack().size()) != 0) {
    std::fprintf(stderr, "cannot register a stack\n");
    std::exit(1);
  }
}

void announce(const BoostFiber& /*fiber*/) {}

template <class AnyFiber>
void on_one_fiber(const Workload& workload) {
  constexpr size_t traces_between_switches = 16;
  size_t traces = 0;
  AnyFiber fiber([&] {
    descend(workload.stack(traces % workload.stacks()));
    if (++traces % traces_between_switches == 0) AnyFiber::yield();
  });
  announce(fiber);
  hold_contest(1 + workload.stacks() / traces_between_switches, [&](size_t) { fiber.resume(); });
}

template <class AnyFiber>
void take_turns(const Workload& workload) {
  std::deque<AnyFiber> fibers;
  for (size_t index = 0; index < workload.stacks(); ++index) {
    announce(fibers.emplace_back([&, index] {
      descend(workload.stack(index));
      AnyFiber::yield();
    }));
  }
  hold_contest(fibers.size(), [&](size_t index) { fibers[index].resume(); });
}

/// All make the same calls, anew for each trace.
template <class AnyFiber, size_t count>
void alike_in_turn() {
  take_turns<AnyFiber>({even_links, chain_depth, 0, count, {trace_here}});
}

/// Each makes calls of its own, anew for each trace.
template <size_t count>
void varied_in_turn() {
  take_turns<Fiber>({even_links, chain_depth, chain_depth, count, {trace_here}});
}

/// Each waits inside calls of its own, so that the others push its frames out of the caches.
template <size_t count, const LinkSet& links = even_links>
void cold_in_turn() {
  const auto trace_at_each_turn = [](const Link* rest) {
    for (;;) {
      trace_here(rest);
      Fiber::yield();
    }
  };
  take_turns<Fiber>({links, chain_depth, chain_depth, count, {trace_at_each_turn}});
}

void between_threads() {
  const Workload workload = same_stack();
  Fiber fiber([&] {
    descend(workload.stack(0));
    Fiber::yield();
  });
  Worker workers[2];
  hold_contest(std::size(workers),
               [&](size_t index) { workers[index].run([&] { fiber.resume(); }); });
}

void from_alternate_stack() {
  install_alternate_stack();
  on_one_fiber<Fiber>(same_stack(even_links, {trace_in_handler}));
}

constexpr size_t large_frame_size = size_t{32} << 10;

/// Asking for the frame's address makes the compiler keep a frame pointer.
void trace_under_large_frame(const Link* rest) {
  char locals[large_frame_size];
  trace_here(rest);
  asm volatile("" : : "r"(locals), "r"(__builtin_frame_address(0)) : "memory");
}

void trace_under_large_alloca(const Link* rest) {
  static volatile size_t size = large_frame_size;
  void* block = __builtin_alloca(size);
  trace_here(rest);
  asm volatile("" : : "r"(block) : "memory");
}

template <void (*last)(const Link*)>
void on_one_fiber_under() {
  on_one_fiber<Fiber>(same_stack(even_links, {last}));
}

}  // namespace

std::vector<Place> fiber_places() {
  return {
      {"an alternate stack, over a fiber", from_alternate_stack},
      {"one fiber", [] { on_one_fiber<Fiber>(same_stack()); }},
      {"one fiber, varied", [] { on_one_fiber<Fiber>(varied_stacks()); }},
      {"one fiber, with frame pointers",
       [] { on_one_fiber<Fiber>(same_stack(even_frame_pointer_links)); }},
      {"one fiber, a frame of 32 KiB", on_one_fiber_under<trace_under_large_frame>},
      {"one fiber, an alloca of 32 KiB", on_one_fiber_under<trace_under_large_alloca>},
      {"512 fibers in turn", alike_in_turn<Fiber, 512>},
      {"512 fibers in turn, varied", varied_in_turn<512>},
      {"512 fibers in turn, varied and cold", cold_in_turn<512>},
      {"10,000 fibers in turn", alike_in_turn<Fiber, 10'000>},
      {"10,000 fibers in turn, varied", varied_in_turn<10'000>},
      {"10,000 fibers in turn, varied and cold", cold_in_turn<10'000>},
      {"10,000 fibers in turn, uneven and cold", cold_in_turn<10'000, plain_links>},
      {"one registered fiber", [] { on_one_fiber<Fiber>(same_stack()); }, &usual_drop_ins,
       find_register_stack},
      {"one registered fiber, an alloca of 32 KiB", on_one_fiber_under<trace_under_large_alloca>,
       &usual_drop_ins, find_register_stack},
      {"512 registered fibers in turn", alike_in_turn<Fiber, 512>, &usual_drop_ins,
       find_register_stack},
      {"one Boost.Context fiber", [] { on_one_fiber<BoostFiber>(same_stack()); }},
      {"512 Boost.Context fibers in turn", alike_in_turn<BoostFiber, 512>},
      {"a fiber that moves between threads", between_threads},
  };
}
