#include "report/print.hpp"
#include "tools/problems.hpp"
#include "tools/saved_report.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view text = as_text({data, size});
  try {
    const tools::SavedReport saved(text);
    // So that no path in the input leads to a real file.
    symbolize::Symbolizer symbolizer({.sysroot = "/nonexistent/"});
    report::Report report = saved.report();
    report.values = resolve::ValueLevel::locals;
    resolve::ModuleResolver resolver = report.resolver(symbolizer);
    FixedString<4096> out;
    report::print_text(out, report, resolver);
    report::print_json(out, report, resolver);
  } catch (const tools::InputError&) {
    return 0;
  }
  return 0;
}
