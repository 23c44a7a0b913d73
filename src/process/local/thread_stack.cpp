#include "process/local/thread_stack.hpp"

#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <optional>

#include "arch/thread_pointer.hpp"
#include "base/system.hpp"
#include "process/local/local_memory.hpp"

namespace unspool::process {

constinit thread_local ThreadStack thread_stack [[gnu::tls_model("initial-exec")]]{};

namespace {

constexpr uint64_t page = sys::min_page_size;

/// The kernel keeps at least this much free for the first thread's stack. Frames that lie deeper
/// are still walked, with probes.
constexpr uint64_t assumed_stack_size = uint64_t{128} << 20;

/// glibc and musl put a thread's descriptor above its stack, in one block with its thread-local
/// storage, and record the block's start and size in it. Asking for them takes a lock and malloc,
/// so look for the pair instead. A false match can only raise the floor, which costs probes and
/// never safety.
std::optional<Address> find_stack_block(Address descriptor) {
  constexpr uint64_t max_descriptor_size = page;
  constexpr uint64_t min_stack_size = 2 * page;
  constexpr Address lowest_mapping = 16 * page;
  // On x86-64 the storage lies below the descriptor. On AArch64 it lies above, and may be large.
  constexpr bool is_storage_above = !arch::thread_block_points_to_itself;
  constexpr uint64_t max_beyond_descriptor =
      2 * max_descriptor_size + (is_storage_above ? uint64_t{1} << 30 : 0);
  constexpr uint64_t max_block_size = uint64_t{1} << 38;
  Address end = align_up(descriptor + 1, page);
  if (is_readable(end)) end = descriptor + max_descriptor_size;
  // The program's own variables could hold any numbers.
  if (is_storage_above) end = std::min(end, arch::thread_pointer_of_sound_thread());
  for (Address field = descriptor; field + 16 <= end; field += 8) {
    const Address start = peek(field);
    const uint64_t size = peek(field + 8);
    // A small number followed by a pointer into the descriptor adds up in the same way.
    if (start < lowest_mapping || start >= descriptor - min_stack_size ||
        size >= std::min(descriptor, max_block_size))
      continue;
    const uint64_t beyond_descriptor = start + size - descriptor;
    if (beyond_descriptor > field - descriptor && beyond_descriptor <= max_beyond_descriptor) {
      return start;
    }
  }
  return std::nullopt;
}

void locate_stack() {
  const auto descriptor = static_cast<Address>(pthread_self());
  std::optional<Address> block = find_stack_block(descriptor);
  // After a fork the only thread has the process's ID, yet may be on a thread's stack.
  const bool is_in_block =
      block && AddressRange{*block, descriptor}.contains(to_address(__builtin_frame_address(0)));
  const bool is_first_thread = !is_in_block && sys::call(SYS_gettid) == sys::call(SYS_getpid);
  if (is_first_thread) block.reset();
  const Address top =
      align_up(is_first_thread ? sys::auxiliary_value(AT_RANDOM) : descriptor, page);
  const Address assumed_floor = top > assumed_stack_size ? top - assumed_stack_size : 0;
  thread_stack.floor.store(block.value_or(assumed_floor), std::memory_order_relaxed);
  thread_stack.top.store(top, std::memory_order_release);
}

}  // namespace

AddressRange extend_thread_stack(Address address) {
  if (thread_stack.top.load(std::memory_order_acquire) == 0) locate_stack();
  const AddressRange known = known_thread_stack();
  if (address >= known.start || address < thread_stack.floor.load(std::memory_order_relaxed)) {
    return known;
  }
  // Upwards, because a probe below the first thread's stack would make it grow.
  const Address start = align_down(address, page);
  for (Address probed = start; probed < known.start; probed += page) {
    if (is_readable(probed)) continue;
    thread_stack.floor.store(probed + page, std::memory_order_relaxed);
    return known;
  }
  thread_stack.known_size.store(known.end - start, std::memory_order_release);
  return {start, known.end};
}

}  // namespace unspool::process
