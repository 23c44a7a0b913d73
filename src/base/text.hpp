#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

// Ways to cut up text. string_view::substr can throw, which would tie the engine to libstdc++;
// these clamp instead.

namespace unspool {

constexpr std::string_view first_chars(std::string_view text, size_t count) {
  return {text.data(), std::min(count, text.size())};
}

constexpr std::string_view drop_chars(std::string_view text, size_t count) {
  text.remove_prefix(std::min(count, text.size()));
  return text;
}

/// Removes the text up to and including the first `separator`, and returns it without that.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view field = first_chars(text, text.find(separator));
  text = drop_chars(text, field.size() + 1);
  return field;
}

/// These return whether it was there.
constexpr bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The identifier or number that the text starts with, which may be empty.
constexpr std::string_view leading_word(std::string_view text) {
  const auto is_in_word = [](char letter) {
    return letter == '_' || (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z') || static_cast<uint8_t>(letter) >= 0x80;
  };
  return {text.begin(), std::ranges::find_if_not(text, is_in_word)};
}

/// The number at the start of the text; 0 if there is none.
inline uint64_t parse_number(std::string_view text, int base) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

/// What follows the last slash.
constexpr std::string_view base_name(std::string_view path) {
  return drop_chars(path, path.rfind('/') + 1);
}

/// Everything up to and including the last slash; empty if there is none.
constexpr std::string_view directory_name(std::string_view path) {
  return first_chars(path, path.rfind('/') + 1);
}

}  // namespace unspool
