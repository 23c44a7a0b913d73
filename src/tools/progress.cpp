#include "tools/progress.hpp"

#include <algorithm>
#include <utility>

#include "base/writer.hpp"

namespace unspool::tools {
namespace {

void draw(int descriptor, std::string_view text) {
  char buffer[128];
  DescriptorWriter(descriptor, buffer).character('\r').text(text);
}

}  // namespace

// Blanks erase on any terminal, even a dumb one.
void Progress::erase() {
  if (width_ != 0) draw(descriptor_, std::string(std::exchange(width_, 0), ' ') + '\r');
}

void Progress::show(FunctionRef<std::string()> text) {
  const auto now = std::chrono::steady_clock::now();
  if (now < due_) return;
  due_ = now + std::chrono::milliseconds(100);
  std::string line = "unspool: " + text();
  width_ = std::max(width_, line.size());
  line.resize(width_, ' ');
  draw(descriptor_, line);
}

}  // namespace unspool::tools
