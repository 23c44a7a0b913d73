#include "process/core/core_notes.hpp"

#include <elf.h>

#include <algorithm>

#include "arch/aarch64/vector_length.hpp"
#include "base/text.hpp"
#include "elf/notes.hpp"
#include "process/maps.hpp"

namespace unspool::process {
namespace {

// Offsets in `elf_prstatus` and `elf_prpsinfo`, which are the same on both architectures.
constexpr size_t status_signal = 12;
constexpr size_t status_thread = 32;
constexpr size_t status_registers = 112;
constexpr size_t info_process = 24;
constexpr size_t info_name = 40;
constexpr size_t info_arguments = 56;
constexpr size_t info_size = 136;

constexpr uint32_t signature_mask_note = 0x406;  // NT_ARM_PAC_MASK

std::string_view up_to_terminator(Bytes field) {
  std::string_view text = as_text(field);
  return take_until(text, '\0');
}

Status add_thread(const arch::Architecture& architecture, Bytes status, CoreNotes& core) {
  if (core.threads.size() == CoreNotes::max_threads) {
    return Error{ErrorKind::too_large, "the core has more than 262,144 threads"};
  }
  const Bytes general = status.subspan(std::min(status.size(), status_registers));
  UNSPOOL_TRY(registers, arch::registers_from_status(architecture, general));
  const CoreThread thread{load<int32_t>(&status[status_thread]),
                          load<int16_t>(&status[status_signal]), registers,
                          arch::OtherRegisters::from_status(architecture, general)};
  return core.threads.push_back(thread) ? Status() : out_of_memory;
}

void read_process_info(Bytes info, CoreNotes& core) {
  if (info.size() < info_size) return;
  core.process_id = load<int32_t>(&info[info_process]);
  core.process_name = up_to_terminator(info.subspan(info_name, info_arguments - info_name));
  core.arguments = up_to_terminator(info.subspan(info_arguments, info_size - info_arguments));
}

/// A count and a page size, then (start, end, page) for each mapping, then all the paths.
Status read_mappings(Bytes note, CoreNotes& core) {
  constexpr size_t entry_size = 3 * sizeof(uint64_t);
  ByteReader paths(note);
  const uint64_t count = paths.u64();
  const uint64_t page_size = paths.u64();
  if (count > paths.remaining() / entry_size) return {};
  for (ByteReader entries = paths.sub_reader(count * entry_size); !entries.at_end();) {
    FileMapping mapping{{entries.u64(), entries.u64()}, entries.u64() * page_size};
    const std::string_view path = paths.string();
    if (!paths.ok()) break;
    mapping.path = without_deleted_mark(path);
    mapping.deleted = mapping.path.size() != path.size();
    if (!core.mappings.push_back(mapping)) return out_of_memory;
  }
  std::ranges::sort(core.mappings, {}, [](const FileMapping& one) { return one.range.start; });
  return {};
}

}  // namespace

Status CoreNotes::parse(const arch::Architecture& architecture, Bytes notes) {
  elf::NoteReader reader(notes, std::endian::little, 4);
  while (const std::optional<elf::Note> note = reader.next()) {
    const Bytes contents = note->contents;
    if (note->owner == "LINUX" && note->type == signature_mask_note && contents.size() >= 16) {
      // The mask for data comes first.
      signature_mask = load<uint64_t>(&contents[8]);
    }
    if (note->owner == "LINUX" && !threads.empty()) {
      // A thread's other registers follow its status.
      if (const uint64_t granules = arch::aarch64::vector_granules_in_set(note->type, contents))
        threads.back().registers[arch::vector_granules] = granules;
      if (note->type == arch::OtherRegisters::thread_pointer_set)
        threads.back().others.thread_pointer = ByteReader(contents).u64();
    }
    if (note->owner != "CORE") continue;
    if (note->type == NT_PRSTATUS) UNSPOOL_CHECK(add_thread(architecture, contents, *this));
    if (note->type == NT_FPREGSET && !threads.empty()) threads.back().others.vector_set = contents;
    if (note->type == NT_PRPSINFO) read_process_info(contents, *this);
    if (note->type == NT_AUXV) auxiliary_vector = contents;
    if (note->type == NT_FILE && mappings.empty()) UNSPOOL_CHECK(read_mappings(contents, *this));
    if (note->type == NT_SIGINFO && threads.size() <= 1 && contents.size() >= sizeof(siginfo_t)) {
      signal_info = load<siginfo_t>(contents.data());
    }
  }
  return {};
}

uint64_t CoreNotes::auxiliary(uint64_t type) const {
  for (ByteReader entries(auxiliary_vector); !entries.at_end();) {
    const uint64_t key = entries.u64();
    const uint64_t value = entries.u64();
    if (key == type) return value;
  }
  return 0;
}

}  // namespace unspool::process
