#include "tools/profile/read_ahead.hpp"

#include <cstdlib>
#include <fstream>

#include "symbolize/binary.hpp"
#include "tools/parallel.hpp"

namespace unspool::tools {
namespace {

using symbolize::Binary;

bool has_idle_core() {
  double averages[3];
  size_t running = SIZE_MAX;
  std::ifstream("/proc/loadavg") >> averages[0] >> averages[1] >> averages[2] >> running;
  // This thread is among them.
  return running != 0 && running <= usable_cores();
}

void expand_if_small(Binary& binary) {
  const Result<symbolize::ElfFile*> separate = binary.separate_debug_file();
  const symbolize::ElfFile& file = separate ? **separate : binary.file();
  if (file.image.bytes().size() > Binary::max_quick_size) return;
  binary.find_files();
  for (size_t step = 0; step < Binary::preload_steps; ++step) binary.preload(step);
  binary.prepare();
}

}  // namespace

bool ReadAhead::is_due() {
  // A download would show its progress among the program's own output.
  if (const char* servers = std::getenv("DEBUGINFOD_URLS"); servers != nullptr && *servers != '\0')
    return false;
  if (is_busy_ || Clock::now() - first_ < due_after_ || !has_idle_core()) return false;
  due_after_ = 2 * (Clock::now() - first_);
  return true;
}

void ReadAhead::start(const std::vector<const process::Module*>& modules) {
  std::vector<Binary*> binaries;
  for (const process::Module* module : modules) {
    const Result<Binary*> binary = symbolizer_.binary_of(*module);
    if (binary && begun_.insert(*binary).second) binaries.push_back(*binary);
  }
  if (binaries.empty()) return;
  finish();
  is_busy_ = true;
  try {
    worker_ = std::thread([this, binaries] {
      for (size_t index = 0; index < binaries.size() && is_busy_; ++index)
        expand_if_small(*binaries[index]);
      is_busy_ = false;
    });
  } catch (const std::system_error&) {
    // The end does the same work.
    is_busy_ = false;
  }
}

void ReadAhead::finish() {
  is_busy_ = false;
  if (worker_.joinable()) worker_.join();
}

}  // namespace unspool::tools
