#include "process/local/unloadable_code.hpp"

#include <link.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/scratch_vector.hpp"
#include "base/system.hpp"
#include "process/live/live_memory.hpp"
#include "process/local/loaded_image.hpp"
#include "process/local/loader.hpp"
#include "process/local/local_memory.hpp"
#include "process/local/mapped_modules.hpp"
#include "process/module_builder.hpp"

namespace unspool::process {
namespace {

using Path = ScratchVector<char, 160>;

/// Has the kernel copy from this process, a piece at a time.
class Copier {
 public:
  static constexpr size_t max_piece = 1024;

  bool copy(Address address, std::span<uint8_t> out) const {
    const long count = copy_from_process(thread_, address, out);
    const bool is_refused = count < 0 && count != -EFAULT;
    return is_refused ? LocalMemory().read(address, out) : std::cmp_equal(count, out.size());
  }

  /// At least `size` bytes from `address` on, or none. They are valid until the next call.
  Bytes view(Address address, size_t size) {
    if (!held_.contains(address, size)) {
      // The next page may not be there.
      const size_t rest_of_page = sys::min_page_size - address % sys::min_page_size;
      const size_t wanted = std::max(size, std::min(max_piece, rest_of_page));
      held_ = {};
      if (wanted > max_piece || !copy(address, {piece_, wanted})) {
        has_failed_ = true;
        return {};
      }
      held_ = {address, address + wanted};
    }
    return Bytes(piece_, held_.size()).subspan(address - held_.start);
  }

  template <class T>
  std::optional<T> value_at(Address address) {
    const Bytes bytes = view(address, sizeof(T));
    return bytes.empty() ? std::nullopt : std::optional(load<T>(bytes.data()));
  }

  /// Whether any `view` has come back empty.
  bool has_failed() const { return has_failed_; }

 private:
  int thread_ = static_cast<int>(sys::call(SYS_gettid));
  bool has_failed_ = false;
  AddressRange held_;
  uint8_t piece_[max_piece];
};

bool copy_path(Copier& copier, Address address, Path& path) {
  while (path.size() < PATH_MAX) {
    const Bytes piece = copier.view(address + path.size(), 1);
    if (piece.empty()) return false;
    for (const uint8_t letter : piece) {
      if (!path.push_back(static_cast<char>(letter))) return false;
      if (letter == '\0') return true;
    }
  }
  return false;
}

/// The program headers of a library that may vanish, for `build_module`.
struct CopiedHeaders {
  Copier& copier;
  Address table;
  size_t count;

  size_t segment_count() const { return count; }
  elf::Segment segment(size_t index) const {
    return elf::Segment::from(
        copier.value_at<Elf64_Phdr>(table + index * sizeof(Elf64_Phdr)).value_or(Elf64_Phdr()));
  }
};

std::optional<CopiedHeaders> headers_at(Copier& copier, Address header) {
  const std::optional<Elf64_Ehdr> fields = copier.value_at<Elf64_Ehdr>(header);
  if (!fields || !is_loaded_header(*fields)) return std::nullopt;
  return CopiedHeaders{copier, header + fields->e_phoff, fields->e_phnum};
}

bool describe(const CopiedHeaders& headers, Address header, uint64_t bias, LocalModule& module) {
  module.process = Module::this_process;
  build_module(module, headers, bias, [&](const elf::Segment& segment) {
    const size_t size = std::min<uint64_t>(segment.file_size, Copier::max_piece);
    const Bytes notes = headers.copier.view(bias + segment.address, size);
    return notes.first(std::min(size, notes.size()));
  });
  return !headers.copier.has_failed() && module.range.start == header;
}

[[gnu::noinline]] bool copy_module(Address address, Path& path, LocalModule& module) {
  LoadedObject object;
  if (loader_find_object(address, &object) != 0) return false;
  Copier copier;
  const std::optional<link_map> map = copier.value_at<link_map>(to_address(object.map));
  if (!map || !copy_path(copier, to_address(map->l_name), path)) return false;
  const Address header = align_down(object.range.start, sys::min_page_size);
  const std::optional<CopiedHeaders> headers = headers_at(copier, header);
  if (!headers || !describe(*headers, header, map->l_addr, module)) return false;
  module.path = {path.span().data(), path.size() - 1};
  // The loader forgets a library before it frees the entry and the path.
  LoadedObject again;
  return loader_find_object(address, &again) == 0 && again.map == object.map &&
         again.range == object.range;
}

bool copy_mapped_headers(Address header, const Mapping& mapping, LocalModule& module) {
  Copier copier;
  const std::optional<CopiedHeaders> headers = headers_at(copier, header);
  if (!headers) return false;
  const uint64_t bias = bias_from_header(*headers, header);
  module = {};
  for (size_t index = 0; index < headers->segment_count(); ++index) {
    if (accounts_for(headers->segment(index), bias, mapping))
      return describe(*headers, header, bias, module);
  }
  return false;
}

/// The same without the loader's help. What it finds is not remembered: the path may be of one
/// library, and the headers of another that has just taken its place.
[[gnu::noinline]] bool copy_mapped_module(Address address, Path& path, LocalModule& module) {
  CodeMemory memory;
  if (const LocalModule* known = recall_mapped_module(address, memory)) {
    static_cast<Module&>(module) = *known;
    return true;
  }
  bool is_found = false;
  static_cast<void>(find_mapped_header(address, [&](Address header, const Mapping& mapping) {
    if (!copy_mapped_headers(header, mapping, module) || !module.range.contains(address))
      return false;
    const auto append = [&](char letter) { return path.push_back(letter); };
    is_found = std::ranges::all_of(mapping.path, append) && append('\0');
    return true;
  }));
  if (is_found) module.path = {path.span().data(), path.size() - 1};
  return is_found;
}

[[gnu::noinline]] void with_copied_module(Address address,
                                          FunctionRef<void(const LocalModule*)> visit) {
  Path path;
  LocalModule module;
  const auto copy = loader_can_find_objects() ? copy_module : copy_mapped_module;
  visit(copy(address, path, module) ? &module : nullptr);
}

}  // namespace

bool CodeMemory::read(Address address, std::span<uint8_t> out) {
  return may_be_unloaded(address) ? Copier().copy(address, out) : LocalMemory().read(address, out);
}

[[gnu::noinline]] void with_lasting_module(Address address,
                                           FunctionRef<void(const LocalModule*)> visit) {
  const Result<LocalModule> module = find_local_module(address);
  visit(module ? &*module : nullptr);
}

void with_local_module(Address address, FunctionRef<void(const LocalModule*)> visit) {
  (may_be_unloaded(address) ? with_copied_module : with_lasting_module)(address, visit);
}

}  // namespace unspool::process
