#pragma once

#include "base/bytes.hpp"

namespace unspool {

/// Reads untrusted bytes in order. A read past the end gives zero and moves to the end, where
/// `ok()` stays false, so a decoder checks once after a record. Signal-safe.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(Bytes bytes, std::endian order = std::endian::little)
      : begin_(bytes.data()),
        next_(begin_),
        end_(begin_ + bytes.size()),
        swap_(order != std::endian::native) {}

  bool ok() const { return !failed_; }
  bool at_end() const { return next_ == end_; }
  size_t offset() const { return static_cast<size_t>(next_ - begin_); }
  size_t remaining() const { return static_cast<size_t>(end_ - next_); }
  Bytes rest() const { return {next_, end_}; }
  std::endian order() const { return swap_ ? std::endian::big : std::endian::little; }

  void fail() {
    failed_ = true;
    next_ = end_;
  }

  void seek(uint64_t position) {
    if (failed_ || position > static_cast<size_t>(end_ - begin_)) return fail();
    next_ = begin_ + position;
  }

  void skip(uint64_t count) {
    if (count > remaining()) [[unlikely]]
      return fail();
    next_ += count;
  }

  template <class T>
  T read() {
    if (sizeof(T) > remaining()) [[unlikely]] {
      fail();
      return 0;
    }
    const T value = load<T>(next_);
    next_ += sizeof(T);
    return swap_ ? byte_swap(value) : value;
  }

  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }

  /// An unsigned integer of 1 to 8 bytes.
  uint64_t sized(size_t size) {
    if (size == 8) return u64();
    if (size == 4) return u32();
    if (size == 0 || size > 8) fail();
    uint64_t value = 0;
    unsigned shift = 0;
    for (const uint8_t byte : bytes(size)) {
      value = swap_ ? value << 8 | byte : value | uint64_t{byte} << shift;
      shift += 8;
    }
    return value;
  }

  uint64_t uleb128() {
    if (next_ != end_ && *next_ < 0x80) [[likely]]
      return *next_++;
    return leb128(false);
  }

  int64_t sleb128() { return static_cast<int64_t>(leb128(true)); }

  Bytes bytes(uint64_t count) {
    const uint8_t* start = next_;
    skip(count);
    return failed_ ? Bytes() : Bytes(start, count);
  }

  /// A terminated string. The terminator is consumed, and follows the view in memory.
  std::string_view string() {
    const size_t length = as_text(rest()).find('\0');
    if (length == std::string_view::npos) {
      fail();
      return {};
    }
    return as_text(bytes(length + 1).first(length));
  }

  /// Consumes `count` bytes and returns a reader over them alone.
  ByteReader sub_reader(uint64_t count) {
    ByteReader reader(bytes(count), order());
    reader.failed_ = failed_;
    return reader;
  }

 private:
  uint64_t leb128(bool is_signed) {
    uint64_t value = 0;
    for (uint64_t shift = 0; next_ != end_;) {
      const uint8_t byte = *next_++;
      if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
      shift += 7;
      if (byte >= 0x80) continue;
      if (is_signed && shift < 64 && (byte & 0x40) != 0) value |= ~uint64_t{0} << shift;
      return value;
    }
    fail();
    return 0;
  }

  const uint8_t* begin_ = nullptr;
  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
  bool swap_ = false;
  bool failed_ = false;
};

}  // namespace unspool
