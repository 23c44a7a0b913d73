#include "symbolize/names/coroutine_names.hpp"

#include "base/text.hpp"

namespace unspool::symbolize {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t frame_mark_size = std::string_view(".Frame").size();

/// gcc 10 writes it in lower case.
bool is_frame_mark(std::string_view text) { return text == ".Frame" || text == ".frame"; }

}  // namespace

bool mentions_coroutine_frame(std::string_view name) {
  for (size_t dot = name.find('.'); dot != npos; dot = name.find('.', dot + 1)) {
    if (is_frame_mark(first_chars(drop_chars(name, dot), frame_mark_size))) return true;
  }
  return false;
}

std::string_view coroutine_of_frame(std::string_view type) {
  if (!type.starts_with("_Z") || type.size() < frame_mark_size) return {};
  const size_t mark = type.size() - frame_mark_size;
  return is_frame_mark(drop_chars(type, mark)) ? first_chars(type, mark) : std::string_view();
}

std::string_view leading_coroutine_suffix(std::string_view text) {
  for (const std::string_view suffix : {".actor", ".resume", ".destroy", ".cleanup"}) {
    if (text.starts_with(suffix)) return suffix;
  }
  return {};
}

std::string_view without_optimizer_suffix(std::string_view symbol) {
  const bool has_inner_dots = mentions_coroutine_frame(symbol);
  for (size_t dot = symbol.rfind('.'); dot != npos; dot = symbol.rfind('.')) {
    const std::string_view last = drop_chars(symbol, dot);
    // After a dot within the name comes the F of the frame, or the E that ends a local name.
    const bool is_inner = has_inner_dots && last.find_first_of("EF") != npos;
    if (is_inner || last == leading_coroutine_suffix(last)) break;
    symbol = first_chars(symbol, dot);
  }
  return symbol;
}

std::string_view without_frame_parameters(std::string_view name, std::span<char> buffer) {
  constexpr std::string_view closing = "*)";
  size_t size = 0;
  for (const char letter : name) {
    buffer[size++] = letter;
    std::string_view kept(buffer.data(), size);
    if (!kept.ends_with(closing)) continue;
    kept.remove_suffix(closing.size());
    if (!is_frame_mark(drop_chars(kept, kept.size() - frame_mark_size))) continue;
    for (size_t open = 1; open != 0 && !kept.empty(); kept.remove_suffix(1)) {
      if (kept.back() == ')') ++open;
      if (kept.back() == '(') --open;
    }
    size = kept.size();
  }
  buffer[size] = '\0';
  return {buffer.data(), size};
}

}  // namespace unspool::symbolize
