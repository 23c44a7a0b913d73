#include "cli/addr2line/output.hpp"

#include "base/text.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::cli {
namespace {

/// Without an early exit, so that it is vectorized.
bool has_control_character(std::string_view text) {
  uint8_t found = 0;
  for (const uint8_t byte : as_bytes(text))
    found |= static_cast<uint8_t>(byte < 0x20 || byte == 0x7f);
  return found != 0;
}

}  // namespace

void AnswerPrinter::print_name(std::string_view name) {
  // A program that reads our output needs paths byte for byte, but also one item a line.
  if (is_terminal_ || has_control_character(name)) {
    out_.printable(name);
  } else {
    out_.text(name);
  }
}

std::string_view AnswerPrinter::shown_path(std::string_view path) const {
  return format_.base_names ? base_name(path) : path;
}

void AnswerPrinter::print_frame(const Query& query, const StoredCall& frame,
                                uint32_t discriminator) {
  if (format_.functions) {
    const std::string_view linkage_name = frame.linkage_name;
    // A C function keeps its assembler name, as with GNU addr2line.
    const bool demangle =
        format_.demangle && (symbolize::is_mangled(linkage_name) ||
                             std::string_view(frame.function).find("::") != std::string_view::npos);
    print_name(linkage_name.empty() ? "??" : demangle ? frame.function : linkage_name);
    out_.text(format_.pretty ? " at " : "\n");
  }
  std::string_view file = frame.file;
  if (file.empty() && !frame.inlined) file = binary_.source_name_at(*query.address);
  print_name(file.empty() ? "??" : shown_path(file));
  if (frame.line == 0) {
    out_.text(":?\n");
    return;
  }
  out_.character(':').decimal(frame.line);
  if (discriminator != 0) out_.text(" (discriminator ").decimal(discriminator).character(')');
  out_.character('\n');
}

void AnswerPrinter::print(const Query& query, std::span<const StoredCall> frames) {
  if (format_.json) return print_json(query, frames);
  if (format_.addresses) {
    out_.text("0x").hex(query.shown, binary_.file().image.address_size() * 2);
    out_.text(format_.pretty ? ": " : "\n");
  }
  const StoredCall& innermost = frames.front();
  if (!innermost.inlined && *innermost.linkage_name == '\0' && *innermost.file == '\0') {
    if (format_.functions) out_.text(format_.pretty ? "?? " : "??\n");
    out_.text("??:0\n");
    return;
  }
  for (const StoredCall& frame : format_.inlines ? frames : frames.first(1)) {
    if (format_.pretty && &frame != &innermost) out_.text(" (inlined by) ");
    // GNU addr2line repeats the innermost frame's discriminator for its callers.
    print_frame(query, frame, innermost.discriminator);
  }
}

void AnswerPrinter::print_json(const Query& query, std::span<const StoredCall> frames) {
  const auto text = [this](std::string_view key, std::string_view value) {
    out_.text(key);
    value.empty() ? out_.text("null") : out_.json_string(value);
  };
  const auto number = [this](std::string_view key, uint32_t value) {
    out_.text(key);
    value == 0 ? out_.text("null") : out_.decimal(value);
  };
  out_.text(R"({"address":"0x)").hex(query.shown).text(R"(","frames":[)");
  for (const StoredCall& frame : frames) {
    text(R"({"function":)", frame.function);
    text(R"(,"linkage_name":)", frame.linkage_name);
    text(R"(,"file":)", shown_path(frame.file));
    number(R"(,"line":)", frame.line);
    number(R"(,"column":)", frame.column);
    number(R"(,"discriminator":)", frame.discriminator);
    text(R"(,"problem":)", frame.problem);
    out_.text(frame.inlined ? R"(,"inlined":true},)" : R"(,"inlined":false})");
  }
  out_.text("]}\n");
}

}  // namespace unspool::cli
