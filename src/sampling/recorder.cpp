#include "sampling/recorder.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "process/local/loader.hpp"
#include "unwind/fast/capture.hpp"
#include "unwind/guess/known_guesses.hpp"
#include "unwind/local_walk.hpp"

namespace unspool::sampling {

using unwind::StopReason;

namespace {

/// Whether the address is in the few instructions with which the kernel has started the process.
/// glibc's call the libraries' constructors, and neither those nor musl's have unwind information.
bool is_start_of_process(Address address) {
  constexpr uint64_t reach = 96;
  const r_debug* loader = process::find_rendezvous();
  const Address base = loader != nullptr ? loader->r_ldbase : 0;
  return address - sys::auxiliary_value(AT_ENTRY) < reach ||
         (base != 0 && address - base - to_pointer<const Elf64_Ehdr>(base)->e_entry < reach);
}

bool is_dead_end(StopReason stop) {
  return stop == StopReason::no_unwind_info || stop == StopReason::bad_return_address;
}

StopReason judge_end(StopReason stop, Address last) {
  return stop == StopReason::no_unwind_info && is_start_of_process(last) ? StopReason::end_of_stack
                                                                         : stop;
}

/// Follows the frame pointer from generated code to more of that, though no call has left the
/// return address. The JVM's interpreter pushes its own.
bool step_to_planted_caller(const unwind::Walker& walker, unwind::Frame& frame) {
  const Address fp = walker.read(frame.registers[arch::host.fp]).value_or(0);
  uint64_t record[2] = {};
  uint8_t code = 0;
  if (walker.tables.is_module_code(frame.pc) || !unwind::may_have_frame_record(frame.sp, fp) ||
      !walker.memory.read_into(fp, record)) {
    return false;
  }
  const Address caller = record[1] & walker.code_mask;
  if (record[0] <= fp || !unwind::may_have_frame_record(fp, record[0]) ||
      process::known_thread_stack().contains(caller) || !walker.memory.read_into(caller, code) ||
      process::find_local_module(caller)) {
    return false;
  }
  frame.move_to(arch::host, unwind::FrameAddress::after_call(caller), fp + sizeof record,
                record[0]);
  frame.guessed = true;
  return true;
}

}  // namespace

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
  return judge_end(result.stop, address.value);
}

/// Only the walker takes other tables, and tells where each frame lies on the stack.
StopReason Recorder::walk_slowly(const void* context, bool needs_jit_tables) {
  depth_ = 0;
  interpreted_.rewind();
  const auto add = [this](PackedFrame frame) {
    if (depth_ < max_frames) frames_[depth_++] = frame;
  };
  unwind::Frame frame =
      unwind::Frame::interrupted(arch::host, arch::registers_from_context(context));
  Address sp = frame.sp;
  unwind::LocalWalk local;
  if (needs_jit_tables && !jit_tables_) jit_tables_.emplace();
  const unwind::Walker walker =
      needs_jit_tables ? jit_tables_->walker(local.memory) : local.walker();
  const auto visit = [&](const unwind::TraceEntry& entry) {
    // `frame` is the caller by now. A signal's frame may lead to another stack.
    const AddressRange extent{std::exchange(sp, frame.sp), frame.sp};
    if (!frame.is_interrupted()) interpreted_.take(extent, add);
    add(pack(entry));
    return depth_ < max_frames;
  };
  StopReason stop = walker.walk(frame, visit);
  stop = judge_end(stop, frame.pc);
  const size_t sure_depth = depth_;
  // Such doubtful steps count only if they lead all the way to the start.
  StopReason further = stop;
  while (needs_jit_tables && is_dead_end(further) && step_to_planted_caller(walker, frame)) {
    sp = frame.sp;
    further = walker.walk(frame, visit);
  }
  if (further != stop && further == StopReason::end_of_stack &&
      walker.tables.is_module_code(frame.pc))
    return further;
  depth_ = sure_depth;
  if (stop != StopReason::end_of_stack) interpreted_.take(all_addresses, add);
  return stop;
}

StopReason Recorder::walk(const void* context, SampledThread& thread, uint64_t samples) {
  // A thread that is known to run an interpreter would gain nothing from the fast walk.
  const bool has_calls = interpreted_.read_as_before(thread);
  StopReason stop = has_calls ? walk_slowly(context, false) : walk_fast(context);
  const bool needs_jit_tables = stop != StopReason::end_of_stack &&
                                stop != StopReason::buffer_full && packer_.has_met_generated_code();
  if (needs_jit_tables) stop = walk_slowly(context, true);
  if (has_calls) return stop;
  if (!interpreted_.search({frames_, depth_}, thread))
    store_.tallies().without_interpreted_calls += samples;
  return interpreted_.has_calls() ? walk_slowly(context, needs_jit_tables) : stop;
}

void Recorder::record(const void* context, SampledThread& thread, uint64_t samples) {
  ThreadRecord root{.program = packer_.begin_stack()};
  const StopReason stop = walk(context, thread, samples);
  // That last word is no frame.
  if (stop == StopReason::bad_return_address && depth_ > 1) --depth_;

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
