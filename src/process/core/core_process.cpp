#include "process/core/core_process.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "process/core/core_arguments.hpp"
#include "process/core/core_modules.hpp"

namespace unspool::process {
namespace {

constexpr uint64_t max_segments = uint64_t{1} << 22;
constexpr uint64_t max_notes_size = uint64_t{1} << 30;

Error not_a_core(Bytes start) {
  if (as_text(start).starts_with("\xfd"
                                 "7zXZ") ||
      as_text(start).starts_with("\x04\x22\x4d\x18") || as_text(start).starts_with("\x1f\x8b")) {
    return {ErrorKind::unsupported, "compressed with xz, lz4 or gzip: expand the file first"};
  }
  return {ErrorKind::unsupported, start.empty() ? "the file is empty" : "not a core file"};
}

}  // namespace

Status CoreProcess::open(const char* path, const char* program) {
  UNSPOOL_CHECK(stream_.open(path));
  const Result<uint64_t> size = read_headers();
  if (!size || notes_.threads.empty()) {
    UNSPOOL_CHECK(stream_.damage());
    UNSPOOL_CHECK(size);
    if (stream_.reaches(*size)) return Error{ErrorKind::malformed, "the core has no threads"};
    return Error{ErrorKind::truncated, "truncated: the threads' registers are cut off"};
  }
  set_id(notes_.process_id != 0 ? notes_.process_id : notes_.threads[0].id);
  if (notes_.signature_mask) set_code_mask(~*notes_.signature_mask);
  announce_reads();
  truncated_ = !stream_.reaches(*size);
  return list_core_modules(*this, program);
}

Result<uint64_t> CoreProcess::read_headers() {
  constexpr Error cut_off{ErrorKind::truncated, "truncated: the headers are cut off"};
  UNSPOOL_TRY(start, stream_.copy(0, sizeof(Elf64_Ehdr), arena_));
  if (!as_text(start).starts_with(ELFMAG)) return not_a_core(start);
  if (start.size() < sizeof(Elf64_Ehdr)) return cut_off;
  const auto header = load<Elf64_Ehdr>(start.data());
  if (header.e_type != ET_CORE && header.e_type != byte_swap<uint16_t>(ET_CORE)) {
    return not_a_core(start);
  }
  const arch::Architecture* found = arch::find_architecture(header.e_machine);
  if (found == nullptr || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return Error{ErrorKind::unsupported, "only cores of x86-64 and AArch64 can be read"};
  }
  set_architecture(*found);
  if (header.e_phentsize != sizeof(Elf64_Phdr)) {
    return Error{ErrorKind::malformed, "wrong size of ELF program headers"};
  }

  uint64_t count = header.e_phnum;
  if (count == PN_XNUM) {
    // The real count is in the first section header, at the end of the file.
    UNSPOOL_TRY(section, stream_.copy(header.e_shoff, sizeof(Elf64_Shdr), arena_));
    if (section.size() == sizeof(Elf64_Shdr)) count = load<Elf64_Shdr>(section.data()).sh_info;
  }
  if (count > max_segments) {
    return Error{ErrorKind::too_large, "the core has more than 4,194,304 segments"};
  }
  UNSPOOL_TRY(table, stream_.copy(header.e_phoff, count * sizeof(Elf64_Phdr), arena_));
  if (table.size() < count * sizeof(Elf64_Phdr)) return cut_off;
  return read_segments(table);
}

Result<uint64_t> CoreProcess::read_segments(Bytes table) {
  constexpr uint64_t small_segment = uint64_t{64} << 10;
  PageVector<elf::Segment> loads;
  PageVector<elf::Segment> notes;
  uint64_t size = 0;
  for (; !table.empty(); table = table.subspan(sizeof(Elf64_Phdr))) {
    const auto fields = load<Elf64_Phdr>(table.data());
    if (fields.p_type != PT_LOAD && fields.p_type != PT_NOTE) continue;
    if (fields.p_filesz > UINT64_MAX - fields.p_offset) {
      return Error{ErrorKind::malformed, "a segment lies outside any possible file"};
    }
    if (fields.p_filesz != 0) size = std::max(size, fields.p_offset + fields.p_filesz);
    const elf::Segment segment = elf::Segment::from(fields);
    if (!(segment.type == PT_LOAD ? loads : notes).push_back(segment)) return out_of_memory;
  }

  uint64_t allowance = max_notes_size;
  for (const elf::Segment& segment : notes) {
    if (segment.file_size > allowance) {
      return Error{ErrorKind::too_large, "the core has more than 1 GiB of notes"};
    }
    allowance -= segment.file_size;
    UNSPOOL_TRY(bytes, stream_.copy(segment.offset, segment.file_size, arena_));
    UNSPOOL_CHECK(notes_.parse(architecture(), bytes));
  }
  // These hold the modules' headers and variables, and the vDSO.
  for (const elf::Segment& segment : loads) {
    stream_.expect(segment.offset,
                   segment.file_size <= small_segment ? segment.file_size : sys::min_page_size);
  }
  dumped_.assign(std::move(loads));
  return size;
}

void CoreProcess::announce_reads() {
  constexpr uint64_t largest_stack = uint64_t{16} << 20;
  constexpr uint64_t usual_fiber = uint64_t{256} << 10;
  constexpr uint64_t red_zone = 128;
  for (const CoreThread& thread : notes_.threads) {
    // A thread that waits for a lock has its address here.
    dumped_.expect(thread.registers[architecture().call_argument_registers[0]] & ~Address{7}, 32);
    // After an overflow, sp is in the guard page or below it.
    const Address sp = thread.registers[architecture().sp];
    for (const Address start : {sp - red_zone, sp + sys::min_page_size}) {
      const elf::Segment* segment = dumped_.segment_at(start);
      if (segment == nullptr) continue;
      const uint64_t above = segment->memory_size - (start - segment->address);
      // A large segment is a heap with fibers in it, or many stacks that have merged. The thread
      // that crashed is the likeliest to be deep.
      const bool may_be_deep = above <= largest_stack || &thread == notes_.threads.begin();
      dumped_.expect(start, may_be_deep ? largest_stack : usual_fiber);
    }
  }
}

Status CoreProcess::for_each_thread(FunctionRef<void(const Thread&)> visit) {
  for (const CoreThread& thread : notes_.threads) visit({thread.id, &thread.registers});
  return {};
}

const Module* CoreProcess::program() {
  const std::optional<size_t> index = modules().index_at(notes_.auxiliary(AT_ENTRY));
  return index ? &modules().modules()[*index] : nullptr;
}

std::string_view CoreProcess::command_line(std::span<char> buffer) {
  return read_core_arguments(notes_, dumped_, buffer);
}

std::string_view CoreProcess::name() {
  return program() != nullptr ? base_name(program()->path) : notes_.process_name;
}

}  // namespace unspool::process
