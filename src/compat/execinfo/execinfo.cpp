#pragma GCC visibility push(default)
#include <unspool/compat/execinfo.h>
#pragma GCC visibility pop

#include <cerrno>
#include <cstdlib>

#include "base/writer.hpp"
#include "process/local/loader.hpp"
#include "process/local/unloadable_code.hpp"
#include "symbolize/this_process.hpp"
#include "unwind/fast/capture.hpp"
#include "unwind/guess/code_patterns.hpp"

namespace unspool {
namespace {

namespace names = symbolize::this_process;

/// glibc's two functions differ in small ways, on which parsers depend.
enum class Form : uint8_t { string, descriptor };

/// Since 2.40 they differ less.
bool has_space_and_parentheses(Form form) {
  return form == Form::string || process::glibc_release() >= 40;
}

class CountingWriter final : public Writer {
 public:
  explicit CountingWriter(std::span<char> buffer) : Writer(buffer) {}
  size_t count() const { return drained_ + used_; }

 private:
  Status drain(std::string_view chars) override {
    drained_ += chars.size();
    return {};
  }

  size_t drained_ = 0;
};

/// glibc calls the program by its argv[0].
std::string_view file_name_of(const names::Place& place) {
  if (!place.is_program) return place.module_path;
  return program_invocation_name != nullptr ? program_invocation_name : "";
}

/// After a call that never returns, the address lies just past the caller.
Address address_to_name(Address address) {
  bool is_inside = false;
  names::symbol_at(address, [&](const names::Place&, const symbolize::Symbol& symbol) {
    is_inside = !symbol.name.empty() && symbol.start != address;
  });
  process::CodeMemory memory;
  return !is_inside && unwind::follows_call(arch::host, memory, address) == true ? address - 1
                                                                                 : address;
}

void write_line(Writer& out, Address address, Form form) {
  names::symbol_at(
      address_to_name(address), [&](const names::Place& place, const symbolize::Symbol& symbol) {
        const std::string_view file = file_name_of(place);
        if (file.empty()) return;
        out.printable(file);
        const bool is_named = !symbol.name.empty();
        if (is_named || place.bias != 0) {
          const uint64_t offset = address - (is_named ? symbol.start : place.bias);
          out.character('(').printable(symbol.name);
          out.text(offset == 0 && form == Form::string ? "+" : "+0x").hex(offset).character(')');
        } else if (has_space_and_parentheses(form)) {
          out.text("()");
        }
        if (has_space_and_parentheses(form)) out.character(' ');
      });
  if (address == 0 && form == Form::string) {
    out.text("[(nil)]");
  } else {
    out.text("[0x").hex(address).character(']');
  }
}

size_t measure_strings(std::span<void* const> addresses) {
  char buffer[128];
  CountingWriter counter(buffer);
  for (void* address : addresses) write_line(counter, to_address(address), Form::string);
  return counter.count() + addresses.size();
}

char** describe_all(std::span<void* const> addresses) {
  // Another thread may load a library between measuring and writing; then measure again.
  while (true) {
    const size_t text_size = measure_strings(addresses) + 2;
    auto* lines = static_cast<char**>(std::malloc(addresses.size_bytes() + text_size));
    if (lines == nullptr) return nullptr;
    char* text = reinterpret_cast<char*>(lines + addresses.size());
    StringWriter out({text, text_size});
    for (size_t index = 0; index < addresses.size(); ++index) {
      lines[index] = text + out.view().size();
      write_line(out, to_address(addresses[index]), Form::string);
      out.character('\0');
    }
    if (out.fits()) return lines;
    std::free(static_cast<void*>(lines));
  }
}

}  // namespace
}  // namespace unspool

[[gnu::noinline]] int backtrace(void** buffer, int size) {
  if (size <= 0) return 0;
  unspool::unwind::CaptureResult result;
  const std::span addresses(reinterpret_cast<unspool::Address*>(buffer), static_cast<size_t>(size));
  return static_cast<int>(
      unspool::unwind::capture(unspool::arch::call_site(), addresses, 0, result));
}

char** backtrace_symbols(void* const* buffer, int size) {
  return size < 0 ? nullptr : unspool::describe_all({buffer, static_cast<size_t>(size)});
}

void backtrace_symbols_fd(void* const* buffer, int size, int descriptor) {
  char line[1024];
  for (int index = 0; index < size; ++index) {
    // One write for each line, so that the lines of two threads do not mix.
    unspool::DescriptorWriter out(descriptor, line);
    unspool::write_line(out, unspool::to_address(buffer[index]), unspool::Form::descriptor);
    out.character('\n');
  }
}

#pragma GCC visibility push(default)
extern "C" {
[[gnu::alias("backtrace")]] int __backtrace(void**, int);
[[gnu::alias("backtrace_symbols")]] char** __backtrace_symbols(void* const*, int);
[[gnu::alias("backtrace_symbols_fd")]] void __backtrace_symbols_fd(void* const*, int, int);
}
#pragma GCC visibility pop
