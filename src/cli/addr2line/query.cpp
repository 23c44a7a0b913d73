#include "cli/addr2line/query.hpp"

#include <charconv>

#include "cli/command.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::cli {
namespace {

constexpr std::string_view spaces = " \t\r\n\v\f";

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(spaces)));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

/// All of the text must be the number. With 0x it is hexadecimal whatever `base` says.
std::optional<uint64_t> to_number(std::string_view text, int base) {
  if (text.starts_with("0x") || text.starts_with("0X")) {
    text.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// A number with something after it, such as the colon of a disassembly or the rest of a log line.
std::optional<uint64_t> leading_number(std::string_view text) {
  return to_number(text.substr(0, text.find_first_of(" \t:,;)]")), 16);
}

}  // namespace

QueryParser::QueryParser(symbolize::Binary& binary, const std::string& section) : binary_(binary) {
  if (section.empty()) return;
  const auto found = binary.file().image.find_section(section);
  if (!found) throw Failure(std::string(binary.file().path) + ": cannot find section " + section);
  section_ = (found->flags & SHF_ALLOC) != 0 ? binary.layout().range(*found) : AddressRange();
}

Query QueryParser::from_number(uint64_t number) const {
  if (!binary_.file().image.is_64_bit()) number &= UINT32_MAX;
  // Placing an offset reads the file, which may have been cut short since the last question.
  if (binary_.layout().is_relocatable() && !binary_.is_intact()) return {number, std::nullopt};
  if (!section_) return {number, binary_.address_of_offset(number)};
  if (number >= section_->size()) return {number, std::nullopt};
  return {number, section_->start + number};
}

std::optional<FileAddress> QueryParser::find_symbol(std::string_view name) {
  if (!symbols_) {
    symbols_.emplace();
    binary_.for_each_symbol([this](const symbolize::Symbol& symbol) {
      symbols_->emplace(symbol.name, symbol.start);
      return true;
    });
  }
  if (const auto found = symbols_->find(name); found != symbols_->end()) return found->second;

  if (!demangled_symbols_) {
    demangled_symbols_.emplace();
    binary_.for_each_symbol([this](const symbolize::Symbol& symbol) {
      if (!symbolize::is_mangled(symbol.name)) return true;
      const std::string_view full = symbolize::demangle(symbol.name, names_);
      demangled_symbols_->emplace(full, symbol.start);
      if (!full.ends_with(']'))
        demangled_symbols_->emplace(full.substr(0, full.rfind('(')), symbol.start);
      return true;
    });
  }
  const auto found = demangled_symbols_->find(name);
  return found != demangled_symbols_->end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Query> QueryParser::from_symbol(std::string_view text) {
  uint64_t offset = 0;
  if (const size_t plus = text.rfind('+'); plus != std::string_view::npos) {
    // The kernel adds the function's size after a slash.
    const std::string_view digits = trim(text.substr(plus + 1));
    if (const auto number = to_number(digits.substr(0, digits.find('/')), 10)) {
      offset = *number;
      text = trim(text.substr(0, plus));
    }
  }
  // glibc's backtrace_symbols writes an offset from no symbol as +0x1234.
  if (text.empty()) return from_number(offset);
  if (!binary_.is_intact()) return Query();
  const auto start = find_symbol(text);
  if (!start) return std::nullopt;
  return Query{binary_.offset_of_address(*start) + offset, *start + offset};
}

Query QueryParser::parse(std::string_view text) {
  text = trim(text);
  // perf sends a comma after each address, and takes the answer to it for the end.
  if (text.empty() || text == ",") return {};
  if (const auto number = to_number(text, 16)) return from_number(*number);
  if (text[0] < '0' || text[0] > '9') {
    if (const auto query = from_symbol(text)) return *query;
  }
  if (const auto number = leading_number(text)) return from_number(*number);
  constexpr size_t longest_shown = 200;
  warn("neither an address nor a symbol: " + std::string(text.substr(0, longest_shown)));
  return {};
}

}  // namespace unspool::cli
