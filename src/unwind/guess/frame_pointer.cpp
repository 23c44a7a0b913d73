#include "unwind/guess/frame_pointer.hpp"

#include "base/arena.hpp"
#include "unwind/guess/code_explorer.hpp"
#include "unwind/guess/code_patterns.hpp"

namespace unspool::unwind {
namespace {

using namespace code_search;

/// One way to a call may pass an `alloca` that another does not, so all of the code is looked at.
bool has_fixed_frame(const Walker& walker, AddressRange function, Arena& arena) {
  constexpr uint64_t largest_function = uint64_t{1} << 20;
  if (function.size() > largest_function) return false;
  const Result<std::span<uint8_t>> code = arena.array<uint8_t>(function.size());
  return code && walker.memory.read(function.start, *code) &&
         !walker.architecture.reserved_stack(*code).is_variable;
}

/// From sp to fp where the frame is. An `alloca` of a constant looks like any other step of sp, so
/// the distance must be the same there and at every branch.
std::optional<uint64_t> frame_size(Explorer& explorer, Address function, const Frame& frame) {
  std::optional<uint64_t> size;
  bool has_arrived = false;
  const auto differs = [&](const Path& path, const Instruction& next) {
    // The cases of a switch cannot be followed.
    if (next.effect == Effect::jump_elsewhere && path.fp != 0) return true;
    const bool arrives = frame.pc == path.pc + (frame.is_interrupted() ? 0 : next.length);
    if (!arrives && (next.effect != Effect::branch || path.fp == 0)) return false;
    has_arrived |= arrives;
    if (!size) size = path.fp - path.sp;
    return path.sp == 0 || path.fp == 0 || path.is_realigned || size != path.fp - path.sp;
  };
  // Only distances count, so the function may be entered with any sp.
  const Path entry{function, frame.sp | word_size, 0};
  return !explorer.search(entry, Calls::all, differs) && has_arrived ? size : std::nullopt;
}

}  // namespace

std::optional<Address> infer_frame_pointer(const Walker& walker, Frame frame) {
  const arch::Architecture& architecture = walker.architecture;
  if (architecture.elf_machine != EM_X86_64) return std::nullopt;
  walker.walk(frame, [](const TraceEntry&) { return true; });
  Plan plan;
  if (frame.registers[architecture.fp].kind != Location::Kind::unknown ||
      !walker.plan(frame.address(), plan) || !plan.rule ||
      plan.rule->kind != WideRule::Kind::offsets || plan.rule->cfa_slot != architecture.fp) {
    return std::nullopt;
  }

  ScopedArena arena;
  auto* explorer = arena.create<Explorer>(walker.memory);
  if (explorer == nullptr || !has_fixed_frame(walker, plan.found.function, arena))
    return std::nullopt;
  const std::optional<uint64_t> size = frame_size(*explorer, plan.found.function.start, frame);
  if (!size) return std::nullopt;

  const Address fp = frame.sp + *size;
  frame.registers.set(architecture.fp, {Location::Kind::value, fp});
  if (walker.step(frame).ended() || !is_return_address(architecture, walker.memory, frame.pc)) {
    return std::nullopt;
  }
  return fp;
}

}  // namespace unspool::unwind
