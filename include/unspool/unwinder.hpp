// The C++ view of <unspool/unwinder.h>, which has the details. It allocates, so none of it is
// signal-safe. For a suspended fiber, see also stacktrace::from_fiber.
#ifndef UNSPOOL_UNWINDER_HPP
#define UNSPOOL_UNWINDER_HPP

#include <unspool/unwinder.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <system_error>
#include <unspool/symbolizer.hpp>
#include <vector>

namespace unspool {

/// The frames of one sample, innermost first.
struct sampled_trace {
  std::vector<std::uint64_t> addresses;
  std::vector<unspool_address_kind> kinds;
  unspool_walk walk{};
};

/// Walks samples of one process. It sets the `size` of each struct that it is given. On failure it
/// throws std::system_error, and a program built without exceptions terminates. For one thread at a
/// time.
class unwinder {
 public:
  explicit unwinder(unspool_unwinder_options options = {}) {
    options.size = sizeof options;
    const char* error = nullptr;
    handle_.reset(unspool_unwinder_create(&options, &error));
    if (!handle_) fail(errno, error);
  }

  void add_module(unspool_module module) {
    module.size = sizeof module;
    const char* error = nullptr;
    if (const int code = unspool_unwinder_add_module(handle_.get(), &module, &error)) {
      fail(code, (module.path != nullptr ? module.path + std::string(": ") : "") + error);
    }
  }

  void add_module(const std::string& path, std::uint64_t bias) {
    unspool_module module{};
    module.path = path.c_str();
    module.bias = bias;
    add_module(module);
  }

  /// False if no module holds the address.
  bool remove_module(std::uint64_t address) noexcept {
    return unspool_unwinder_remove_module(handle_.get(), address) == 0;
  }

  /// The sample's callback must not throw.
  sampled_trace unwind(unspool_sample sample, std::size_t max_depth = 256) {
    sample.size = sizeof sample;
    sampled_trace trace{std::vector<std::uint64_t>(max_depth),
                        std::vector<unspool_address_kind>(max_depth)};
    const std::size_t count = unspool_unwind(handle_.get(), &sample, trace.addresses.data(),
                                             trace.kinds.data(), max_depth, &trace.walk);
    if (count == 0 && max_depth != 0) fail(EINVAL, "the sample is not valid");
    trace.addresses.resize(count);
    trace.kinds.resize(count);
    return trace;
  }

  /// From a copy of the stack that starts at `registers.sp`.
  sampled_trace unwind(const unspool_registers& registers, const void* stack,
                       std::size_t stack_size, std::size_t max_depth = 256) {
    unspool_sample sample{};
    sample.registers = &registers;
    sample.stack = stack;
    sample.stack_size = stack_size;
    return unwind(sample, max_depth);
  }

  /// Every call with its name, inlined ones included, innermost first.
  std::vector<frame> frames(const sampled_trace& trace) {
    return detail::collect_frames([&](unspool_frame_callback callback, void* context) {
      return unspool_unwinder_symbolize(handle_.get(), trace.addresses.data(), trace.kinds.data(),
                                        trace.addresses.size(), callback, context);
    });
  }

  unspool_cache_counts counts() const noexcept { return *unspool_unwinder_counts(handle_.get()); }

 private:
  struct destroyer {
    void operator()(unspool_unwinder* handle) const noexcept { unspool_unwinder_destroy(handle); }
  };

  [[noreturn]] static void fail([[maybe_unused]] int code,
                                [[maybe_unused]] const std::string& cause) {
#ifdef __cpp_exceptions
    throw std::system_error(code, std::generic_category(), cause);
#else
    std::terminate();
#endif
  }

  std::unique_ptr<unspool_unwinder, destroyer> handle_;
};

}  // namespace unspool

#endif
