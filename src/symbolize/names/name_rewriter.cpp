#include "symbolize/names/name_rewriter.hpp"

namespace unspool::symbolize {

NameRewriter::NameRewriter(std::string_view name, Subject subject) {
  const auto read = [&](Dialect dialect) {
    Reading& reading = readings_[static_cast<size_t>(dialect)];
    ManglingParser parser(name, dialect, reading.plain);
    const auto outcome = subject == Subject::type ? parser.read_type_name() : parser.read_symbol();
    reading.detail = outcome.detail;
    if (outcome.detail && (!best_.detail || outcome.detail < best_.detail)) best_ = outcome;
    return parser.dialects_that_matter();
  };
  const auto others = read(Dialect::clang);
  for (const Dialect other : {Dialect::gcc, Dialect::clang_with_own_class}) {
    if (others[static_cast<size_t>(other)]) read(other);
  }
}

std::string_view NameRewriter::write(Detail detail) {
  if (!best_.detail || detail < *best_.detail) return {};
  std::optional<std::string_view> agreed;
  for (Reading& reading : readings_) {
    if (reading.detail != best_.detail) continue;
    const std::string_view text = reading.plain.write(detail, agreed ? other_text_ : text_);
    if (!agreed) agreed = text;
    if (text != *agreed) return {};
  }
  return *agreed;
}

}  // namespace unspool::symbolize
