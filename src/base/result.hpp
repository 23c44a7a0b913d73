#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

namespace unspool {

/// What callers branch on. The details are in `Error::message`.
enum class ErrorKind : uint8_t {
  not_found,    ///< The thing asked for is absent, which need not be a fault.
  truncated,    ///< The input ends early.
  malformed,    ///< The input contradicts its format.
  unsupported,  ///< Valid input that we do not read.
  left_out,     ///< Reading it takes a library that this build lacks.
  bad_version,  ///< A format version that we do not know.
  too_large,    ///< A documented limit is exceeded.
  mismatch,     ///< A file is not the one asked for.
  unreadable,   ///< The process's memory or register cannot be read.
  no_memory,
  system,  ///< A system call failed.
};

struct Error {
  ErrorKind kind;
  const char* message;  ///< Static text in lower case, such as "not an ELF file".
  int code = 0;         ///< errno, or the error that a caller's callback returned.
};

inline constexpr Error out_of_memory{ErrorKind::no_memory, "out of memory", ENOMEM};

constexpr bool is_out_of_descriptors(const Error& error) {
  return error.code == EMFILE || error.code == ENFILE;
}

/// Whether trying again later may succeed, so that the failure must not be remembered.
constexpr bool is_transient(const Error& error) {
  return error.kind == ErrorKind::no_memory || is_out_of_descriptors(error);
}

/// A value or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  constexpr Result(T value) : value_(std::move(value)) {}
  constexpr Result(Error error) : error_(error) {}

  constexpr explicit operator bool() const { return value_.has_value(); }
  constexpr T& operator*() { return *value_; }
  constexpr const T& operator*() const { return *value_; }
  constexpr T* operator->() { return &*value_; }
  constexpr const T* operator->() const { return &*value_; }
  constexpr T value_or(T fallback) const { return value_.value_or(std::move(fallback)); }
  constexpr const Error& error() const { return error_; }

 private:
  std::optional<T> value_;
  Error error_{};
};

/// Success, which is written `return {};`, or the reason for failure.
template <>
class [[nodiscard]] Result<void> {
 public:
  constexpr Result() = default;
  constexpr Result(Error error) : error_(error) {}

  constexpr explicit operator bool() const { return error_.message == nullptr; }
  constexpr const Error& error() const { return error_; }

 private:
  Error error_{};
};

using Status = Result<void>;

}  // namespace unspool

/// Returns the error of a failed result from the enclosing function.
#define UNSPOOL_CHECK(...)                                           \
  do {                                                               \
    if (const auto& checked_result = (__VA_ARGS__); !checked_result) \
      return checked_result.error();                                 \
  } while (false)

/// Declares `name` as the value of a result, or returns its error from the enclosing function.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator.
#define UNSPOOL_TRY(name, ...)                      \
  auto name##_result = (__VA_ARGS__);               \
  if (!name##_result) return name##_result.error(); \
  auto& name = *name##_result
// NOLINTEND(bugprone-macro-parentheses)
