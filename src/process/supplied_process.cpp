#include "process/supplied_process.hpp"

#include <algorithm>

#include "base/mapped_file.hpp"
#include "process/module_builder.hpp"
#include "process/module_identity.hpp"

namespace unspool::process {
namespace {

constexpr Error not_loadable{ErrorKind::unsupported, "not a program or library"};

Result<Bytes> open_bytes(const SuppliedModule& supplied, Arena& storage, FileTime& modified) {
  if (!supplied.bytes.empty()) {
    UNSPOOL_TRY(copy, storage.copy(supplied.bytes));
    return Bytes(copy);
  }
  UNSPOOL_TRY(file, MappedFile::open(supplied.path.data()));
  const Bytes bytes = file.bytes();
  modified = file.modified();
  UNSPOOL_CHECK(storage.adopt(file.release()));
  return bytes;
}

Status check_loadable(const elf::Image& image, uint64_t bias) {
  if (image.type() == ET_EXEC && bias != 0) {
    return Error{ErrorKind::malformed,
                 "the program is not position-independent, so its bias must be 0", EINVAL};
  }
  for (size_t index = 0; index < image.segment_count(); ++index) {
    const elf::Segment segment = image.segment(index);
    if (segment.type != PT_LOAD) continue;
    UNSPOOL_CHECK(image.contents(segment));
    if (bias % sys::min_page_size != 0 ||
        !AddressRange{0, UINT64_MAX - bias}.contains(segment.address, segment.memory_size)) {
      return Error{ErrorKind::malformed, "the file cannot be loaded at that address", EINVAL};
    }
  }
  return {};
}

/// A mapping starts on a page, whose size is not known here, and so may start before its segment.
/// If that leaves a choice of segments, the one that gives the `likely` bias wins, and else the
/// first.
Result<uint64_t> bias_from_code(const elf::Image& image, Address address, uint64_t offset,
                                std::optional<uint64_t> likely) {
  Result<uint64_t> found =
      Error{ErrorKind::malformed, "the file has no code at that offset", EINVAL};
  for (size_t index = 0; index < image.segment_count(); ++index) {
    const elf::Segment segment = image.segment(index);
    const uint64_t largest_page = std::max<uint64_t>(segment.alignment, sys::min_page_size);
    const bool is_mapped = offset < segment.offset ? segment.offset - offset < largest_page
                                                   : offset - segment.offset < segment.file_size;
    const uint64_t bias = address - offset - (segment.address - segment.offset);
    if (segment.holds_code() && is_mapped && (!found || bias == likely)) found = bias;
  }
  return found;
}

}  // namespace

Result<Module> SuppliedProcess::open_module(const SuppliedModule& supplied, Arena& storage) {
  Module module;
  UNSPOOL_TRY(path, storage.copy(supplied.path));
  UNSPOOL_TRY(bytes, open_bytes(supplied, storage, module.image_modified));
  UNSPOOL_TRY(image, elf::Image::parse(bytes));
  if (image.machine() != architecture().elf_machine || !image.is_64_bit() ||
      image.order() != std::endian::little) {
    return Error{ErrorKind::unsupported, "the file is for another architecture"};
  }
  if ((image.type() != ET_EXEC && image.type() != ET_DYN) || !image.find_segment(PT_LOAD))
    return not_loadable;
  if (!is_file_of({.build_id = supplied.build_id}, image, nullptr))
    return Error{other_build.kind, other_build.message, ESTALE};

  std::optional<uint64_t> likely;
  if (const std::optional<size_t> index = modules().index_at(supplied.code_address);
      index && modules().modules()[*index].path == path)
    likely = modules().modules()[*index].bias;
  if (image.type() == ET_EXEC) likely = 0;
  UNSPOOL_TRY(bias, supplied.code_address == 0 ? supplied.bias
                                               : bias_from_code(image, supplied.code_address,
                                                                supplied.code_offset, likely));
  UNSPOOL_CHECK(check_loadable(image, bias));
  build_module(module, image, bias,
               [&](const elf::Segment& notes) { return image.contents(notes).value_or({}); });
  if (module.range.empty()) return not_loadable;
  module.path = path;
  module.image = bytes;
  return module;
}

bool SuppliedProcess::Supplied::read(Address address, std::span<uint8_t> out) {
  if (memory == nullptr) return false;
  const std::optional<Bytes> part =
      slice(memory->stack, address - memory->stack_address, out.size());
  if (part) std::ranges::copy(*part, out.begin());
  return part || memory->read(address, out);
}

bool SuppliedProcess::WithFiles::read(Address address, std::span<uint8_t> out) {
  if (out.size() != sizeof(uint64_t) || address == 0) return PartialMemory::read(address, out);
  CodeWord& known = code_words[address % code_words.size()];
  if (known.address != address) {
    if (supplied.read(address, out)) return true;
    if (read_files(address, out) != out.size()) return false;
    known = {address, load<uint64_t>(out.data())};
  }
  std::memcpy(out.data(), &known.value, sizeof known.value);
  return true;
}

}  // namespace unspool::process
