#include "tools/triage/file_reports.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/text.hpp"
#include "inspect/core_report.hpp"
#include "process/core/zstd_file.hpp"
#include "tools/executable_finder.hpp"
#include "tools/formatted.hpp"

namespace unspool::tools::triage {
namespace {

void read_core(const std::string& path, DebugFiles& files, std::string_view sysroot,
               const TextInput::ReportVisitor& visit) {
  ExecutableFinder finder(files);
  const auto core = std::make_unique<inspect::CoreReport>(
      files.symbolizer(), process::FileSources{sysroot, &finder}, resolve::ValueLevel::none);
  const Result<const report::Report*> report = core->read(path.c_str());
  if (!report) throw InputError(report.error().message);
  // Stacks come last in a core, so it would make a group of its own.
  if ((*report)->truncated) throw InputError("the core file is truncated");
  visit(**report);
}

void read_saved(TextInput& input, const TextInput::ReportVisitor& visit) {
  uint64_t good = 0;
  uint64_t bad = 0;
  std::string first_problem;
  for (bool is_done = false; !is_done;) {
    try {
      input.for_each_report(
          [&](const report::Report& report) {
            ++good;
            visit(report);
          },
          SavedReport::Detail::outline);
      is_done = true;
    } catch (const InputError& error) {
      if (bad++ == 0) first_problem = error.what();
    }
  }
  if (bad == 0) return;
  throw InputError(good == 0 ? first_problem
                             : formatted("{} (in part: {} read)", first_problem, good));
}

}  // namespace

void for_each_report_in(const std::string& path, DebugFiles& files, std::string_view sysroot,
                        const TextInput::ReportVisitor& visit) {
  if (base_name(path).starts_with(".crash-") && path.ends_with(".part"))
    throw InputError("a report that is still being written, or was never finished");
  Result<sys::File> file = sys::File::open(path.c_str());
  if (!file) throw InputError(file.error().message);
  uint8_t magic[SELFMAG];
  const ssize_t size = pread(file->descriptor(), magic, sizeof magic, 0);
  if (size <= 0)
    throw InputError(size == 0 ? "the file is empty" : sys::error_from(-errno).message);
  const Bytes start(magic, static_cast<size_t>(size));
  if (as_text(start) == ELFMAG || process::ZstdFile::has_magic(start))
    return read_core(path, files, sysroot, visit);

  TextInput input(std::move(*file));
  if (input.may_hold_reports()) return read_saved(input, visit);
  input.require_utf8();
  throw InputError("neither a saved report nor a core, plain or compressed with zstd");
}

}  // namespace unspool::tools::triage
