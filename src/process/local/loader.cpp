#include "process/local/loader.hpp"

#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <string_view>

#include "base/text.hpp"
#include "process/local/loaded_image.hpp"
#include "process/local/local_memory.hpp"

namespace unspool::process {

[[gnu::weak, gnu::visibility("default")]] const char* glibc_version() asm("gnu_get_libc_version");

namespace {

std::atomic<const link_map*> last_startup_map{nullptr};

const Elf64_Dyn* find_entry(const Elf64_Dyn* entry, int64_t tag) {
  for (; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry;
  }
  return nullptr;
}

bool needs(const link_map& map, std::string_view file_name) {
  const Elf64_Dyn* table = find_entry(map.l_ld, DT_STRTAB);
  if (table == nullptr) return false;
  // The loader relocates this entry only where the dynamic section is writable.
  const Address strings = table->d_un.d_ptr + (table->d_un.d_ptr < map.l_addr ? map.l_addr : 0);
  for (const Elf64_Dyn* entry = map.l_ld; (entry = find_entry(entry, DT_NEEDED)) != nullptr;
       ++entry) {
    if (base_name(to_pointer<const char>(strings + entry->d_un.d_val)) == file_name) return true;
  }
  return false;
}

/// Copies the file name of a list entry that another thread may be freeing.
std::string_view copy_file_name(const link_map* map, std::span<char> buffer) {
  LocalMemory memory;
  Address path = 0;
  if (!memory.read_word(to_address(map) + offsetof(link_map, l_name), path)) return {};
  size_t length = 0;
  for (uint8_t letter = 0; length < buffer.size() && memory.read(path, {&letter, 1}); ++path) {
    if (letter == '\0') return {buffer.data(), length};
    buffer[length++] = static_cast<char>(letter);
    if (letter == '/') length = 0;
  }
  return {};
}

/// Whether the entry after `last` is the one that meets a need of the entries up to there.
bool next_is_needed(const link_map* first, const link_map* last, const link_map* next) {
  char buffer[128];
  const std::string_view name = copy_file_name(next, buffer);
  if (name.empty()) return false;
  bool needed = false;
  for (const link_map* map = first;; map = map->l_next) {
    if (base_name(map->l_name) == name) return false;
    needed = needed || needs(*map, name);
    if (map == last) return needed;
  }
}

/// dlopen appends to the list, so what came with the program is a prefix of it: everything up to
/// the loader's own entry, and then for as long as an earlier entry needs the next.
const link_map* find_last_startup_map(const r_debug& loader) {
  const link_map* last = loader.r_map;
  while (last != nullptr && last->l_addr != loader.r_ldbase) last = last->l_next;
  if (last == nullptr) return loader.r_map;
  while (true) {
    const auto* next = to_pointer<const link_map>(peek(to_address(&last->l_next)));
    if (next == nullptr || !next_is_needed(loader.r_map, last, next)) return last;
    last = next;
  }
}

template <class Predicate>
bool came_with_program(Predicate is_wanted) {
  const link_map* last = last_startup_map.load(std::memory_order_relaxed);
  if (last == nullptr) {
    const r_debug* loader = find_rendezvous();
    if (loader == nullptr || loader->r_map == nullptr || loader->r_ldbase == 0) return false;
    if (!is_glibc()) return true;  // musl's dlclose does nothing.
    last = find_last_startup_map(*loader);
    last_startup_map.store(last, std::memory_order_relaxed);
  }
  for (const link_map* map = last; map != nullptr; map = map->l_prev) {
    if (is_wanted(map)) return true;
  }
  return false;
}

}  // namespace

bool is_glibc() { return &glibc_version != nullptr; }

unsigned glibc_release() {
  // A weak reference does not bring that function into a static program. musl has `confstr` too,
  // and refuses the name.
  char answer[32] = "";
  if (!is_glibc()) {
    const int error = errno;
    confstr(_CS_GNU_LIBC_VERSION, answer, sizeof answer);
    errno = error;
  }
  std::string_view version = is_glibc() ? glibc_version() : answer;
  take_until(version, '.');
  unsigned release = 0;
  for (const char digit : take_until(version, '.'))
    release = release * 10 + static_cast<unsigned>(digit - '0');
  return release;
}

const r_debug* find_rendezvous() {
  // Through DT_DEBUG, since a program that names `_r_debug` gets a stale copy of it.
  const Address dynamic = describe_program_image().segment_address(PT_DYNAMIC);
  const Elf64_Dyn* debug = find_entry(to_pointer<const Elf64_Dyn>(dynamic), DT_DEBUG);
  return debug == nullptr ? nullptr : to_pointer<const r_debug>(debug->d_un.d_ptr);
}

bool is_permanent(Address dynamic_section) {
  return came_with_program(
      [&](const link_map* map) { return to_address(map->l_ld) == dynamic_section; });
}

bool is_permanent(const link_map* entry) {
  return came_with_program([&](const link_map* map) { return map == entry; });
}

Address nearest_permanent_bias(Address address) {
  Address nearest = 0;
  came_with_program([&](const link_map* map) {
    if (map->l_addr <= address && map->l_addr > nearest) nearest = map->l_addr;
    return false;
  });
  return nearest;
}

}  // namespace unspool::process
