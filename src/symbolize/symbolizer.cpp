#include "symbolize/symbolizer.hpp"

#include "arch/private_stack.hpp"
#include "process/module_identity.hpp"
#include "symbolize/binary.hpp"

namespace unspool::symbolize {
namespace {

/// Whether the address is on a page that the module leaves to others, such as a JIT.
bool lies_in_gap(const elf::Image& image, FileAddress address) {
  for (size_t index = 0; index < image.segment_count(); ++index) {
    const elf::Segment segment = image.segment(index);
    const AddressRange pages{align_down(segment.address, sys::min_page_size),
                             align_up(segment.address + segment.memory_size, sys::min_page_size)};
    if (segment.type == PT_LOAD && pages.contains(address)) return false;
  }
  return image.segment_count() != 0;
}

Call generated_call(std::string_view name) {
  return {.function = name, .linkage_name = name, .problem = "generated at run time"};
}

}  // namespace

Result<Binary*> Symbolizer::binary_of(const process::Module& module) {
  if (module.image.empty() && module.path.starts_with(process::generated_code_path))
    return Error{ErrorKind::not_found, "generated at run time, and not saved"};
  UNSPOOL_TRY(binary, binaries_.get(arena(), identity_of(module),
                                    [&](Binary& fresh) { return fresh.open(context_, module); }));
  if (!binary->is_intact()) return process::file_changed;
  return binary;
}

Result<Binary*> Symbolizer::open(const char* path) {
  auto* binary = arena().create<Binary>();
  if (binary == nullptr) return out_of_memory;
  UNSPOOL_CHECK(binary->open(context_, path));
  return binary;
}

bool Symbolizer::calls_at(const process::Module& module, Address address, CallVisitor visit) {
  if (!module.function.empty()) {
    visit(generated_call(module.function));
    return true;
  }
  const Result<Binary*> binary = binary_of(module);
  if (binary && module.process != process::Module::no_process &&
      lies_in_gap((*binary)->file().image, module.to_file(address))) {
    jit_calls_at(module.process, address, visit);
    return false;
  }
  if (binary) return static_cast<bool>((*binary)->calls_at(module.to_file(address), visit));
  visit({.problem = binary.error().message});
  return !is_transient(binary.error());
}

Result<Symbol> Symbolizer::symbol_at(const process::Module& module, Address address) {
  UNSPOOL_TRY(binary, binary_of(module));
  UNSPOOL_TRY(symbol, binary->symbol_at(module.to_file(address)));
  symbol.start += module.bias;
  return symbol;
}

Result<Symbol> Symbolizer::jit_symbol_at(int process, Address address) {
  PerfMap* map = perf_maps_.at(arena(), static_cast<uint64_t>(process));
  if (map == nullptr) return out_of_memory;
  return map->find(process, address, arena());
}

void Symbolizer::jit_calls_at(int process, Address address, CallVisitor visit) {
  const Result<Symbol> symbol = jit_symbol_at(process, address);
  if (!symbol) return visit({.problem = symbol.error().message});
  visit(generated_call(symbol->name));
}

Result<elf::Image> DebugFileFinder::operator()(const process::Module& module) const {
  UNSPOOL_TRY(binary, symbolizer.binary_of(module));
  UNSPOOL_TRY(file, binary->separate_debug_file());
  return file->image;
}

Status on_symbolizer_stack(FunctionRef<void()> work) {
  return arch::run_on_private_stack(Symbolizer::stack_size + (size_t{16} << 10), work);
}

}  // namespace unspool::symbolize
