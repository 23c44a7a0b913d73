#include <unspool/unwinder.h>

#include <bit>
#include <cerrno>

#include "api/sized_struct.hpp"
#include "api/translate.hpp"
#include "api/walks.hpp"
#include "base/in_pages.hpp"
#include "inspect/sample_unwinder.hpp"

using namespace unspool;

struct unspool_unwinder {
  /// Holds what the options point to, and so outlives the engine.
  ScopedArena arena;
  std::optional<inspect::SampleUnwinder> engine;
  unspool_cache_counts counts{};
};

namespace {

/// The value of a register that has a field of its own, and may be among the others too.
uint64_t value_of(const unspool_registers& given, uint64_t field, size_t slot) {
  return field == 0 && (given.others_known >> slot & 1) != 0 ? given.others[slot] : field;
}

/// Adds all but pc and sp to a first frame.
void add_registers(const arch::Architecture& architecture, const unspool_registers& given,
                   unwind::Frame& frame) {
  const auto set = [&](size_t slot, uint64_t value) {
    frame.registers.set(slot, {unwind::Location::Kind::value, value});
  };
  for (auto left = static_cast<uint32_t>(given.others_known); left != 0; left &= left - 1) {
    const auto slot = static_cast<size_t>(std::countr_zero(left));
    if (slot < architecture.pc && slot != architecture.sp) set(slot, given.others[slot]);
  }
  set(architecture.fp, value_of(given, given.fp, architecture.fp));
  if (architecture.has_link_register())
    set(architecture.return_address, value_of(given, given.lr, architecture.return_address));
}

Status set_up(unspool_unwinder& handle, const unspool_unwinder_options* given) {
  using Options = unspool_unwinder_options;
  UNSPOOL_TRY(options, api::read_sized(given, &Options::architecture, &Options::signature_mask,
                                       &Options::debug_dirs, &Options::debug_dir_count));
  const arch::Architecture* architecture =
      options.architecture == nullptr ? &arch::host : arch::find_architecture(options.architecture);
  if (architecture == nullptr)
    return Error{ErrorKind::unsupported, "the architecture must be x86_64 or aarch64", EINVAL};
  UNSPOOL_TRY(folders,
              api::copy_folders(options.debug_dirs, options.debug_dir_count, handle.arena));
  handle.engine.emplace(*architecture, folders);
  if (options.signature_mask != 0) handle.engine->process().set_code_mask(~options.signature_mask);
  return {};
}

Status add_module(inspect::SampleUnwinder& engine, const unspool_module* given) {
  using Module = unspool_module;
  UNSPOOL_TRY(module, api::read_sized(given, &Module::path, &Module::bytes, &Module::byte_count,
                                      &Module::bias, &Module::code_address, &Module::code_offset,
                                      &Module::build_id, &Module::build_id_size));
  if (module.bytes == nullptr ? module.path == nullptr : module.byte_count == 0) {
    return Error{ErrorKind::malformed, "a module needs a path or some bytes", EINVAL};
  }
  return engine.add_module(
      {.path = module.path != nullptr ? module.path : "",
       .bytes = api::bytes_at(module.bytes, module.byte_count),
       .bias = module.bias,
       .code_address = module.code_address,
       .code_offset = module.code_offset,
       .build_id = elf::BuildId(api::bytes_at(module.build_id, module.build_id_size))});
}

}  // namespace

size_t unspool_capture_fiber(const unspool_registers* saved, uintptr_t* addresses, size_t capacity,
                             unspool_walk* walk) {
  const auto add_others = [saved](unwind::Frame& frame) {
    add_registers(arch::host, *saved, frame);
  };
  unwind::CaptureResult result;
  const size_t count = unwind::capture_fiber(
      {{saved->pc & arch::host_code_mask(), saved->sp, value_of(*saved, saved->fp, arch::host.fp)},
       add_others},
      {addresses, capacity}, result);
  return api::conclude(count, result, walk);
}

size_t unspool_capture_fiber_context(const void* context, uintptr_t* addresses, size_t capacity,
                                     unspool_walk* walk) {
  unwind::CaptureResult result;
  const size_t count = unwind::capture_fiber_context(context, {addresses, capacity}, result);
  return api::conclude(count, result, walk);
}

unspool_unwinder* unspool_unwinder_create(const unspool_unwinder_options* options,
                                          const char** error) {
  auto* handle = create_in_pages<unspool_unwinder>();
  const Status status = handle != nullptr ? set_up(*handle, options) : out_of_memory;
  if (status) return handle;
  destroy_in_pages(handle);
  errno = api::explain(status, EINVAL, error);
  return nullptr;
}

void unspool_unwinder_destroy(unspool_unwinder* unwinder) { destroy_in_pages(unwinder); }

int unspool_unwinder_add_module(unspool_unwinder* unwinder, const unspool_module* module,
                                const char** error) {
  return api::explain(add_module(*unwinder->engine, module), ENOEXEC, error);
}

int unspool_unwinder_remove_module(unspool_unwinder* unwinder, uint64_t address) {
  return unwinder->engine->remove_module(address) ? 0 : ENOENT;
}

size_t unspool_unwind(unspool_unwinder* unwinder, const unspool_sample* sample, uint64_t* addresses,
                      unspool_address_kind* kinds, size_t capacity, unspool_walk* walk) {
  using Sample = unspool_sample;
  const Sample given =
      api::read_sized(sample, &Sample::registers, &Sample::stack, &Sample::stack_size,
                      &Sample::stack_address, &Sample::read, &Sample::read_context, &Sample::flags,
                      &Sample::vector_granules)
          .value_or({});
  if (given.registers == nullptr || (given.flags & ~uint64_t{UNSPOOL_SAMPLE_SUSPENDED}) != 0) {
    errno = EINVAL;
    return api::conclude(0, {unwind::StopReason::unreadable_memory}, walk);
  }
  inspect::SampleUnwinder& engine = *unwinder->engine;
  const unspool_registers& registers = *given.registers;
  const unwind::FrameAddress start =
      (given.flags & UNSPOOL_SAMPLE_SUSPENDED) != 0
          ? unwind::FrameAddress::after_call(registers.pc & engine.process().code_mask())
          : unwind::FrameAddress::interrupted_at(registers.pc);
  unwind::Frame frame(engine.process().architecture(), start, registers.sp);
  add_registers(engine.process().architecture(), registers, frame);
  frame.set_vector_granules(given.vector_granules);

  const auto read = [&](Address address, std::span<uint8_t> out) {
    return given.read != nullptr &&
           given.read(address, out.data(), out.size(), given.read_context) == 0;
  };
  const process::SuppliedMemory memory{
      given.stack_address != 0 ? given.stack_address : registers.sp,
      api::bytes_at(given.stack, given.stack_size), read};
  unwind::CaptureResult result{.first_kind = start.kind};
  size_t count = 0;
  using Rule = inspect::SampleUnwinder::Rule;
  result.stop = engine.walk(frame, memory, [&](const unwind::TraceEntry& entry, Rule rule) {
    if (count == capacity) return false;
    ++(rule == Rule::cached ? unwinder->counts.hits : unwinder->counts.misses);
    if (entry.guessed) result.first_guess = std::min(result.first_guess, count);
    if (kinds != nullptr) kinds[count] = api::to_public(entry.address.kind);
    if (count == 0) result.first_kind = entry.address.kind;
    addresses[count++] = entry.address.value;
    return true;
  });
  return api::conclude(count, result, walk);
}

int unspool_unwinder_symbolize(unspool_unwinder* unwinder, const uint64_t* addresses,
                               const unspool_address_kind* kinds, size_t count,
                               unspool_frame_callback callback, void* context) {
  const auto entry_at = [&](size_t index) {
    return unwind::TraceEntry{api::from_public(
        addresses[index], kinds != nullptr ? kinds[index] : UNSPOOL_RETURN_ADDRESS)};
  };
  int result = 0;
  unwinder->engine->resolve(count, entry_at, [&](const resolve::ResolvedFrame& frame) {
    result = api::hand_over(frame, callback, context);
    return result == 0;
  });
  return result;
}

const unspool_cache_counts* unspool_unwinder_counts(const unspool_unwinder* unwinder) {
  return &unwinder->counts;
}
