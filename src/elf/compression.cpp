#include "elf/compression.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace unspool::elf {
namespace {

constexpr uint32_t zlib_format = 1;
constexpr uint32_t zstd_format = 2;
constexpr std::string_view old_prefix = ".zdebug_";
constexpr std::string_view old_magic = "ZLIB";
constexpr Error too_large{ErrorKind::too_large, "compressed section expands beyond the limit"};

uint64_t expansion_limit(Bytes stream) {
  constexpr uint64_t always_allowed = uint64_t{1} << 20;
  return std::min(max_expanded_size, always_allowed + stream.size() * max_expansion);
}

}  // namespace

Result<Compressed> Compressed::read(const Image& image, const Section& section) {
  UNSPOOL_TRY(stored, image.contents(section));
  const bool is_old = (section.flags & SHF_COMPRESSED) == 0;
  ByteReader in(stored, is_old ? std::endian::big : image.order());
  Compressed header;
  uint32_t format = zlib_format;
  if (is_old) {
    in.skip(old_magic.size());
    header.size = in.u64();
  } else {
    format = in.u32();
    if (image.is_64_bit()) in.skip(4);  // ch_reserved
    header.size = in.sized(image.address_size());
    in.skip(image.address_size());  // ch_addralign
  }
  if (!in.ok()) return codecs::corrupt;
  header.stream = in.rest();
  if (header.size > expansion_limit(header.stream)) return too_large;
  if (format != zlib_format && format != zstd_format)
    return Error{ErrorKind::unsupported, "unknown section compression"};
  header.is_zstd = format == zstd_format;
  return header;
}

std::optional<Section> find_debug_section(const Image& image, std::string_view name) {
  // Type units get sections of the same name, in groups or before the one that matters.
  std::optional<Section> found;
  for (size_t index = 1; index < image.section_count(); ++index) {
    const Section section = image.section(index);
    if (section.type == SHT_NOBITS || (section.flags & (SHF_GROUP | SHF_EXECINSTR)) != 0) continue;
    const std::string_view actual = image.name(section);
    const bool is_old_name =
        actual.starts_with(old_prefix) && drop_chars(actual, 2) == drop_chars(name, 1);
    if (actual == name || is_old_name) found = section;
  }
  return found;
}

bool is_compressed(const Image& image, const Section& section) {
  return (section.flags & SHF_COMPRESSED) != 0 ||
         (image.name(section).starts_with(old_prefix) &&
          as_text(image.contents(section).value_or({})).starts_with(old_magic));
}

Result<Pages> copy_section(const Image& image, const Section& section) {
  if (!is_compressed(image, section)) {
    UNSPOOL_TRY(stored, image.contents(section));
    UNSPOOL_TRY(pages, Pages::allocate(stored.size()));
    std::copy(stored.begin(), stored.end(), pages.bytes().begin());
    return std::move(pages);
  }
  UNSPOOL_TRY(header, Compressed::read(image, section));
  UNSPOOL_TRY(pages, Pages::allocate(header.size));
  if (header.size == 0) return std::move(pages);
  UNSPOOL_CHECK(header.expand(pages.bytes()));
  return std::move(pages);
}

Result<Bytes> section_contents(const Image& image, const Section& section, Arena& arena) {
  if (!is_compressed(image, section)) return image.contents(section);
  UNSPOOL_TRY(pages, copy_section(image, section));
  return pages.move_to(arena);
}

Result<Bytes> expand_xz(Bytes stream, Arena& arena) {
  UNSPOOL_TRY(size, codecs::xz_expanded_size(stream));
  if (size > expansion_limit(stream)) return too_large;
  UNSPOOL_TRY(pages, Pages::allocate(size));
  UNSPOOL_CHECK(codecs::expand_xz(stream, pages.bytes()));
  return pages.move_to(arena);
}

}  // namespace unspool::elf
