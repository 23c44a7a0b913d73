#include <sys/ioctl.h>

#include <cstdlib>

#include "base/system.hpp"
#include "report/print.hpp"

namespace unspool::report {

bool wants_color(int descriptor) {
  winsize size{};
  if (sys::call(SYS_ioctl, descriptor, TIOCGWINSZ, &size) < 0) return false;
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return (no_color == nullptr || *no_color == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace unspool::report
