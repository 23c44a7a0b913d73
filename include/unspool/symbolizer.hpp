// The C++ view of <unspool/symbolizer.h>. It allocates, so it is thread-safe but not signal-safe.
#ifndef UNSPOOL_SYMBOLIZER_HPP
#define UNSPOOL_SYMBOLIZER_HPP

#if __cplusplus < 201703L
#error "unspool's C++ API needs -std=c++17 or later; <unspool/unspool.h> does not"
#endif

#include <unspool/symbolizer.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace unspool {

/// One call at an address. Unknown text is empty and an unknown number is 0.
class frame {
 public:
  frame() = default;
  explicit frame(const unspool_frame& source)
      : address_(source.address),
        offset_(source.offset),
        module_(source.module),
        function_(source.function),
        linkage_name_(source.linkage_name),
        file_(source.file),
        problem_(source.problem),
        line_(source.line),
        column_(source.column),
        inlined_(source.inlined != 0) {}

  std::uint64_t address() const noexcept { return address_; }
  /// The address as the module's file spells it.
  std::uint64_t offset() const noexcept { return offset_; }
  const std::string& module() const noexcept { return module_; }
  /// Demangled.
  const std::string& function() const noexcept { return function_; }
  const std::string& linkage_name() const noexcept { return linkage_name_; }
  const std::string& file() const noexcept { return file_; }
  /// Why the function is missing, or else why the file is.
  const std::string& problem() const noexcept { return problem_; }
  std::uint32_t line() const noexcept { return line_; }
  std::uint32_t column() const noexcept { return column_; }
  /// Whether this call was inlined into the next frame.
  bool inlined() const noexcept { return inlined_; }

  friend bool operator==(const frame& left, const frame& right) {
    return left.fields() == right.fields();
  }
#ifndef __cpp_impl_three_way_comparison
  friend bool operator!=(const frame& left, const frame& right) { return !(left == right); }
#endif

 private:
  using text = const std::string&;
  std::tuple<std::uint64_t, std::uint64_t, text, text, text, text, text, std::uint32_t,
             std::uint32_t, bool>
  fields() const {
    return {address_, offset_,  module_, function_, linkage_name_,
            file_,    problem_, line_,   column_,   inlined_};
  }

  std::uint64_t address_ = 0;
  std::uint64_t offset_ = 0;
  std::string module_;
  std::string function_;
  std::string linkage_name_;
  std::string file_;
  std::string problem_;
  std::uint32_t line_ = 0;
  std::uint32_t column_ = 0;
  bool inlined_ = false;
};

namespace detail {

/// Gathers the frames that `look_up(callback, context)` reports.
template <class LookUp>
std::vector<frame> collect_frames(LookUp look_up) {
  struct collection {
    std::vector<frame> frames;
    std::exception_ptr failure;
  } found;
  const unspool_frame_callback add = [](const unspool_frame* source, void* context) {
    auto& into = *static_cast<collection*>(context);
#ifdef __cpp_exceptions
    // An exception must not pass through the library, which has no clean-up code.
    try {
      into.frames.emplace_back(*source);
    } catch (...) {
      into.failure = std::current_exception();
    }
#else
    into.frames.emplace_back(*source);
#endif
    return into.failure ? 1 : 0;
  };
  if (look_up(add, &found) != 0) std::rethrow_exception(found.failure);
  return std::move(found.frames);
}

}  // namespace detail

/// The frames at an address of this process, innermost first; never none.
inline std::vector<frame> frames_at(std::uintptr_t address, unspool_address_kind kind) {
  return detail::collect_frames([=](unspool_frame_callback callback, void* context) {
    return unspool_symbolize(address, kind, callback, context);
  });
}

/// Names addresses in an ELF file other than the running program.
class symbolizer {
 public:
  /// Throws std::runtime_error, naming the file and the cause, if it cannot be read; a program
  /// built without exceptions terminates. `debug_dirs` are searched before /usr/lib/debug.
  explicit symbolizer(const std::string& path, const std::vector<std::string>& debug_dirs = {}) {
    std::vector<const char*> folders;
    folders.reserve(debug_dirs.size());
    for (const std::string& folder : debug_dirs) folders.push_back(folder.c_str());
    const unspool_symbolizer_options options{sizeof options, folders.data(), folders.size()};
    const char* error = nullptr;
    handle_.reset(unspool_symbolizer_open(path.c_str(), &options, &error));
#ifdef __cpp_exceptions
    if (!handle_) throw std::runtime_error(path + ": " + error);
#else
    if (!handle_) std::terminate();
#endif
  }

  /// The frames at an address as the file spells it, innermost first; never none.
  std::vector<frame> frames_at(std::uint64_t address,
                               unspool_address_kind kind = UNSPOOL_EXACT_ADDRESS) const {
    return detail::collect_frames([&](unspool_frame_callback callback, void* context) {
      return unspool_symbolizer_lookup(handle_.get(), address, kind, callback, context);
    });
  }

 private:
  struct closer {
    void operator()(unspool_symbolizer* handle) const noexcept { unspool_symbolizer_close(handle); }
  };

  std::unique_ptr<unspool_symbolizer, closer> handle_;
};

}  // namespace unspool

#endif
