#include "report/values/stack_copier.hpp"

#include "base/scratch_vector.hpp"

namespace unspool::report {
namespace {

/// Visits the parts of the stack that are worth keeping, innermost first.
void for_each_part(const arch::Architecture& architecture, const Thread& thread,
                   FunctionRef<void(AddressRange)> visit) {
  constexpr size_t end_size = StackCopier::largest_whole_frame / 2;
  constexpr size_t unknown_frame_size = 256;
  const auto is_interrupted = [&](size_t index) {
    return index < thread.trace.size() &&
           thread.trace[index].address.kind == unwind::AddressKind::interrupted;
  };
  thread.frame_registers.for_each_frame(architecture.sp, [&](size_t index, AddressRange frame) {
    // A signal's frame has no variables, and may lead to another stack.
    if (is_interrupted(index + 1)) return;
    if (frame.end < frame.start) frame.end = frame.start + unknown_frame_size;
    if (is_interrupted(index)) frame.start -= architecture.red_zone;
    if (frame.size() > StackCopier::largest_whole_frame) {
      visit({frame.start, frame.start + end_size});
      frame.start = frame.end - end_size;
    }
    visit(frame);
  });
}

/// After an overflow the start of it is in the guard page.
resolve::KeptBytes read_part(process::Memory& memory, AddressRange part, Arena& arena) {
  const std::span<uint8_t> bytes = arena.array<uint8_t>(part.size()).value_or({});
  if (memory.read(part.start, bytes)) return {part.start, bytes};
  if (const size_t count = memory.fetch(part.start, bytes)) return {part.start, bytes.first(count)};
  const Address page = align_up(part.start + 1, sys::min_page_size);
  const std::span<uint8_t> rest =
      bytes.subspan(std::min<uint64_t>(page - part.start, bytes.size()));
  return {page, rest.first(memory.fetch(page, rest))};
}

}  // namespace

void StackCopier::copy(const arch::Architecture& architecture, process::Memory& memory,
                       Thread& thread, Arena& arena) {
  ScratchVector<resolve::KeptBytes, 8> copies;
  size_t allowance = std::min(per_thread, left_);
  AddressRange pending;
  const auto flush = [&] {
    if (pending.empty()) return;
    const resolve::KeptBytes copy = read_part(memory, pending, arena);
    if (!copy.bytes.empty()) static_cast<void>(copies.push_back(copy));
  };
  for_each_part(architecture, thread, [&](AddressRange part) {
    const size_t size = part.empty() ? 0 : std::min<uint64_t>(part.size(), allowance);
    if (part.start != pending.end) {
      flush();
      pending = {part.start, part.start};
    }
    pending.end += size;
    allowance -= size;
    left_ -= size;
  });
  flush();
  thread.stack_copies = arena.copy(copies.span()).value_or({});
}

}  // namespace unspool::report
