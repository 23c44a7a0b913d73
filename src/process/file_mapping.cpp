#include "process/file_mapping.hpp"

#include <algorithm>

#include "process/image_in_memory.hpp"
#include "process/module_file.hpp"

namespace unspool::process {
namespace {

class ModuleCollector {
 public:
  ModuleCollector(int process, FunctionRef<bool(Address)> may_be_code, ModuleSet& modules)
      : process_(process), may_be_code_(may_be_code), modules_(modules) {}

  /// `run` is the mappings of one file that follow each other.
  Status add_run(std::span<const FileMapping> run) {
    const bool has_code = std::ranges::any_of(
        run, [&](const FileMapping& mapping) { return may_be_code_(mapping.range.start); });
    for (const FileMapping& mapping : run) {
      if (mapping.offset != 0) continue;
      // lld puts several segments in a small file's first page.
      const std::optional<size_t> around = modules_.index_at(mapping.range.start);
      if (around && modules_.modules()[*around].path == mapping.path) continue;
      const HeaderPage page(modules_.memory(), mapping.range.start);
      if (const Result<elf::Image> headers = page.parse()) {
        UNSPOOL_CHECK(add(*headers, mapping));
      } else if (headers.error().kind != ErrorKind::unsupported && has_code) {
        UNSPOOL_CHECK(add_unseen(mapping, run.back().range.end));
      }
    }
    return {};
  }

 private:
  Status add(const elf::Image& headers, const FileMapping& first) {
    const uint64_t bias = bias_from_header(headers, first.range.start);
    for (size_t index = 0; index < headers.segment_count(); ++index) {
      const elf::Segment segment = headers.segment(index);
      if (!segment.holds_code()) continue;
      if (may_be_code_(bias + segment.address)) {
        return add(module_in_memory(headers, bias, modules_.memory()), first);
      }
    }
    return {};
  }

  Status add(Module module, const FileMapping& first) {
    module.path = first.path;
    module.process = process_;
    // Nothing could tell it from the file that has taken its name.
    if (first.deleted && module.build_id.empty() && process_ == Module::no_process) {
      return modules_.add(module, Error{ErrorKind::mismatch, "the file was deleted or replaced"});
    }
    return modules_.add(module);
  }

  /// A core may lack the page with the headers.
  Status add_unseen(const FileMapping& first, Address end) {
    const Module unknown{.range = {first.range.start, end},
                         .bias = first.range.start,
                         .path = first.path,
                         .process = process_};
    ScopedArena arena;
    const Result<ModuleFile> file = open_module_file(unknown, arena, modules_.sources().sysroot);
    if (file) return add(file->image, first);
    return file.error().kind == ErrorKind::unsupported ? Status() : add(unknown, first);
  }

  int process_;
  FunctionRef<bool(Address)> may_be_code_;
  ModuleSet& modules_;
};

}  // namespace

Status add_mapped_modules(std::span<const FileMapping> mappings, int process,
                          FunctionRef<bool(Address)> may_be_code, ModuleSet& modules) {
  ModuleCollector collector(process, may_be_code, modules);
  while (!mappings.empty()) {
    size_t length = 1;
    while (length < mappings.size() && mappings[length].path == mappings.front().path) ++length;
    UNSPOOL_CHECK(collector.add_run(mappings.first(length)));
    mappings = mappings.subspan(length);
  }
  return {};
}

}  // namespace unspool::process
