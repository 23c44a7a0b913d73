// Archives in the System V and GNU format.

#include <string_view>

#include "base/text.hpp"
#include "compat/libelf/model.hpp"

namespace unspool::libelf {
namespace {

constexpr std::string_view index_name = "/";
constexpr std::string_view wide_index_name = "/SYM64/";
constexpr std::string_view long_names_name = "//";

template <size_t size>
std::string_view trimmed(const char (&field)[size]) {
  const std::string_view text(field, size);
  return first_chars(text, text.find_last_not_of(' ') + 1);
}

/// Reads the leading digits. No field is wide enough to overflow.
uint64_t number(std::string_view text, int base = 10) {
  uint64_t value = 0;
  for (const char digit : drop_chars(text, text.find_first_not_of(' '))) {
    if (digit < '0' || digit >= '0' + base) break;
    value = value * base + (digit - '0');
  }
  return value;
}

/// The table of long names leaves its date, owner and mode blank. elfutils then reads on into the
/// size, and programs print what it gives them, so we do the same.
template <size_t size>
uint64_t attribute(const ar_hdr& header, const char (&field)[size], int base = 10) {
  const std::string_view text = trimmed(field);
  return number(text.empty() ? trimmed(header.ar_size) : text, base);
}

uint64_t next_header(Extent contents) { return align_up(contents.end(), 2); }

bool read_header(const Elf& archive, uint64_t offset, ar_hdr& header, Extent& contents) {
  if (!archive.source.holds({offset, sizeof header})) {
    return fail(ELF_E_ARCHIVE, "the archive ends before the member's header");
  }
  if (!archive.source.read({offset, sizeof header}, &header)) return false;
  if (std::memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0 ||
      trimmed(header.ar_size).find_first_not_of("0123456789 ") != std::string_view::npos) {
    return fail(ELF_E_ARCHIVE, "an archive member's header is malformed");
  }
  contents = {offset + sizeof header, number(trimmed(header.ar_size))};
  return archive.source.holds(contents) ||
         fail(ELF_E_ARCHIVE, "an archive member extends past the end of the file");
}

/// A terminated copy of a member's contents.
char* copy_contents(Elf& archive, Extent contents) {
  auto* text = reinterpret_cast<char*>(archive.pool.bytes(contents.size + 1));
  if (text == nullptr || !archive.source.read(contents, text)) return nullptr;
  text[contents.size] = '\0';
  return text;
}

bool load_long_names(Elf& archive) {
  ar_hdr header;
  Extent contents{SARMAG, 0};
  do {
    const uint64_t offset = next_header(contents);
    if (offset >= archive.source.size()) {
      return fail(ELF_E_ARCHIVE, "the archive has no table of long names");
    }
    if (!read_header(archive, offset, header, contents)) return false;
  } while (trimmed(header.ar_name) != long_names_name);

  char* names = copy_contents(archive, contents);
  if (names == nullptr) return false;
  for (size_t i = 0; i < contents.size; ++i) {
    if (names[i] != '\n') continue;
    names[i] = '\0';
    if (i > 0 && names[i - 1] == '/') names[i - 1] = '\0';
  }
  archive.archive.long_names = {names, contents.size};
  return true;
}

char* member_name(Elf& archive, std::string_view field, Member& member) {
  if (field != index_name && field != wide_index_name && field != long_names_name) {
    if (field.starts_with('/')) {
      const std::span<char>& names = archive.archive.long_names;
      if (names.data() == nullptr && !load_long_names(archive)) return nullptr;
      const uint64_t offset = number(drop_chars(field, 1));
      if (field[1] < '0' || field[1] > '9' || offset >= names.size()) {
        return fail(ELF_E_ARCHIVE, "a member's name is outside the table of long names");
      }
      return &names[offset];
    }
    field = first_chars(field, field.find('/'));
  }
  std::ranges::copy(field, member.name);
  return member.name;
}

/// The index holds a count, that many offsets and that many names. Numbers are big-endian.
bool load_symbols(Elf& archive) {
  ar_hdr header;
  Extent contents;
  if (!read_header(archive, SARMAG, header, contents)) return false;
  const std::string_view name = trimmed(header.ar_name);
  if (name != index_name && name != wide_index_name) {
    return fail(ELF_E_ARCHIVE, "the archive has no symbol index");
  }
  char* table = copy_contents(archive, contents);
  if (table == nullptr) return false;
  const size_t width = name == index_name ? 4 : 8;
  const auto word = [&](size_t index) -> uint64_t {
    const char* place = table + index * width;
    return width == 4 ? byte_swap(load<uint32_t>(place)) : byte_swap(load<uint64_t>(place));
  };
  constexpr const char* cut_short = "the archive's symbol index is cut short";
  if (contents.size < width || word(0) >= contents.size / width) {
    return fail(ELF_E_ARCHIVE, cut_short);
  }

  const size_t count = word(0);
  auto* symbols = archive.pool.make<Elf_Arsym>(count + 1);
  if (symbols == nullptr) return false;
  size_t offset = (count + 1) * width;
  for (size_t i = 0; i < count; ++i) {
    if (offset >= contents.size) return fail(ELF_E_ARCHIVE, cut_short);
    symbols[i] = {table + offset, word(i + 1), elf_hash(table + offset)};
    offset += std::strlen(table + offset) + 1;
  }
  symbols[count].as_hash = ~0UL;
  archive.archive.symbols = {symbols, count + 1};
  return true;
}

bool is_archive(const Elf* elf) {
  if (elf == nullptr) return fail_null_handle();
  return elf->kind == ELF_K_AR || fail(ELF_E_ARGUMENT, "not an archive");
}

bool is_member(const Elf* elf) {
  if (elf == nullptr) return fail_null_handle();
  return elf->parent != nullptr || fail(ELF_E_ARGUMENT, "not a member of an archive");
}

}  // namespace

bool attach_member(Elf& elf, Elf& archive) {
  ar_hdr header;
  Member& member = elf.member;
  if (!read_header(archive, archive.archive.position, header, member.extent)) return false;
  std::memcpy(member.raw_name, header.ar_name, sizeof header.ar_name);
  member.header = {
      .ar_name = member_name(archive, trimmed(header.ar_name), member),
      .ar_date = static_cast<time_t>(attribute(header, header.ar_date)),
      .ar_uid = static_cast<uid_t>(attribute(header, header.ar_uid)),
      .ar_gid = static_cast<gid_t>(attribute(header, header.ar_gid)),
      .ar_mode = static_cast<mode_t>(attribute(header, header.ar_mode, 8)),
      .ar_size = static_cast<int64_t>(member.extent.size),
      .ar_rawname = member.raw_name,
  };
  if (member.header.ar_name == nullptr) return false;
  elf.source.open_member(archive.source, member.extent);
  elf.parent = &archive;
  ++archive.open_members;
  return true;
}

}  // namespace unspool::libelf

using namespace unspool::libelf;

Elf_Cmd elf_next(Elf* member) {
  if (member == nullptr || member->parent == nullptr) return ELF_C_NULL;
  Elf& archive = *member->parent;
  archive.archive.position = next_header(member->member.extent);
  return archive.archive.position < archive.source.size() ? member->command : ELF_C_NULL;
}

size_t elf_rand(Elf* archive, size_t offset) {
  ar_hdr header;
  Extent contents;
  if (!is_archive(archive) || !read_header(*archive, offset, header, contents)) return 0;
  return archive->archive.position = offset;
}

Elf_Arhdr* elf_getarhdr(Elf* member) {
  return is_member(member) ? &member->member.header : nullptr;
}

int64_t elf_getaroff(Elf* member) {
  if (!is_member(member)) return -1;
  return static_cast<int64_t>(member->member.extent.offset - sizeof(ar_hdr));
}

Elf_Arsym* elf_getarsym(Elf* archive, size_t* count) {
  if (count != nullptr) *count = 0;
  if (!is_archive(archive)) return nullptr;
  const std::span<Elf_Arsym>& symbols = archive->archive.symbols;
  if (symbols.empty() && !load_symbols(*archive)) return nullptr;
  if (count != nullptr) *count = symbols.size();
  return symbols.data();
}
