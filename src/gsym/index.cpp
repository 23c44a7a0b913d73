#include "gsym/index.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace unspool::gsym {
namespace {

constexpr Error cut_short{ErrorKind::truncated, "the index is cut short"};
constexpr Error not_covered{ErrorKind::not_found, "the index has nothing at this address"};
/// Of the records that start at one address, which llvm-gsymutil writes the best of first.
constexpr size_t most_records_tried = 64;

Bytes notes_after(Bytes bytes, size_t length) {
  const Bytes rest = bytes.subspan(length + 1);
  return !rest.empty() && rest[0] == note_mark ? rest : Bytes();
}

}  // namespace

Name::Name(Bytes strings, uint32_t offset) {
  const std::string_view text = string_at(strings, offset);
  if (text.empty()) return;
  text_ = text;
  notes_ = notes_after(strings.subspan(offset), text.size());
}

void Name::for_each_note(Note kind, FunctionRef<bool(std::string_view)> visit) const {
  for (Bytes rest = notes_; !rest.empty();) {
    const std::string_view note = string_at(rest, 0);
    if (note.size() < 2 || (Note{note[1]} == kind && !visit(drop_chars(note, 2)))) return;
    rest = notes_after(rest, note.size());
  }
}

std::string_view Name::note(Note kind, std::string_view otherwise) const {
  for_each_note(kind, [&](std::string_view text) {
    otherwise = text;
    return false;
  });
  return otherwise;
}

bool Index::is_recognized(Bytes bytes) {
  const uint32_t found = ByteReader(bytes).u32();
  return found == magic || found == byte_swap(magic);
}

Result<Index> Index::parse(Bytes bytes) {
  if (!is_recognized(bytes)) return Error{ErrorKind::malformed, "not a GSYM index"};
  ByteReader in(bytes);
  if (in.u32() != magic) {
    return Error{ErrorKind::unsupported,
                 "the index has big-endian byte order, and only little-endian is read"};
  }
  if (in.u16() != version && in.ok())
    return Error{ErrorKind::bad_version, "the index has a GSYM version other than 1"};
  if (bytes.size() < sizeof(Header)) return cut_short;

  Index index;
  index.bytes_ = bytes;
  const Header& header = index.header_ = load<Header>(bytes.data());
  if (!std::has_single_bit(header.address_size) || header.address_size > sizeof(FileAddress) ||
      header.uuid_size > sizeof header.uuid) {
    return Error{ErrorKind::malformed, "corrupt header of the index"};
  }
  in.seek(sizeof header);
  index.starts_ = in.bytes(uint64_t{header.record_count} * header.address_size);
  in.seek(align_up(in.offset(), sizeof(uint32_t)));
  index.offsets_ = in.bytes(uint64_t{header.record_count} * sizeof(uint32_t));
  index.files_ = in.bytes(uint64_t{in.u32()} * sizeof(FileEntry));
  in.seek(header.strings_offset);
  index.strings_ = in.bytes(header.strings_size);
  if (!in.ok()) return cut_short;
  // Writers put the records last, so this finds a download or a copy that has ended early.
  if (header.record_count != 0 && !index.record(header.record_count - 1)) return cut_short;
  return index;
}

elf::BuildId Index::uuid_for(const elf::BuildId& build_id) {
  const Bytes id = build_id.bytes();
  return elf::BuildId(id.first(std::min(id.size(), sizeof(Header::uuid))));
}

bool Index::has_same_header() const {
  return std::memcmp(bytes_.data(), &header_, sizeof header_) == 0;
}

bool Index::is_partial() const {
  constexpr char start[] = {'\0', note_mark, static_cast<char>(Note::partial)};
  return as_text(strings_).starts_with({start, sizeof start});
}

FileAddress Index::start_of(size_t number) const {
  const size_t size = header_.address_size;
  return header_.base_address + ByteReader(starts_.subspan(number * size)).sized(size);
}

Result<Record> Index::record(size_t number) const {
  ByteReader in(bytes_);
  in.seek(load<uint32_t>(&offsets_[number * sizeof(uint32_t)]));
  UNSPOOL_TRY(record, Record::parse(in.rest(), start_of(number)));
  const FileAddress next = number + 1 < record_count() ? start_of(number + 1) : UINT64_MAX;
  const FileAddress end = record.range.end;
  if (!record.has_size) record.range.end = next != UINT64_MAX ? next : end + 1;
  record.reach = std::min(record.range.end, next);
  return record;
}

Result<Record> Index::record_at(FileAddress address) const {
  size_t after = 0;
  for (size_t end = record_count(); after < end;) {
    const size_t middle = after + (end - after) / 2;
    start_of(middle) <= address ? after = middle + 1 : end = middle;
  }
  if (after == 0) return not_covered;
  size_t number = after - 1;
  while (number > 0 && after - number < most_records_tried &&
         start_of(number - 1) == start_of(number)) {
    --number;
  }
  for (; number < after; ++number) {
    UNSPOOL_TRY(found, record(number));
    if (found.range.contains(address)) return found;
  }
  return not_covered;
}

void Index::for_each_sharer(const Record& record, FunctionRef<bool(std::string_view)> visit) const {
  if (record.merged_functions.empty()) return name(record.name).for_each_note(Note::sharer, visit);
  record.for_each_merged_name([&](uint32_t other) {
    // Each unit that has an inline function may list it.
    return other == record.name || name(other).text().empty() || visit(name(other).text());
  });
}

FileEntry Index::file(uint32_t number) const {
  return number < file_count() ? load<FileEntry>(&files_[number * sizeof(FileEntry)]) : FileEntry();
}

}  // namespace unspool::gsym
