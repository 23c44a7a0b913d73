// A core file, plain or compressed, from its headers to the walk of every thread.

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <string>

#include "inspect/core_report.hpp"
#include "report/print.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace unspool;
  const sys::File file(memfd_create("core", 0));
  if (!sys::write_all(file.descriptor(), as_text({data, size}))) return 0;
  const std::string path = "/proc/self/fd/" + std::to_string(file.descriptor());

  // No file can be under this root, so the tables come from the core itself.
  symbolize::Symbolizer symbolizer({.sysroot = "/dev/null"});
  const auto core = std::make_unique<inspect::CoreReport>(
      symbolizer, process::FileSources{"/dev/null"}, resolve::ValueLevel::arguments);
  if (const Result<const report::Report*> report = core->read(path.c_str())) {
    FixedString<4096> out;
    report::print_raw_json(out, **report);
  }
  return 0;
}
