#include "inspect/stack_gathering.hpp"

#include "report/builder.hpp"

namespace unspool::inspect {
namespace {

/// Fails a read that would have to expand the file, and asks for that part instead.
class KeptMemory final : public process::Memory {
 public:
  KeptMemory(process::CoreProcess& core, uint64_t read_ahead)
      : core_(core), read_ahead_(read_ahead) {}

  bool read(Address address, std::span<uint8_t> out) override {
    if (core_.dumped().is_at_hand(address, out.size())) return core_.memory().read(address, out);
    if (!std::exchange(has_missed, true)) core_.dumped().expect(address, read_ahead_);
    return false;
  }

  bool has_missed = false;

 private:
  process::CoreProcess& core_;
  uint64_t read_ahead_;
};

}  // namespace

void gather_stacks(process::CoreProcess& core) {
  PageVector<const process::CoreThread*> unfinished;
  if (!core.is_compressed()) return;
  for (const process::CoreThread& thread : core.notes().threads) {
    if (!unfinished.push_back(&thread)) return;
  }
  const arch::Architecture& architecture = core.architecture();
  uint64_t steps = 0;
  // It grows, so that the deepest stack takes only a few passes.
  for (uint64_t read_ahead = uint64_t{2} << 20;; read_ahead *= 4) {
    KeptMemory memory(core, read_ahead);
    unwind::Unwinder unwinder(core, memory);
    size_t left = 0;
    for (const process::CoreThread* thread : unfinished) {
      unwind::Frame frame = unwind::Frame::interrupted(architecture, thread->registers);
      unwinder.walker().walk(frame, [&](const unwind::TraceEntry&) {
        return !memory.has_missed && ++steps < report::Builder::max_steps;
      });
      if (std::exchange(memory.has_missed, false)) unfinished[left++] = thread;
    }
    unfinished.truncate(left);
    if (unfinished.empty() || !core.gather() || !core.damage()) return;
  }
}

}  // namespace unspool::inspect
