#include "crash/reporting/read_ahead.hpp"

#include <algorithm>

#include "base/page_vector.hpp"
#include "symbolize/binary.hpp"

namespace unspool::crash {

void read_ahead(const report::Report& report, symbolize::Symbolizer& symbolizer) {
  // What fails here is tried again, and explained, when its frame is named.
  PageVector<Address> frames;
  report.for_each_frame_in_a_module(
      [&](size_t /*module*/, Address address) { static_cast<void>(frames.push_back(address)); });
  std::sort(frames.begin(), frames.end());
  Address* const end = std::unique(frames.begin(), frames.end());

  Address* next = frames.begin();
  for (const process::Module& module : report.modules) {
    Address* const first = std::lower_bound(next, end, module.range.start);
    next = std::lower_bound(first, end, module.range.end);
    symbolize::Binary* binary =
        first != next ? symbolizer.binary_of(module).value_or(nullptr) : nullptr;
    symbolize::DebugInfo* dwarf =
        binary != nullptr ? binary->debug_info().value_or(nullptr) : nullptr;
    if (dwarf == nullptr) continue;
    std::transform(first, next, first, [&](Address address) { return module.to_file(address); });
    static_cast<void>(dwarf->expand_units_at({first, next}));
  }
}

}  // namespace unspool::crash
