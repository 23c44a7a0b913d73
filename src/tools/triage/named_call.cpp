#include "tools/triage/named_call.hpp"

#include "base/text.hpp"
#include "base/writer.hpp"
#include "tools/formatted.hpp"
#include "tools/triage/stable_name.hpp"

namespace unspool::tools::triage {

std::string NamedCall::place() const {
  return formatted("{}+{:#x}", build_id.empty() ? module : build_id, offset);
}

std::string digits_of(Bytes bytes) {
  FixedString<2 * elf::BuildId::max_size + 1> digits;
  digits.hex_bytes(bytes);
  return std::string(digits.view());
}

NamedCall describe_call(const resolve::ShownCall& shown, bool is_static) {
  NamedCall call{.function = std::string(shown.call.function),
                 .file = std::string(shown.call.file),
                 .line = shown.call.line,
                 .language = std::string(shown.language)};
  if (shown.kind == resolve::ShownCall::Kind::interpreted) {
    call.name = call.function;
    call.identity = call.file + ':' + call.name;
    return call;
  }
  call.name = stable_name(call.function);
  call.role = role_of_call(shown, call.name, is_static);
  call.module = base_name(shown.frame.module->path);
  call.build_id = digits_of(shown.frame.module->build_id.bytes());
  call.offset = shown.frame.offset();
  call.identity = call.name.empty() ? call.place() : call.name;
  return call;
}

}  // namespace unspool::tools::triage
