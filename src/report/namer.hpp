#pragma once

#include <span>

#include "base/arena.hpp"
#include "base/page_vector.hpp"
#include "report/report.hpp"
#include "report/shield.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::report {

/// Names the addresses of one report. It copies the text, so that a file which is truncated
/// meanwhile can fault only under the shield. Signal-safe; for one thread at a time.
class Namer {
 public:
  Namer(const Report& report, symbolize::Symbolizer& symbolizer, Shield* shield = nullptr)
      : report_(report), symbolizer_(symbolizer), shield_(shield) {}

  /// At least one frame, innermost first; valid until the next call.
  std::span<const symbolize::Call> calls_at(const unwind::TraceEntry& entry);

 private:
  bool keep(symbolize::Call frame);

  const Report& report_;
  symbolize::Symbolizer& symbolizer_;
  Shield* shield_;
  ScopedArena text_;
  PageVector<symbolize::Call> frames_;
  symbolize::Call unnamed_;
};

}  // namespace unspool::report
