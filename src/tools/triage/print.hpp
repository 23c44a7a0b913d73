#pragma once

#include "base/writer.hpp"
#include "tools/triage/triage.hpp"

namespace unspool::tools::triage {

/// Writes an entry for each group. No line has more than 240 bytes.
void print_text(Writer& out, const Findings& findings);

/// Writes one object on one line, as docs/triage.md describes.
void print_json(Writer& out, const Findings& findings);

}  // namespace unspool::tools::triage
