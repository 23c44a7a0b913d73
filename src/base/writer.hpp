#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/bytes.hpp"
#include "base/result.hpp"

namespace unspool {

/// Formats text into a buffer, and hands each full buffer to `drain`. After the first failure
/// the rest is dropped. Signal-safe; for one thread at a time.
class Writer {
 public:
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  Writer& text(std::string_view chars);
  Writer& character(char letter) { return text({&letter, 1}); }
  Writer& decimal(uint64_t value);
  Writer& signed_decimal(int64_t value);
  /// Lower case, with no prefix.
  Writer& hex(uint64_t value, size_t min_digits = 1);
  /// Two digits for each byte, as build IDs are spelled.
  Writer& hex_bytes(Bytes bytes);
  /// Text from untrusted input: control characters and invalid UTF-8 become `\xNN`.
  Writer& printable(std::string_view chars);
  /// A JSON string with its quotes. Invalid UTF-8 becomes U+FFFD.
  Writer& json_string(std::string_view chars);

  /// Drains the buffer, and returns the first failure so far.
  Status flush();

 protected:
  explicit Writer(std::span<char> buffer) : buffer_(buffer) {}
  ~Writer() = default;

  virtual Status drain(std::string_view chars) = 0;

  std::span<char> buffer_;
  size_t used_ = 0;
  Status status_;
};

/// Writes to a descriptor, and flushes on destruction.
class DescriptorWriter final : public Writer {
 public:
  DescriptorWriter(int descriptor, std::span<char> buffer)
      : Writer(buffer), descriptor_(descriptor) {}
  ~DescriptorWriter() { static_cast<void>(flush()); }

 private:
  Status drain(std::string_view chars) override;

  int descriptor_;
};

/// Builds a terminated string in the caller's buffer, which must hold at least two characters.
class StringWriter : public Writer {
 public:
  explicit StringWriter(std::span<char> buffer) : Writer(buffer.first(buffer.size() - 1)) {}

  /// False if the text was cut short.
  bool fits() const { return static_cast<bool>(status_); }
  /// Ends it with "..." in that case, which needs room for three characters.
  void mark_if_cut();
  std::string_view view() const { return {buffer_.data(), used_}; }
  const char* c_str() {
    buffer_.data()[used_] = '\0';
    return buffer_.data();
  }
  void clear() {
    used_ = 0;
    status_ = {};
  }

 private:
  Status drain(std::string_view chars) final;
};

/// A `StringWriter` that brings its own buffer.
template <size_t capacity>
class FixedString final : private std::array<char, capacity>, public StringWriter {
 public:
  FixedString() : StringWriter({std::array<char, capacity>::data(), capacity}) {}
};

}  // namespace unspool
