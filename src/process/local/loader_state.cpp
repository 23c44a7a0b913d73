#include "process/local/loader_state.hpp"

#include <link.h>
#include <pthread.h>

#include <atomic>

#include "process/local/loaded_image.hpp"
#include "process/local/loader.hpp"
#include "process/memory.hpp"

// Since glibc 2.4 the loader's data has had these, in this order. Each is checked before any is
// used, and if one is not as expected, the state is unknown.
//
//   16 namespaces, each starting with its first link map and the length of its list
//   the number of namespaces in use
//   two or three recursive mutexes: the first is held through a load, the second guards the lists
//   the count of loads

namespace unspool::process {
namespace {

constexpr uint64_t max_namespaces = 16;
constexpr uint64_t word = sizeof(uint64_t);
constexpr uint64_t mutex = sizeof(pthread_mutex_t);

struct Places {
  /// Set last; 0 until the others are.
  std::atomic<Address> loads;
  Address first_length;
  uint64_t namespace_size;
  Address namespace_count;
};

constinit Places places{};

/// The low half of a word of the loader's, which other threads write.
__attribute__((no_sanitize("address", "thread"))) uint32_t count_at(Address address) {
  return __atomic_load_n(to_pointer<const uint32_t>(address), __ATOMIC_ACQUIRE);
}

bool is_recursive_mutex(Address address) {
  return count_at(address + offsetof(pthread_mutex_t, __data.__kind)) == PTHREAD_MUTEX_RECURSIVE;
}

bool is_locked(Address mutex_address) {
  return count_at(mutex_address + offsetof(pthread_mutex_t, __data.__count)) != 0;
}

bool are_lists_locked(Address namespace_count) { return is_locked(namespace_count + word + mutex); }

/// Takes `loads` for the count of loads, if all that comes before it in `data` fits.
bool accept(AddressRange data, Address loads, const link_map* first) {
  Address mutexes = loads;
  while (mutexes - data.start > mutex && is_recursive_mutex(mutexes - mutex)) mutexes -= mutex;
  const Address namespace_count = mutexes - word;
  if (loads - mutexes < 2 * mutex || !are_lists_locked(namespace_count) ||
      peek(namespace_count) - 1 >= max_namespaces) {
    return false;
  }
  uint32_t length = 0;
  for (const link_map* map = first; map != nullptr; map = map->l_next) ++length;
  for (uint64_t size = 2 * word; size * max_namespaces <= namespace_count - data.start;
       size += word) {
    const Address start = namespace_count - size * max_namespaces;
    if (peek(start) != to_address(first) || count_at(start + word) != length) continue;
    places.first_length = start + word;
    places.namespace_size = size;
    places.namespace_count = namespace_count;
    places.loads.store(loads, std::memory_order_release);
    return true;
  }
  return false;
}

/// Runs with the lists locked.
int find_counts(dl_phdr_info* info, size_t /*size*/, void* rendezvous) {
  const auto& loader = *static_cast<const r_debug*>(rendezvous);
  const std::optional<LocalModule> module = describe_loaded_image(loader.r_ldbase);
  if (!module) return 1;
  for (const Elf64_Phdr& segment : module->segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const Address start = module->bias + segment.p_vaddr;
    const AddressRange data{align_up(start, word), start + segment.p_memsz};
    for (Address place = data.start; data.contains(place, word); place += word) {
      if (peek(place) == info->dlpi_adds && accept(data, place, loader.r_map)) return 1;
    }
  }
  return 1;
}

[[gnu::constructor]] void find_places() {
  const r_debug* loader = find_rendezvous();
  if (is_glibc() && loader != nullptr && loader->r_ldbase != 0 && loader->r_map != nullptr)
    dl_iterate_phdr(find_counts, const_cast<r_debug*>(loader));
}

/// A state has the count of loads in its upper half, and that of loaded libraries in the lower.
uint32_t unloads_of(LoaderState state) {
  const auto bits = static_cast<uint64_t>(state);
  return static_cast<uint32_t>((bits >> 32) - bits);
}

}  // namespace

LoaderState loader_state() {
  const Address loads = places.loads.load(std::memory_order_acquire);
  if (loads == 0) return LoaderState::unknown;
  uint64_t state = uint64_t{count_at(loads)} << 32;
  state += count_at(places.first_length);
  for (uint32_t left = count_at(places.namespace_count); left > 1; --left) [[unlikely]] {
    state += count_at(places.first_length + (left - 1) % max_namespaces * places.namespace_size);
  }
  return LoaderState{state};
}

std::optional<size_t> count_of_loaded(LoaderState state) {
  if (state == LoaderState::unknown) return std::nullopt;
  return static_cast<uint32_t>(state);
}

bool has_only_loaded(LoaderState earlier, LoaderState now) {
  // A load that has raised only one of the two counts so far would hide an unload.
  return earlier != LoaderState::unknown && now != LoaderState::unknown &&
         unloads_of(earlier) == unloads_of(now) && !are_lists_locked(places.namespace_count) &&
         loader_state() == now;
}

bool is_loader_busy() {
  return places.loads.load(std::memory_order_acquire) != 0 &&
         is_locked(places.namespace_count + word);
}

}  // namespace unspool::process
