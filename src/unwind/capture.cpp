#include "unwind/capture.hpp"

#include <algorithm>

#include "unwind/compact_walk.hpp"
#include "unwind/thread_memo.hpp"

namespace unspool::unwind {
namespace {

/// A capture that is not ordinary all the way: compact steps wherever they apply, and the walker
/// for each frame in between.
class MixedWalk {
 public:
  MixedWalk(LocalProcess& process, Frame& start, Address fp, CaptureResult& result, size_t stored)
      : process_(process), result_(result), frame_(start), fp_(fp), stored_(stored) {}

  /// Stores callers' addresses from the front of `room` on, and leaves it as what is still free.
  /// `walker_first` skips the attempt at a compact step.
  StopReason fill(std::span<Address>& room, bool is_last_part, bool walker_first = false) {
    for (;; walker_first = false) {
      if (!walker_first && !frame_.sp_is_estimate) {
        if (const StepResult stop = step_compactly(room, is_last_part)) return *stop;
      }
      if (room.empty() && !is_last_part) return StopReason::buffer_full;
      if (const StepResult stop = step_by_walker()) return *stop;
      if (room.empty()) return StopReason::buffer_full;
      if (frame_.guessed)
        result_.first_guess = std::min(result_.first_guess, is_last_part ? stored_ : 0);
      if (is_last_part && stored_ == 0) result_.starts_exact = frame_.exact;
      room[0] = frame_.pc;
      consume(room, 1, is_last_part);
    }
  }

 private:
  void consume(std::span<Address>& room, size_t count, bool is_last_part) {
    room = room.subspan(count);
    if (is_last_part) stored_ += count;
  }

  StepResult step_compactly(std::span<Address>& room, bool is_last_part) {
    CompactWalk walk{
        frame_.pc, frame_.sp, fp_, frame_.exact, room.data(), room.data() + room.size(), process_};
    const StepResult stop = walk.run(is_last_part);
    if (walk.out != room.data()) {
      consume(room, static_cast<size_t>(walk.out - room.data()), is_last_part);
      frame_.move_to(arch::host, walk.pc, walk.sp, walk.fp);
      fp_ = walk.fp;
    }
    return stop;
  }

  StepResult step_by_walker() {
    const Walker walker = process_.walker();
    const StepResult stop = walker.step(frame_);
    if (!stop) fp_ = walker.read(frame_.registers[arch::host.fp]).value_or(0);
    return stop;
  }

  LocalProcess& process_;
  CaptureResult& result_;
  Frame& frame_;
  Address fp_;
  size_t stored_;
};

Frame frame_at(const arch::CallSite& at) {
  Frame frame(arch::host, at.pc, at.sp, false);
  frame.registers.set(arch::host.fp, {Location::Kind::value, at.fp});
  return frame;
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
      if (count == 0) result.starts_exact = entry.exact;
      addresses[count++] = entry.address;
    }
    return true;
  });
  return count;
}

[[gnu::noinline]] size_t continue_capture(const CompactWalk& start, std::span<Address> addresses,
                                          CaptureResult& result) {
  std::span<Address> room(start.out, start.out_end);
  Frame frame = frame_at({start.pc, start.sp, start.fp});
  result.stop = MixedWalk(start.process, frame, start.fp, result, addresses.size() - room.size())
                    .fill(room, true, true);
  return addresses.size() - room.size();
}

[[gnu::noinline]] size_t capture_skipping(const arch::CallSite& site, std::span<Address> addresses,
                                          size_t skip, CaptureResult& result) {
  LocalProcess process;
  Frame frame = frame_at(site);
  MixedWalk walk(process, frame, site.fp, result, 0);
  // The first address is skipped by not storing it.
  for (--skip; skip != 0;) {
    Address unwanted[8];
    std::span<Address> room(unwanted, std::min(skip, std::size(unwanted)));
    skip -= room.size();
    result.stop = walk.fill(room, false);
    if (result.stop != StopReason::buffer_full) return 0;
  }
  std::span<Address> room = addresses;
  result.stop = walk.fill(room, true);
  return addresses.size() - room.size();
}

[[gnu::noinline]] Frame interrupted_frame(const void* context) {
  return Frame::interrupted(arch::host, arch::registers_from_context(context));
}

[[gnu::noinline]] size_t capture_interrupted(const void* context, std::span<Address> addresses,
                                             CaptureResult& result) {
  LocalProcess process;
  Frame frame = interrupted_frame(context);
  addresses[0] = frame.pc;
  std::span<Address> room = addresses.subspan(1);
  result.stop =
      MixedWalk(process, frame, frame.registers[arch::host.fp].word, result, 1).fill(room, true);
  return addresses.size() - room.size();
}

[[gnu::noinline]] size_t capture_interrupted_again(const void* context,
                                                   std::span<Address> addresses,
                                                   CaptureResult& result) {
  return capture_with_all_registers(arch::registers_from_context(context), addresses, 0, result);
}

[[gnu::noinline]] size_t capture_by_steps(const arch::CallSite& site, std::span<Address> addresses,
                                          size_t skip, CaptureResult& result) {
  size_t count = 0;
  if (skip == 0) [[likely]] {
    LocalProcess process;
    addresses[0] = site.pc;
    CompactWalk walk{
        site.pc, site.sp, site.fp, false, addresses.data() + 1, addresses.data() + addresses.size(),
        process};
    if (const StepResult stop = walk.run(true)) [[likely]] {
      result.stop = *stop;
      return static_cast<size_t>(walk.out - addresses.data());
    }
    count = continue_capture(walk, addresses, result);
  } else {
    count = capture_skipping(site, addresses, skip, result);
  }
  if (result.stop != StopReason::bad_unwind_info) return count;
  return capture_with_all_registers(site, addresses, skip, result);
}

}  // namespace

size_t capture(const arch::CallSite& site, std::span<Address> addresses, size_t skip,
               CaptureResult& result) {
  result = {StopReason::buffer_full};
  if (addresses.empty()) return 0;
  const size_t replayed = skip == 0 ? thread_memo.replay(site, addresses, result.stop) : 0;
  return replayed != 0 ? replayed : capture_by_steps(site, addresses, skip, result);
}

size_t capture_context(const void* context, std::span<Address> addresses, CaptureResult& result) {
  result = {StopReason::buffer_full, true};
  if (addresses.empty()) return 0;
  const size_t count = capture_interrupted(context, addresses, result);
  if (result.stop != StopReason::bad_unwind_info) return count;
  return capture_interrupted_again(context, addresses, result);
}

}  // namespace unspool::unwind
