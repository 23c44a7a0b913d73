// Reports of crashes, for C++. crash.h describes the options.
#ifndef UNSPOOL_CRASH_HPP
#define UNSPOOL_CRASH_HPP

#include <unspool/crash.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <string>
#include <system_error>
#include <unspool/annotations.hpp>

namespace unspool {

struct crash_options {
  std::string report_dir = {};
  std::chrono::milliseconds deadline = {};
  int dump_signal = 0;
  unspool_values values = UNSPOOL_VALUES_DEFAULT;
  bool save_stacks = false;
  std::string output_path = {};
  unspool_text_callback output_callback = nullptr;
  void* output_context = nullptr;
  int output_descriptor = 0;
  bool full = false;
};

/// From now on, a fatal signal writes a report before it takes its usual course.
/// Thread-safe; not signal-safe.
// The tag keeps the linker from taking this for the copy in an object with shorter options.
[[gnu::abi_tag("output")]] inline std::error_code install_crash_handler(
    const crash_options& options = {}) noexcept {
  const auto deadline = std::clamp<long long>(options.deadline.count(), 0, UINT_MAX);
  const unspool_crash_options plain = {sizeof(plain),
                                       options.report_dir.c_str(),
                                       static_cast<unsigned>(deadline),
                                       options.dump_signal,
                                       options.values,
                                       options.save_stacks ? 1 : 0,
                                       options.output_path.c_str(),
                                       options.output_callback,
                                       options.output_context,
                                       options.output_descriptor,
                                       options.full ? 1 : 0};
  return {unspool_install_crash_handler(&plain), std::generic_category()};
}

/// Lets an overflow of the calling thread's stack be reported. Thread-safe; not signal-safe.
inline std::error_code prepare_thread() noexcept {
  return {unspool_prepare_thread(), std::generic_category()};
}

}  // namespace unspool

#endif
