#include "tools/triage/progress.hpp"

#include "base/writer.hpp"
#include "tools/formatted.hpp"

namespace unspool::tools::triage {
namespace {

void draw(int descriptor, std::string_view text) {
  char buffer[128];
  DescriptorWriter(descriptor, buffer).character('\r').text(text);
}

}  // namespace

Progress::Progress(int descriptor, uint64_t file_count)
    : descriptor_(descriptor), file_count_(file_count) {
  show(0, 0);
}

// Blanks erase on any terminal, even a dumb one.
Progress::~Progress() { draw(descriptor_, std::string(width_, ' ') + '\r'); }

void Progress::show(uint64_t files_done, uint64_t reports) {
  const auto now = std::chrono::steady_clock::now();
  if (now < due_) return;
  due_ = now + std::chrono::milliseconds(100);
  const std::string line =
      formatted("unspool: read {} of {} files, {} reports", files_done, file_count_, reports);
  width_ = line.size();
  draw(descriptor_, line);
}

}  // namespace unspool::tools::triage
