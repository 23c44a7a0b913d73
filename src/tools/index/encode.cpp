#include "tools/index/encode.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "gsym/index.hpp"
#include "tools/parallel.hpp"
#include "tools/problems.hpp"

namespace unspool::tools::index {
namespace {

/// The steps of line that special opcodes cover. The rest of their range is for addresses.
constexpr int least_step = -4;
constexpr int greatest_step = 7;
constexpr uint32_t step_count = greatest_step - least_step + 1;

uint32_t as_offset(size_t size) {
  if (size > UINT32_MAX) throw InputError("the index would be over 4 GiB, which GSYM cannot hold");
  return static_cast<uint32_t>(size);
}

struct Output {
  template <class T>
  void fixed(const T& value, size_t size = sizeof(T)) {
    bytes.append(reinterpret_cast<const char*>(&value), size);
  }

  void byte(uint64_t value) { bytes.push_back(static_cast<char>(value)); }

  void uleb128(uint64_t value) {
    for (; value >= 0x80; value >>= 7) byte(value | 0x80);
    byte(value);
  }

  void sleb128(int64_t value) {
    for (; value >= 0x40 || value < -0x40; value >>= 7) byte(static_cast<uint64_t>(value) | 0x80);
    byte(static_cast<uint64_t>(value) & 0x7f);
  }

  void align() { bytes.resize(align_up(bytes.size(), sizeof(uint32_t))); }

  void chunk(gsym::Chunk type, FunctionRef<void()> write_contents) {
    fixed(type);
    fixed(uint32_t{0});
    const size_t start = bytes.size();
    write_contents();
    const uint32_t length = as_offset(bytes.size() - start);
    std::memcpy(&bytes[start - sizeof length], &length, sizeof length);
  }

  std::string bytes;
};

class StringTable {
 public:
  explicit StringTable(bool is_partial) {
    if (is_partial) bytes_.append({gsym::note_mark, static_cast<char>(gsym::Note::partial), '\0'});
  }

  /// Even an empty text is not at 0, which LLVM takes for no name. `text` must outlive the table.
  uint32_t add(std::string_view text) {
    const auto [known, is_new] = offsets_.try_emplace(text, as_offset(bytes_.size()));
    if (is_new) bytes_.append(text).push_back('\0');
    return known->second;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_ = std::string(1, '\0');
  std::unordered_map<std::string_view, uint32_t> offsets_;
};

/// What one part's numbers become in the file.
struct Numbering {
  std::vector<uint32_t> names;
  std::vector<uint32_t> files;
};

/// Gives the paths in the order of their numbers. The most used get those that fit in a byte.
std::vector<std::string_view> number_files(std::span<const Part> parts,
                                           std::span<Numbering> numberings) {
  std::vector<std::vector<uint64_t>> uses(parts.size());
  in_parallel(parts.size(), [&](size_t part) {
    uses[part].resize(parts[part].files.all().size());
    for (const Record& record : parts[part].records) {
      for (const Row& row : record.rows) ++uses[part][row.line.file];
      for (const InlinedCall& call : record.calls) ++uses[part][call.site.file];
    }
  });
  struct File {
    uint64_t uses = 0;
    uint32_t number = 0;
  };
  std::unordered_map<std::string_view, File> files;
  for (size_t part = 0; part < parts.size(); ++part) {
    for (size_t file = 1; file < uses[part].size(); ++file)
      files[parts[part].files.all()[file]].uses += uses[part][file];
  }
  std::vector<std::string_view> paths = {""};
  for (const auto& [path, file] : files) {
    if (file.uses != 0) paths.push_back(path);
  }
  std::sort(paths.begin() + 1, paths.end(), [&](std::string_view left, std::string_view right) {
    return std::pair(files[right].uses, left) < std::pair(files[left].uses, right);
  });
  for (uint32_t number = 0; number < paths.size(); ++number) files[paths[number]].number = number;
  for (size_t part = 0; part < parts.size(); ++part) {
    for (const std::string& path : parts[part].files.all())
      numberings[part].files.push_back(files[path].number);
  }
  return paths;
}

gsym::FileEntry entry_for(std::string_view path, StringTable& strings) {
  if (path.empty()) return {};
  std::string_view folder = directory_name(path);
  // Readers put one slash between the two, which would change any other path.
  if (!remove_suffix(folder, "/") || folder.empty() || folder.ends_with('/'))
    return {0, strings.add(path)};
  return {strings.add(folder), strings.add(base_name(path))};
}

void write_lines(const Record& record, const Numbering& numbering, Output& out) {
  Row last{0, {1, record.rows.front().line.line}};
  out.sleb128(least_step);
  out.sleb128(greatest_step);
  out.uleb128(last.line.line);
  for (Row row : record.rows) {
    row.line.file = numbering.files[row.line.file];
    if (row.line.file != last.line.file) {
      out.byte(gsym::set_file);
      out.uleb128(row.line.file);
    }
    const uint64_t advance = row.offset - last.offset;
    int64_t step = int64_t{row.line.line} - last.line.line;
    const auto special = [&] {
      return gsym::first_special + advance * step_count + static_cast<uint64_t>(step - least_step);
    };
    if (step != 0 && (step < least_step || step > greatest_step || special() > UINT8_MAX)) {
      out.byte(gsym::advance_line);
      out.sleb128(std::exchange(step, 0));
    }
    if (special() <= UINT8_MAX) {
      out.byte(special());
    } else {
      out.byte(gsym::advance_address);
      out.uleb128(advance);
    }
    last = row;
  }
  out.byte(gsym::end_of_lines);
}

void write_calls(const Record& record, const Numbering& numbering, Output& out) {
  // Where the first range of each call starts whose own calls are being written.
  std::vector<uint32_t> bases = {0};
  const auto write = [&](const InlinedCall& call, std::span<const Offsets> ranges, bool has_calls) {
    out.uleb128(ranges.size());
    for (const Offsets range : ranges) {
      out.uleb128(range.start - bases.back());
      out.uleb128(range.end - range.start);
    }
    out.byte(has_calls ? 1 : 0);
    out.fixed(numbering.names[call.name]);
    out.uleb128(numbering.files[call.site.file]);
    out.uleb128(call.site.line);
    if (has_calls) bases.push_back(ranges.front().start);
  };
  const Offsets whole{0, static_cast<uint32_t>(record.range.size())};
  write({.name = record.name}, {&whole, 1}, true);
  std::span<const Offsets> ranges = record.ranges;
  for (size_t number = 0; number < record.calls.size(); ++number) {
    const InlinedCall& call = record.calls[number];
    const size_t next_depth = number + 1 < record.calls.size() ? record.calls[number + 1].depth : 0;
    write(call, ranges.first(call.range_count), next_depth > call.depth);
    ranges = ranges.subspan(call.range_count);
    for (; bases.size() > next_depth + 1; bases.pop_back()) out.byte(0);
  }
}

struct EncodedPart {
  Output records;
  std::vector<FileAddress> starts;
  std::vector<size_t> offsets;
};

EncodedPart encode_records(std::span<const Record> records, const Numbering& numbering) {
  EncodedPart part;
  Output& out = part.records;
  for (const Record& record : records) {
    part.starts.push_back(record.range.start);
    part.offsets.push_back(out.bytes.size());
    out.fixed(as_offset(record.range.size()));
    out.fixed(numbering.names[record.name]);
    if (!record.rows.empty())
      out.chunk(gsym::Chunk::lines, [&] { write_lines(record, numbering, out); });
    if (!record.calls.empty())
      out.chunk(gsym::Chunk::inlined_calls, [&] { write_calls(record, numbering, out); });
    out.chunk(gsym::Chunk::end, [] {});
    out.align();
  }
  return part;
}

std::string assemble(std::span<EncodedPart> parts, std::span<const gsym::FileEntry> files,
                     const std::string& strings, const elf::BuildId& uuid) {
  std::vector<FileAddress> starts;
  size_t records_size = 0;
  for (const EncodedPart& part : parts) {
    starts.insert(starts.end(), part.starts.begin(), part.starts.end());
    records_size += part.records.bytes.size();
  }
  gsym::Header header{.magic = gsym::magic,
                      .version = gsym::version,
                      .address_size = 1,
                      .uuid_size = static_cast<uint8_t>(uuid.bytes().size()),
                      .base_address = starts.empty() ? 0 : starts.front(),
                      .record_count = as_offset(starts.size()),
                      .strings_size = as_offset(strings.size())};
  std::ranges::copy(uuid.bytes(), header.uuid);
  const uint64_t last = starts.empty() ? 0 : starts.back() - header.base_address;
  while (header.address_size < sizeof last && last >> (8 * header.address_size) != 0)
    header.address_size *= 2;
  header.strings_offset =
      as_offset(align_up(sizeof header + starts.size() * header.address_size, sizeof(uint32_t)) +
                (starts.size() + 1) * sizeof(uint32_t) + files.size_bytes());
  size_t next_record = align_up(header.strings_offset + strings.size(), sizeof(uint32_t));

  Output out;
  out.bytes.reserve(as_offset(next_record + records_size));
  out.fixed(header);
  for (const FileAddress start : starts)
    out.fixed(start - header.base_address, header.address_size);
  out.align();
  for (const EncodedPart& part : parts) {
    for (const size_t offset : part.offsets) out.fixed(as_offset(next_record + offset));
    next_record += part.records.bytes.size();
  }
  out.fixed(as_offset(files.size()));
  for (const gsym::FileEntry file : files) out.fixed(file);
  out.bytes += strings;
  out.align();
  for (EncodedPart& part : parts) out.bytes += std::exchange(part.records, {}).bytes;
  return std::move(out.bytes);
}

}  // namespace

std::string encode(std::span<Part> parts, const elf::BuildId& build_id, bool is_partial) {
  std::vector<Numbering> numberings(parts.size());
  StringTable strings(is_partial);
  std::vector<gsym::FileEntry> files;
  for (const std::string_view path : number_files(parts, numberings))
    files.push_back(entry_for(path, strings));
  // In order of first use, so that one look-up touches few pages.
  for (size_t part = 0; part < parts.size(); ++part) {
    for (const std::string& name : parts[part].names.all())
      numberings[part].names.push_back(strings.add(name));
  }
  std::vector<EncodedPart> encoded(parts.size());
  in_parallel(parts.size(), [&](size_t part) {
    encoded[part] = encode_records(std::exchange(parts[part].records, {}), numberings[part]);
  });
  return assemble(encoded, files, strings.bytes(), gsym::Index::uuid_for(build_id));
}

}  // namespace unspool::tools::index
