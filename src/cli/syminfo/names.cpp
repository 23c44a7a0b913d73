#include "cli/syminfo/names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <memory>
#include <span>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "tools/formatted.hpp"

namespace unspool::cli::syminfo {
namespace {

struct Named {
  std::string_view name;
  uint16_t value;
};

// <elf.h> has the first two bindings and the first four flags; Solaris defines the others.
constexpr Named bindings[] = {
    {"self", 0xffff}, {"parent", 0xfffe}, {"none", 0xfffd}, {"extern", 0xfffc}};
constexpr Named flag_bits[] = {{"direct", 0x1},     {"passthru", 0x2},    {"copy", 0x4},
                               {"lazyload", 0x8},   {"directbind", 0x10}, {"noextdirect", 0x20},
                               {"auxiliary", 0x40}, {"interpose", 0x80},  {"cap", 0x100},
                               {"deferred", 0x200}};
constexpr Named flag_aliases[] = {{"none", 0}, {"filter", 0x2}};

std::optional<uint16_t> value_of(std::span<const Named> choices, std::string_view text) {
  for (const auto& [name, value] : choices) {
    if (std::ranges::equal(name, text, {}, {},
                           [](uint8_t letter) { return std::tolower(letter); })) {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<uint64_t> parse_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x");
  if (is_hex) text.remove_prefix(2);
  uint64_t value = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] =
      std::from_chars(std::to_address(text.begin()), end, value, is_hex ? 16 : 10);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::string_view binding_name(uint16_t bound_to) {
  for (const auto& [name, value] : bindings) {
    if (value == bound_to) return name;
  }
  return {};
}

std::optional<uint16_t> binding_value(std::string_view name) { return value_of(bindings, name); }

std::vector<std::string> flag_names(uint16_t flags) {
  std::vector<std::string> names;
  for (const auto& [name, value] : flag_bits) {
    if ((flags & value) != 0) names.emplace_back(name);
    flags &= ~value;
  }
  if (flags != 0) names.push_back(formatted("{:#x}", flags));
  return names;
}

uint16_t parse_flags(std::string_view text) {
  uint16_t flags = 0;
  while (!text.empty()) {
    const std::string_view word = take_until(text, ',');
    std::optional<uint64_t> value = value_of(flag_bits, word);
    if (!value) value = value_of(flag_aliases, word);
    if (!value) value = parse_number(word);
    if (!value || *value > UINT16_MAX) {
      throw Failure(formatted("unknown flag '{}': use {}, none or a 16-bit number", word,
                              fmt::join(flag_names(0x3ff), ", ")),
                    exit_usage);
    }
    flags |= *value;
  }
  return flags;
}

}  // namespace unspool::cli::syminfo
