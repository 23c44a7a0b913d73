#pragma once

#include <algorithm>

#include "base/system.hpp"
#include "elf/image.hpp"
#include "elf/notes.hpp"
#include "process/module.hpp"

// Makes a `Module` of an ELF image's program headers, wherever those are: in this process, in a
// copy, or in a file. They are given as an `elf::Image`, or as anything else with its
// `segment_count` and `segment`. Templates, since a capture has no stack to spare for callbacks.
// Thread-safe and signal-safe.

namespace unspool::process {

/// The bias of an image whose ELF header is loaded at `header`, with its first segment.
template <class Headers>
uint64_t bias_from_header(const Headers& headers, Address header) {
  for (size_t index = 0; index < headers.segment_count(); ++index) {
    const elf::Segment segment = headers.segment(index);
    if (segment.type == PT_LOAD) return header - (segment.address - segment.offset);
  }
  return header;
}

/// Sets the module's bias, range and build ID. `notes_of(segment)` gives what the process has of a
/// segment of notes.
template <class Headers, class NotesOf>
void build_module(Module& module, const Headers& headers, uint64_t bias, const NotesOf& notes_of) {
  module.bias = bias;
  module.range = {UINT64_MAX, 0};
  for (size_t index = 0; index < headers.segment_count(); ++index) {
    const elf::Segment segment = headers.segment(index);
    if (segment.type != PT_LOAD) continue;
    const Address start = bias + segment.address;
    module.range = {std::min(module.range.start, align_down(start, sys::min_page_size)),
                    std::max(module.range.end, start + segment.memory_size)};
  }

  uint64_t from_copy_to_process = 0;
  const Bytes id = elf::find_build_id(
      headers.segment_count(), [&](size_t index) { return headers.segment(index); },
      [&](const elf::Segment& segment) {
        const Bytes notes = notes_of(segment);
        from_copy_to_process = bias + segment.address - to_address(notes.data());
        return notes;
      },
      std::endian::little);
  if (id.empty()) return;
  module.build_id = elf::BuildId(id);
  module.build_id_address = to_address(id.data()) + from_copy_to_process;
}

/// How much of the vDSO is mapped: the whole file, which ends with the section headers.
inline uint64_t vdso_size(const Module& vdso, const Elf64_Ehdr& header) {
  return std::max<uint64_t>(vdso.range.size(),
                            header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
}

}  // namespace unspool::process
