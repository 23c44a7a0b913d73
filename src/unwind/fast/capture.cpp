#include "unwind/fast/capture.hpp"

#include <algorithm>

#include "unwind/fast/compact_walk.hpp"
#include "unwind/fast/thread_memo.hpp"

namespace unspool::unwind {
namespace {

enum class Part : uint8_t { skipped, kept };
enum class FirstStep : uint8_t { compact, by_walker };

/// A capture that is not compact all the way: the walker takes each frame in between.
class MixedWalk {
 public:
  explicit MixedWalk(CompactWalk& walk) : walk_(walk) {}

  /// Stores callers' addresses while there is room. Frames that are only being skipped do without
  /// the memo, and without a look at whether the stack ends just where the room does.
  StopReason fill(Part part, FirstStep first = FirstStep::compact) {
    for (;; first = FirstStep::compact) {
      if (first == FirstStep::compact && !frame_.sp_is_estimate) {
        const Address* const before = walk_.out;
        const Step outcome =
            walk_.run(part == Part::kept ? MemoUse::where_it_pays : MemoUse::never);
        frame_is_current_ = frame_is_current_ && walk_.out == before;
        if (outcome.ended()) return outcome.reason();
      }
      if (walk_.out == walk_.out_end && part == Part::skipped) return StopReason::buffer_full;
      if (const Step outcome = step_by_walker(); outcome.ended()) return outcome.reason();
      if (walk_.out == walk_.out_end) return StopReason::buffer_full;
      if (frame_.guessed && walk_.first_guess == nullptr) walk_.first_guess = walk_.out;
      if (frame_.is_interrupted() && walk_.first_interrupted == nullptr)
        walk_.first_interrupted = walk_.out;
      *walk_.out++ = frame_.pc;
    }
  }

 private:
  Step step_by_walker() {
    if (!frame_is_current_) {
      frame_.move_to(arch::host, walk_.address(), walk_.sp, walk_.fp);
      if (walk_.is_interrupted()) frame_.locate_in_context(arch::host, walk_.context);
      frame_.detours = walk_.detours;
      frame_is_current_ = true;
    }
    const Step outcome = walk_.local.step(frame_);
    if (outcome.ended()) return outcome;
    walk_.pc = frame_.pc;
    walk_.sp = frame_.sp;
    walk_.fp = walk_.local.walker().read(frame_.registers[arch::host.fp]).value_or(0);
    walk_.pc_kind = frame_.pc_kind;
    walk_.detours = frame_.detours;
    return outcome;
  }

  CompactWalk& walk_;
  Frame frame_;
  /// Whether `frame_` is where the walk is, with all that is known of the registers.
  bool frame_is_current_ = false;
};

/// Returns how many addresses the walk has stored.
size_t conclude(const CompactWalk& walk, std::span<const Address> addresses,
                CaptureResult& result) {
  if (walk.first_guess != nullptr) [[unlikely]]
    result.first_guess =
        std::min(result.first_guess, static_cast<size_t>(walk.first_guess - addresses.data()));
  return static_cast<size_t>(walk.out - addresses.data());
}

/// Compact steps lose the other registers, on which a rare frame depends: the dynamic linker's
/// resolver, for one. The walker then reports bad unwind information, and this starts afresh.
template <class Start>
[[gnu::noinline]] size_t capture_with_all_registers(const Start& start,
                                                    std::span<Address> addresses, size_t skip,
                                                    CaptureResult& result) {
  size_t count = 0;
  result = {};
  result.stop = walk_from(start, [&](const TraceEntry& entry) {
    if (skip == 0 && count == addresses.size()) return false;
    if (entry.guessed) result.first_guess = std::min(result.first_guess, count);
    if (skip != 0) {
      --skip;
    } else {
      if (count == 0) result.first_kind = entry.address.kind;
      addresses[count++] = entry.address.value;
    }
    return true;
  });
  return count;
}

[[gnu::noinline]] StopReason continue_with_walker(CompactWalk& walk) {
  return MixedWalk(walk).fill(Part::kept, FirstStep::by_walker);
}

[[gnu::always_inline]] inline size_t complete(CompactWalk& walk, std::span<Address> addresses,
                                              CaptureResult& result) {
  addresses[0] = walk.pc;
  const Step outcome = walk.run(MemoUse::where_it_pays);
  result.stop = outcome.ended() ? outcome.reason() : continue_with_walker(walk);
  return conclude(walk, addresses, result);
}

/// Whether the frames are those of the running code, or a fiber's that may be long gone.
enum class Frames : uint8_t { running, suspended };

template <Frames frames>
[[gnu::noinline]] size_t capture_all(const arch::CallSite& site, std::span<Address> addresses,
                                     CaptureResult& result) {
  LocalWalk local;
  if constexpr (frames == Frames::running) {
    local.memory.start_at_caller(site.sp);
  } else {
    start_at_context(local, arch::call_site(), site.sp);
  }
  CompactWalk walk{site.pc,
                   site.sp,
                   site.fp,
                   AddressKind::return_address,
                   addresses.data() + 1,
                   addresses.data() + addresses.size(),
                   local};
  return complete(walk, addresses, result);
}

[[gnu::noinline]] size_t capture_skipping(const arch::CallSite& site, std::span<Address> addresses,
                                          size_t skip, CaptureResult& result) {
  LocalWalk local;
  local.memory.start_at_caller(site.sp);
  CompactWalk walk{site.pc, site.sp, site.fp, AddressKind::return_address, nullptr, nullptr, local};
  MixedWalk mixed(walk);
  Address unwanted[8];
  // The first address is skipped by not storing it.
  for (--skip; skip != 0;) {
    const size_t count = std::min(skip, std::size(unwanted));
    walk.out = unwanted;
    walk.out_end = unwanted + count;
    skip -= count;
    result.stop = mixed.fill(Part::skipped);
    if (result.stop != StopReason::buffer_full) return 0;
  }
  if (walk.first_guess != nullptr) result.first_guess = 0;
  walk.first_guess = walk.first_interrupted = nullptr;
  walk.out = addresses.data();
  walk.out_end = addresses.data() + addresses.size();
  result.stop = mixed.fill(Part::kept);
  if (walk.first_interrupted == addresses.data()) result.first_kind = AddressKind::interrupted;
  return conclude(walk, addresses, result);
}

uint64_t saved_register(Address context, size_t slot) {
  return process::peek(context + arch::host.context_offsets[slot]);
}

[[gnu::noinline]] size_t capture_interrupted(Address context, std::span<Address> addresses,
                                             CaptureResult& result) {
  LocalWalk local;
  CompactWalk walk{saved_register(context, arch::host.pc),
                   saved_register(context, arch::host.sp),
                   saved_register(context, arch::host.fp),
                   AddressKind::interrupted,
                   addresses.data() + 1,
                   addresses.data() + addresses.size(),
                   local,
                   context};
  start_at_context(local, arch::call_site(), walk.sp);
  local.memory.use_context(context);
  return complete(walk, addresses, result);
}

[[gnu::noinline]] size_t capture_interrupted_again(const void* context,
                                                   std::span<Address> addresses,
                                                   CaptureResult& result) {
  return capture_with_all_registers(arch::registers_from_context(context), addresses, 0, result);
}

bool is_after_call(Address pc) {
  return last_address({&pc, 1}, AddressKind::return_address).is_return_address();
}

/// Where the fiber goes on. glibc's swapcontext for AArch64 resumes at a stub of its own, which has
/// no unwind information and returns to x1.
Address resume_address(Address context) {
  const Address pc = saved_register(context, arch::host.pc) & arch::host_code_mask();
  if (!arch::host.has_link_register() || pc != saved_register(context, arch::host.return_address) ||
      is_after_call(pc))
    return pc;
  const Address caller = saved_register(context, 1) & arch::host_code_mask();
  return is_after_call(caller) ? caller : pc;
}

/// Keeps little on the stack, since both walks need much.
[[gnu::always_inline]] inline size_t capture_by_steps(const arch::CallSite& site,
                                                      std::span<Address> addresses, size_t skip,
                                                      CaptureResult& result) {
  const size_t count = skip == 0 ? capture_all<Frames::running>(site, addresses, result)
                                 : capture_skipping(site, addresses, skip, result);
  if (result.stop != StopReason::bad_unwind_info) return count;
  return capture_with_all_registers(site, addresses, skip, result);
}

[[gnu::noinline]] size_t capture_by_replay(const arch::CallSite& site, std::span<Address> addresses,
                                           CaptureResult& result) {
  const size_t replayed = thread_memo.replay(site, addresses, result.stop);
  return replayed != 0 ? replayed : capture_by_steps(site, addresses, 0, result);
}

}  // namespace

size_t capture(const arch::CallSite& site, std::span<Address> addresses, size_t skip,
               CaptureResult& result) {
  result = {StopReason::buffer_full};
  if (addresses.empty()) return 0;
  return skip == 0 && thread_memo.may_replay(site)
             ? capture_by_replay(site, addresses, result)
             : capture_by_steps(site, addresses, skip, result);
}

size_t capture_context(const void* context, std::span<Address> addresses, CaptureResult& result) {
  result = {StopReason::buffer_full, AddressKind::interrupted};
  if (addresses.empty()) return 0;
  const size_t count = capture_interrupted(to_address(context), addresses, result);
  if (result.stop != StopReason::bad_unwind_info) return count;
  return capture_interrupted_again(context, addresses, result);
}

size_t capture_fiber(const SuspendedFiber& fiber, std::span<Address> addresses,
                     CaptureResult& result) {
  result = {StopReason::buffer_full};
  if (addresses.empty()) return 0;
  if (is_after_call(fiber.site.pc)) {
    const size_t count = capture_all<Frames::suspended>(fiber.site, addresses, result);
    if (result.stop != StopReason::bad_unwind_info) return count;
  }
  return capture_with_all_registers(fiber, addresses, 0, result);
}

size_t capture_fiber_context(const void* context, std::span<Address> addresses,
                             CaptureResult& result) {
  const Address saved = to_address(context);
  const auto add_others = [saved](Frame& frame) {
    for (size_t slot = 0; slot < arch::host.pc; ++slot)
      frame.registers.set(slot, {Location::Kind::value, saved_register(saved, slot)});
  };
  return capture_fiber({{resume_address(saved), saved_register(saved, arch::host.sp),
                         saved_register(saved, arch::host.fp)},
                        add_others},
                       addresses, result);
}

}  // namespace unspool::unwind
