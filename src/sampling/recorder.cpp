#include "sampling/recorder.hpp"

#include <sys/prctl.h>

#include "unwind/fast/capture.hpp"
#include "unwind/local_walk.hpp"

namespace unspool::sampling {

using unwind::StopReason;

PackedFrame Recorder::pack(const unwind::TraceEntry& entry) {
  return packer_.pack(entry, [this](const process::LocalModule& module, RecordId record) {
    interpreted_.look_in(module, record);
  });
}

StopReason Recorder::walk_fast(const void* context) {
  // Each address makes way for its packed form.
  static_assert(sizeof(PackedFrame) == sizeof(Address));
  const std::span addresses(reinterpret_cast<Address*>(frames_), max_frames);
  unwind::CaptureResult result;
  depth_ = unwind::capture_context(context, addresses, result);
  unwind::FrameAddress address = unwind::FrameAddress::interrupted_at(addresses[0]);
  for (size_t index = 0; index < depth_; ++index) {
    if (index != 0) address = unwind::next_address(address, addresses[index]);
    addresses[index] = pack({address, index >= result.first_guess}).bits();
  }
  return result.stop;
}

/// Only the walker tells where each frame lies on the stack.
StopReason Recorder::walk_with_calls(const void* context) {
  depth_ = 0;
  const auto add = [this](PackedFrame frame) {
    if (depth_ < max_frames) frames_[depth_++] = frame;
  };
  unwind::Frame frame =
      unwind::Frame::interrupted(arch::host, arch::registers_from_context(context));
  Address sp = frame.sp;
  unwind::LocalWalk local;
  const StopReason stop = local.walker().walk(frame, [&](const unwind::TraceEntry& entry) {
    // `frame` is the caller by now. A signal's frame may lead to another stack.
    const AddressRange extent{std::exchange(sp, frame.sp), frame.sp};
    if (!frame.is_interrupted()) interpreted_.take(extent, add);
    add(pack(entry));
    return depth_ < max_frames;
  });
  if (stop != StopReason::end_of_stack) interpreted_.take(all_addresses, add);
  return stop;
}

void Recorder::record(const void* context, SampledThread& thread, uint64_t samples) {
  ThreadRecord root{.program = packer_.begin_stack()};
  StopReason stop = walk_fast(context);
  if (process::Interpreter* interpreter = interpreted_.running_in({frames_, depth_})) {
    if (!interpreted_.read(*interpreter, thread))
      store_.tallies().without_interpreted_calls += samples;
    if (interpreted_.has_calls()) stop = walk_with_calls(context);
  }

  constexpr size_t most_kept = 2 * frames_at_each_end + 1;
  static_assert(most_kept <= Store::max_depth);
  if (depth_ > most_kept) {
    frames_[frames_at_each_end] = {};
    std::copy(frames_ + depth_ - frames_at_each_end, frames_ + depth_,
              frames_ + frames_at_each_end + 1);
    depth_ = most_kept;
  }
  std::reverse(frames_, frames_ + depth_);

  // Where a sandbox forbids asking, the last answer stands.
  sys::call(SYS_prctl, PR_GET_NAME, thread.name);
  std::ranges::copy(thread.name, root.name);
  root.stop_reason = static_cast<uint32_t>(stop);
  store_.count(store_.keep(root), {frames_, depth_}, samples);
}

}  // namespace unspool::sampling
