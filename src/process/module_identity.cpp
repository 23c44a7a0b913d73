#include "process/module_identity.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "base/hash.hpp"
#include "process/image_in_memory.hpp"
#include "process/local/local_memory.hpp"
#include "process/maps.hpp"
#include "process/module_file.hpp"

namespace unspool::process {
namespace {

[[gnu::noinline]] bool is_mapped_alike(const Module& module, Memory& memory) {
  const HeaderPage page(memory, module.range.start);
  const Result<elf::Image> headers = page.parse();
  if (!headers) return false;
  Module now = module_in_memory(*headers, module.bias, memory);
  char buffer[PATH_MAX];
  const std::optional<std::string_view> path = read_mapped_path(module, *headers, buffer);
  now.path = path ? without_deleted_mark(*path) : module.path;

  return is_same_module(now, module);
}

/// False if the module's first page is known and is not the file's. It has the sizes of all
/// segments.
[[gnu::noinline]] bool has_same_headers(const Module& module, const elf::Image& file,
                                        Memory& memory) {
  const HeaderPage page(memory, module.range.start);
  const Result<elf::Image> headers = page.parse();
  if (!headers) return true;
  if (headers->entry() != file.entry() || headers->segment_count() != file.segment_count()) {
    return false;
  }
  const elf::Segment first = headers->find_segment(PT_LOAD).value_or(elf::Segment());
  const uint64_t size = std::min<uint64_t>(headers->bytes().size(), first.file_size);
  // Stripping changes the ELF header, and the process may have changed a writable page.
  if (size <= sizeof(Elf64_Ehdr) || (first.flags & PF_W) != 0) return true;
  const auto expected = slice(file.bytes(), sizeof(Elf64_Ehdr), size - sizeof(Elf64_Ehdr));
  return expected &&
         std::ranges::equal(*expected, headers->bytes().first(size).last(expected->size()));
}

}  // namespace

[[gnu::noinline]] uint64_t stamp_of(const char* path) {
  struct stat status{};
  sys::call(SYS_newfstatat, AT_FDCWD, path, &status, 0);
  const auto changed =
      static_cast<uint64_t>(status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec);
  return mix(mix(status.st_ino) ^ status.st_dev) ^ changed;
}

uint64_t identity_of_file(const Module& module) {
  const uint64_t hash = mix(module.range.size(), module.build_id.bytes());
  if (!module.build_id.empty()) return hash;
  const bool may_be_replaced = module.process == Module::this_process && !module.permanent;
  const uint64_t stamp = may_be_replaced ? stamp_of(module.path.data()) : 0;
  return mix(hash ^ (stamp != 0 ? stamp
                                : mix(module.range.start) ^ static_cast<uint64_t>(module.process)));
}

uint64_t identity_of(const Module& module) {
  return mix(identity_of_file(module) ^ (module.build_id.empty() ? module.range.start : 0),
             as_bytes(module.path));
}

bool is_still_loaded(const Module& module, Memory& memory) {
  if (module.permanent) return true;
  if (module.build_id.empty())
    return module.process != Module::this_process && is_mapped_alike(module, memory);
  uint8_t buffer[elf::BuildId::max_size];
  const std::span loaded(buffer, module.build_id.bytes().size());
  return std::ranges::equal(loaded.first(memory.fetch(module.build_id_address, loaded)),
                            module.build_id.bytes());
}

bool is_file_of(const Module& module, const elf::Image& file, Memory* memory) {
  if (!module.build_id.empty()) return file.build_id() == module.build_id;
  return memory == nullptr || has_same_headers(module, file, *memory);
}

bool is_intact(const elf::Image& file, const elf::BuildId& build_id) {
  const Bytes bytes = file.bytes();
  return bytes.empty() || (is_readable(to_address(&bytes.back())) && file.build_id() == build_id);
}

}  // namespace unspool::process
