#pragma once

#include <optional>
#include <vector>

#include "symbolize/binary.hpp"

// Where a binary's segments lie, which a debug file tells nearly as well as the binary itself.

namespace unspool::tools {

/// The binary's image or, if only its build ID has led to a debug file, that file's.
const elf::Image& image_with_headers(symbolize::Binary& binary);

/// Where the code starts, if its build ID has led only to an index, which has no headers.
std::optional<FileAddress> start_of_indexed_code(symbolize::Binary& binary);

/// Whether it is a program that is always loaded at the addresses in its file.
bool is_fixed(symbolize::Binary& binary);

/// The executable segments, with the offsets that they have in the binary itself.
std::vector<elf::Segment> code_segments(symbolize::Binary& binary);

/// The pages that the loader maps for a segment.
AddressRange pages_of(const elf::Segment& segment);

/// The address of the first page.
FileAddress start_of(symbolize::Binary& binary);

/// From the first executable segment to the end of the last.
uint64_t code_size(symbolize::Binary& binary);

/// The address of the code at an offset in the file, or just before it.
std::optional<FileAddress> code_at_offset(symbolize::Binary& binary, uint64_t offset);

/// Whether the address lies in an executable segment, or just past one.
bool is_code(symbolize::Binary& binary, FileAddress address);

}  // namespace unspool::tools
