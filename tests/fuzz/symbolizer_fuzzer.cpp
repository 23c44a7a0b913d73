// Any bytes as an ELF file: its symbols, compressed sections, relocations and DWARF, and the
// tail calls, shared code and variables that those tell of. The same bytes are the memory.

#include <cstdlib>
#include <vector>

#include "input_memory.hpp"
#include "resolve/module_resolver.hpp"
#include "symbolize/binary.hpp"

using namespace unspool;

namespace {

/// Takes each of the file's calls to have led to some of the addresses.
void follow_calls(symbolize::Binary& binary, Bytes file, std::span<const FileAddress> addresses) {
  constexpr size_t max_frames = 128;
  std::vector<unwind::TraceEntry> trace;
  symbolize::FunctionIndex* functions = binary.functions().value_or(nullptr);
  if (functions == nullptr) return;
  for (const FileAddress address : addresses) {
    for (const symbolize::Function& function : functions->code_at(address).value_or({})) {
      for (const symbolize::CallSite& site : functions->call_sites_of(function).value_or({})) {
        if (trace.size() >= max_frames) break;
        trace.push_back(
            {unwind::FrameAddress::after_call(addresses[trace.size() / 2 % addresses.size()])});
        trace.push_back({unwind::FrameAddress::after_call(site.address)});
      }
    }
  }
  const process::Module module{.range = all_addresses, .image = file};
  symbolize::Symbolizer symbolizer;
  const arch::Architecture& architecture = *arch::find_architecture("x86_64");
  std::vector<unwind::RegisterChange> registers;
  for (uint32_t frame = 0; frame < trace.size(); ++frame) {
    for (uint8_t column = 0; column < architecture.register_count; ++column)
      registers.push_back({frame, column, true, 256 + uint64_t{frame} * 64 + column});
  }
  const resolve::Stack stack{trace, {registers}};
  InputMemory memory(file);
  resolve::ModuleResolver resolver({&module, 1}, process::Module::no_process, symbolizer,
                                   run_unguarded, nullptr,
                                   {resolve::ValueLevel::locals, &architecture, &memory});
  size_t index = 0;
  resolver.resolve(trace, [&](const resolve::ResolvedFrame& frame) {
    for_each_native_call(frame, [&](const resolve::ShownCall& shown) {
      static_cast<void>(resolver.values()->read({index, shown.hop, shown.depth, UINT32_MAX}, 1,
                                                [&](size_t) { return stack; }));
    });
    return ++index < max_frames / 4;
  });
  for (const FileAddress address : addresses.first(std::min<size_t>(addresses.size(), 8)))
    resolver.values()->name_of_lock(address, stack, stack);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  symbolize::Context context({});
  symbolize::Binary binary;
  if (size == 0 || !binary.open(context, {.image = {data, size}})) return 0;

  constexpr size_t max_addresses = 48;
  std::vector<FileAddress> addresses{binary.layout().code().start, binary.address_of_offset(1)};
  binary.for_each_symbol([&](const symbolize::Symbol& symbol) {
    addresses.push_back(symbol.start + symbol.size / 2);
    return addresses.size() < max_addresses;
  });
  for (const FileAddress address : addresses) {
    static_cast<void>(binary.source_name_at(address));
    static_cast<void>(binary.calls_at(address, [](const symbolize::Call& frame) {
      for (const std::string_view text : {frame.function, frame.linkage_name, frame.file}) {
        if (std::string_view(text.data(), text.size() + 1).back() != '\0') std::abort();
      }
    }));
  }
  follow_calls(binary, {data, size}, addresses);
  return 0;
}
