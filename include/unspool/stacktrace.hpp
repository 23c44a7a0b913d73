// unspool's C++ API, shaped like std::stacktrace. Capturing stores only addresses; names are looked
// up when asked for. All of it is thread-safe. It allocates, so in a signal handler use the C API.
#ifndef UNSPOOL_STACKTRACE_HPP
#define UNSPOOL_STACKTRACE_HPP

#include <unspool/unspool.h>
#include <unspool/unwinder.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <ostream>
#include <string>
#include <unspool/crash.hpp>
#include <unspool/symbolizer.hpp>
#include <utility>
#include <vector>

#if __has_include(<version>)
#include <version>
#endif
#ifdef __cpp_lib_three_way_comparison
#include <compare>
#endif
#ifdef __cpp_lib_format
#include <concepts>
#include <format>
#include <string_view>
#endif

namespace unspool {

/// One frame on the stack, which stands for several calls if some were inlined.
class stacktrace_entry {
 public:
  using native_handle_type = std::uintptr_t;

  constexpr stacktrace_entry() noexcept = default;
  constexpr explicit stacktrace_entry(native_handle_type return_address) noexcept
      : address_(return_address) {}

  constexpr native_handle_type native_handle() const noexcept { return address_; }
  constexpr explicit operator bool() const noexcept { return address_ != 0; }

  /// The calls at this address, innermost first; never none.
  std::vector<frame> frames() const { return frames_at(address_, UNSPOOL_RETURN_ADDRESS); }

  /// These three describe the innermost of them.
  std::string description() const { return frames().front().function(); }
  std::string source_file() const { return frames().front().file(); }
  std::uint_least32_t source_line() const { return frames().front().line(); }

  friend constexpr bool operator==(stacktrace_entry left, stacktrace_entry right) noexcept {
    return left.address_ == right.address_;
  }
#ifdef __cpp_lib_three_way_comparison
  friend constexpr std::strong_ordering operator<=>(stacktrace_entry left,
                                                    stacktrace_entry right) noexcept {
    return left.address_ <=> right.address_;
  }
#else
  friend constexpr bool operator<(stacktrace_entry left, stacktrace_entry right) noexcept {
    return left.address_ < right.address_;
  }
  friend constexpr bool operator!=(stacktrace_entry left, stacktrace_entry right) noexcept {
    return !(left == right);
  }
  friend constexpr bool operator>(stacktrace_entry left, stacktrace_entry right) noexcept {
    return right < left;
  }
  friend constexpr bool operator<=(stacktrace_entry left, stacktrace_entry right) noexcept {
    return !(right < left);
  }
  friend constexpr bool operator>=(stacktrace_entry left, stacktrace_entry right) noexcept {
    return !(left < right);
  }
#endif

 private:
  native_handle_type address_ = 0;
};

/// How `to_string` writes a trace. unspool.h says more of each.
struct print_options {
  /// One line stands for each run of frames in the standard library or system headers.
  bool fold = false;
  /// Names are shortened to keep a line within 240 bytes.
  bool short_names = false;
  /// Source files go without their folders.
  bool base_names = false;
  /// If set, only the frames that it accepts are written.
  std::function<bool(const frame&)> filter = {};
};

/// The frames of a stack, innermost first.
class stacktrace {
 public:
  using value_type = stacktrace_entry;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using const_reference = const value_type&;
  using reference = const_reference;
  using const_iterator = std::vector<value_type>::const_iterator;
  using iterator = const_iterator;
  using const_reverse_iterator = std::vector<value_type>::const_reverse_iterator;
  using reverse_iterator = const_reverse_iterator;

  stacktrace() noexcept = default;

  /// The caller's stack, without its `skip` innermost frames and no deeper than `max_depth`.
#if __has_cpp_attribute(clang::not_tail_called)
  [[clang::not_tail_called]]
#endif
  [[gnu::noinline]] static stacktrace current(size_type skip = 0, size_type max_depth = SIZE_MAX) {
    stacktrace trace;
    buffer addresses(max_depth);
    size_type count = 0;
    // Called from here and not from a helper, so that there is exactly one frame to leave out.
    do {
      count = unspool_capture(addresses.data(), addresses.capacity(), std::max(skip, skip + 1),
                              &trace.walk_);
    } while (trace.walk_.stop == UNSPOOL_STOP_BUFFER_FULL && addresses.grow());
    trace.assign(addresses.data(), count);
    return trace;
  }

  /// Where the exception that is being handled was first thrown; empty if there is none.
  /// A program that calls this links the CMake target unspool::exceptions.
  static stacktrace from_current_exception() {
    stacktrace trace;
    buffer addresses(SIZE_MAX);
    size_type count = 0;
    do {
      count = unspool_capture_current_exception(addresses.data(), addresses.capacity());
    } while (count == addresses.capacity() && addresses.grow());
    trace.assign(addresses.data(), count);
    return trace;
  }

  /// The stack of a suspended fiber, from its saved registers or its ucontext_t; see unwinder.h.
  static stacktrace from_fiber(const unspool_registers& saved, size_type max_depth = SIZE_MAX) {
    return from_start(unspool_capture_fiber, &saved, max_depth);
  }
  static stacktrace from_fiber_context(const void* context, size_type max_depth = SIZE_MAX) {
    return from_start(unspool_capture_fiber_context, context, max_depth);
  }

  /// A trace of return addresses that this process has stored, from `addresses`, unspool_capture or
  /// backtrace. Their libraries must still be loaded. `walk` is the capture's, and may be null.
  static stacktrace from_addresses(const std::uintptr_t* all, size_type count,
                                   const unspool_walk* walk = nullptr) {
    stacktrace trace;
    trace.assign(all, count);
    if (walk != nullptr) trace.walk_ = *walk;
    return trace;
  }
  static stacktrace from_addresses(void* const* all, size_type count) {
    stacktrace trace;
    trace.entries_.reserve(count);
    for (size_type index = 0; index < count; ++index)
      trace.entries_.emplace_back(reinterpret_cast<std::uintptr_t>(all[index]));
    return trace;
  }

  const_iterator begin() const noexcept { return entries_.begin(); }
  const_iterator end() const noexcept { return entries_.end(); }
  const_iterator cbegin() const noexcept { return begin(); }
  const_iterator cend() const noexcept { return end(); }
  const_reverse_iterator rbegin() const noexcept { return entries_.rbegin(); }
  const_reverse_iterator rend() const noexcept { return entries_.rend(); }
  bool empty() const noexcept { return entries_.empty(); }
  size_type size() const noexcept { return entries_.size(); }
  const_reference operator[](size_type index) const { return entries_[index]; }
  const_reference at(size_type index) const { return entries_.at(index); }

  /// Why the walk ended.
  unspool_stop stop_reason() const noexcept { return walk_.stop; }

  std::vector<std::uintptr_t> addresses() const {
    std::vector<std::uintptr_t> all(size());
    std::transform(begin(), end(), all.begin(), std::mem_fn(&value_type::native_handle));
    return all;
  }

  /// Every call with its name, inlined ones included, innermost first.
  std::vector<frame> frames() const {
    const std::vector<std::uintptr_t> all = addresses();
    std::vector<frame> result;
    for (size_type index = 0; index < all.size(); ++index) {
      for (frame& found : frames_at(all[index], unspool_kind_at(all.data(), index, &walk_))) {
        result.push_back(std::move(found));
      }
    }
    return result;
  }

  friend bool operator==(const stacktrace& left, const stacktrace& right) noexcept {
    return left.entries_ == right.entries_;
  }
  // Shorter traces come first, as with std::stacktrace.
#ifdef __cpp_lib_three_way_comparison
  friend std::strong_ordering operator<=>(const stacktrace& left,
                                          const stacktrace& right) noexcept {
    return left.size() != right.size() ? left.size() <=> right.size()
                                       : left.entries_ <=> right.entries_;
  }
#else
  friend bool operator<(const stacktrace& left, const stacktrace& right) noexcept {
    return left.size() != right.size() ? left.size() < right.size()
                                       : left.entries_ < right.entries_;
  }
  friend bool operator!=(const stacktrace& left, const stacktrace& right) noexcept {
    return !(left == right);
  }
  friend bool operator>(const stacktrace& left, const stacktrace& right) noexcept {
    return right < left;
  }
  friend bool operator<=(const stacktrace& left, const stacktrace& right) noexcept {
    return !(right < left);
  }
  friend bool operator>=(const stacktrace& left, const stacktrace& right) noexcept {
    return !(left < right);
  }
#endif

  friend std::string to_string(const stacktrace& trace, const print_options& options);

 private:
  /// Room for addresses, on the stack unless the trace is deep.
  class buffer {
   public:
    explicit buffer(size_type limit) : limit_(limit) {}

    std::uintptr_t* data() { return large_.empty() ? small_ : large_.data(); }
    size_type capacity() const {
      return std::min(limit_, std::max(std::size(small_), large_.size()));
    }
    bool grow() {
      if (capacity() == limit_) return false;
      large_.resize(std::min(limit_, capacity() * 8));
      return true;
    }

   private:
    size_type limit_;
    std::uintptr_t small_[128];
    std::vector<std::uintptr_t> large_;
  };

  template <class Capture, class Start>
  static stacktrace from_start(Capture capture, Start start, size_type max_depth) {
    stacktrace trace;
    buffer addresses(max_depth);
    size_type count = 0;
    do {
      count = capture(start, addresses.data(), addresses.capacity(), &trace.walk_);
    } while (trace.walk_.stop == UNSPOOL_STOP_BUFFER_FULL && addresses.grow());
    trace.assign(addresses.data(), count);
    return trace;
  }

  void assign(const std::uintptr_t* all, size_type count) {
    entries_ = std::vector<value_type>(all, all + count);
  }

  std::vector<value_type> entries_;
  unspool_walk walk_{};
};

/// A numbered line for each call, as unspool_print_with writes them.
inline std::string to_string(const stacktrace& trace, const print_options& options) {
  const std::vector<std::uintptr_t> addresses = trace.addresses();
  unspool_walk walk = trace.walk_;
  // The caller asked for that depth.
  if (walk.stop == UNSPOOL_STOP_BUFFER_FULL) walk.stop = UNSPOOL_STOP_END_OF_STACK;
  // An exception must not pass through the library, so the filter is asked beforehand, and the
  // callback only fills what is there.
  struct verdicts {
    std::vector<bool> all;
    std::size_t next;
  } wanted{{}, 0};
  unspool_print_options plain{sizeof plain, 0, nullptr, &wanted};
  if (options.fold) plain.flags |= UNSPOOL_PRINT_FOLD;
  if (options.short_names) plain.flags |= UNSPOOL_PRINT_SHORT_NAMES;
  if (options.base_names) plain.flags |= UNSPOOL_PRINT_BASE_NAMES;
  if (options.filter) {
    for (const frame& call : trace.frames()) wanted.all.push_back(options.filter(call));
    plain.filter = [](const unspool_frame*, void* context) {
      verdicts& from = *static_cast<verdicts*>(context);
      return from.next == from.all.size() || from.all[from.next++] ? 1 : 0;
    };
  }
  struct sink {
    std::string text;
    std::size_t length;
  } out{std::string(addresses.size() * 160, '\0'), 0};
  const unspool_text_callback append = [](const char* text, std::size_t length, void* context) {
    sink& into = *static_cast<sink*>(context);
    if (into.length + length <= into.text.size())
      std::copy_n(text, length, &into.text[into.length]);
    into.length += length;
    return 0;
  };
  for (bool fits = false; !fits; out.text.resize(out.length)) {
    out.length = wanted.next = 0;
    unspool_format_with(addresses.data(), addresses.size(), &walk, &plain, append, &out);
    fits = out.length <= out.text.size();
  }
  return std::move(out.text);
}

inline std::string to_string(const stacktrace& trace) { return to_string(trace, print_options()); }

/// "function at file:line", or as much of that as is known.
inline std::string to_string(const frame& call) {
  std::string text = call.function().empty() ? "??" : call.function();
  if (!call.file().empty()) text += " at " + call.file() + ':' + std::to_string(call.line());
  return text;
}

inline std::string to_string(const stacktrace_entry& entry) {
  return to_string(entry.frames().front());
}

inline std::ostream& operator<<(std::ostream& out, const stacktrace& trace) {
  return out << to_string(trace);
}
inline std::ostream& operator<<(std::ostream& out, const stacktrace_entry& entry) {
  return out << to_string(entry);
}
inline std::ostream& operator<<(std::ostream& out, const frame& call) {
  return out << to_string(call);
}

namespace detail {

/// Formats a value as its `to_string`, with the options for text. `Base` is the formatter of a
/// string view, from fmt or the standard library.
template <class Base, class View>
struct text_formatter : Base {
  template <class Value, class Context>
  auto format(const Value& value, Context& context) const -> decltype(context.out()) {
    // Before version 8, fmt's `format` is not const.
    Base options = *this;
    return options.format(View(unspool::to_string(value)), context);
  }
};

}  // namespace detail
}  // namespace unspool

#ifdef __cpp_lib_format
// Partial specializations, so that a program's own take their place and do not clash.
template <std::same_as<char> Char>
struct std::formatter<unspool::stacktrace, Char>
    : unspool::detail::text_formatter<std::formatter<std::string_view>, std::string_view> {};
template <std::same_as<char> Char>
struct std::formatter<unspool::stacktrace_entry, Char>
    : unspool::detail::text_formatter<std::formatter<std::string_view>, std::string_view> {};
template <std::same_as<char> Char>
struct std::formatter<unspool::frame, Char>
    : unspool::detail::text_formatter<std::formatter<std::string_view>, std::string_view> {};
#endif

template <>
struct std::hash<unspool::stacktrace_entry> {
  std::size_t operator()(const unspool::stacktrace_entry& entry) const noexcept {
    return std::hash<std::uintptr_t>()(entry.native_handle());
  }
};

template <>
struct std::hash<unspool::stacktrace> {
  std::size_t operator()(const unspool::stacktrace& trace) const noexcept {
    std::size_t mixed = trace.size();
    for (const unspool::stacktrace_entry& entry : trace) {
      mixed = (mixed ^ entry.native_handle()) * 0x9e3779b97f4a7c15;
      mixed ^= mixed >> 32;
    }
    return mixed;
  }
};

#endif
