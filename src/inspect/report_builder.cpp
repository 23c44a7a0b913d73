#include "inspect/report_builder.hpp"

#include <algorithm>
#include <bitset>
#include <climits>

#include "crash/signals.hpp"
#include "elf/symbols.hpp"

namespace unspool::inspect {
namespace {

/// glibc leaves its reason to abort for debuggers: a pointer to a size and then the text.
std::string_view read_abort_message(Address pc, process::ModuleSet& modules,
                                    std::span<char> buffer) {
  const std::optional<size_t> index = modules.index_at(pc);
  if (!index) return {};
  const elf::Image image = modules.file(*index).value_or({});
  for (const uint32_t type : {SHT_DYNSYM, SHT_SYMTAB}) {
    const elf::SymbolTable symbols = elf::SymbolTable::find(image, type).value_or({});
    for (size_t number = 0; number < symbols.size(); ++number) {
      const elf::SymbolEntry symbol = symbols[number];
      if (symbol.section == 0 || symbols.name(symbol) != "__abort_msg") continue;
      Address message = 0;
      if (!modules.memory().read_word(modules.modules()[*index].bias + symbol.value, message))
        break;
      const std::span bytes(reinterpret_cast<uint8_t*>(buffer.data()), buffer.size());
      return string_at(bytes.first(modules.memory().fetch(message + sizeof(unsigned), bytes)), 0);
    }
  }
  return {};
}

using ModuleFlags = std::bitset<process::ModuleSet::max_modules>;

ModuleFlags modules_with_frames(std::span<const report::Thread> threads,
                                const process::ModuleSet& modules) {
  ModuleFlags found;
  for (const report::Thread& thread : threads) {
    for (const unwind::TraceEntry& entry : thread.trace) {
      if (const auto index = modules.index_at(entry.address.for_lookup())) found[*index] = true;
    }
  }
  return found;
}

}  // namespace

AddressRange ReportBuilder::walk(const unwind::Walker& walker, unwind::Frame frame,
                                 report::Thread& thread) {
  Address interrupted_sp = frame.sp;
  thread.stop = walker.walk(frame, [&](const unwind::TraceEntry& entry) {
    if (frame.is_interrupted()) interrupted_sp = frame.sp;
    return traces_.add(entry, frame) && ++steps_ < max_steps;
  });
  traces_.finish(thread, arena_);
  return {interrupted_sp, std::max(interrupted_sp, frame.sp)};
}

void ReportBuilder::warn(std::string_view text) {
  if (warnings_.push_back(keep(text))) report.warnings = warnings_.span();
}

report::Cause& ReportBuilder::set_cause(report::Thread& thread, const siginfo_t& info,
                                        process::ModuleSet& modules, bool sp_is_readable) {
  const arch::Registers registers = thread.registers.value_or(arch::Registers());
  const Address pc = registers[report.architecture->pc];
  cause_ = report::cause_of(info, {report.process_id, pc, registers[report.architecture->sp],
                                   sp_is_readable, thread.inner_frames_end});
  if (char buffer[2048]; cause_.signal == SIGABRT && !cause_.sender) {
    cause_.abort_message = keep(read_abort_message(pc, modules, buffer));
  }
  thread.cause = &cause_;
  std::rotate(threads.begin(), &thread, &thread + 1);
  return cause_;
}

const report::Report& ReportBuilder::finish(process::ModuleSet& modules) {
  report.threads = threads.span();
  report.modules = modules.modules();
  std::optional<ModuleFlags> has_frames;
  for (size_t index = 0; index < report.modules.size(); ++index) {
    const process::Module& module = report.modules[index];
    const Status problem = modules.file_problem(index);
    if (problem || !modules.is_used(index)) continue;
    if (!has_frames) has_frames = modules_with_frames(threads.span(), modules);
    if (!(*has_frames)[index]) continue;
    FixedString<PATH_MAX + 256> text;
    text.text(module.path).text(": ").text(problem.error().message);
    if (!module.build_id.empty()) {
      text.text("; wanted build ID ").hex_bytes(module.build_id.bytes());
    }
    warn(text.view());
  }
  return report;
}

bool dumps_core(int signal) {
  return crash::is_fatal(signal) || signal == SIGQUIT || signal == SIGXCPU || signal == SIGXFSZ;
}

}  // namespace unspool::inspect
