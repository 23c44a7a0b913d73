#include "cli/command.hpp"
#include "cli/saved_report.hpp"
#include "report/print.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view text = as_text({data, size});
  try {
    const cli::SavedReport saved(text);
    // So that no path in the input leads to a real file.
    symbolize::Symbolizer symbolizer({.sysroot = "/nonexistent/"});
    resolve::ModuleResolver resolver = saved.report().resolver(symbolizer);
    FixedString<4096> out;
    report::print_text(out, saved.report(), resolver);
    report::print_json(out, saved.report(), resolver);
  } catch (const cli::Failure&) {
    return 0;
  }
  return 0;
}
