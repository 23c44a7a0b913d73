#pragma once

#include <utility>

#include "base/writer.hpp"

// Writes JSON as it goes. Signal-safe.

namespace unspool::report {

/// An array or object, which is closed on destruction.
class JsonList {
 public:
  explicit JsonList(Writer& out, std::string_view brackets = "[]")
      : out_(out), close_(brackets[1]) {
    out_.character(brackets[0]);
  }
  JsonList(const JsonList&) = delete;
  JsonList& operator=(const JsonList&) = delete;
  ~JsonList() { out_.character(close_); }

  Writer& next() { return out_.text(std::exchange(is_empty_, false) ? "" : ","); }

 private:
  Writer& out_;
  char close_;
  bool is_empty_ = true;
};

/// Leaves out empty text and false flags.
class JsonObject {
 public:
  explicit JsonObject(Writer& out) : members_(out, "{}") {}

  Writer& key(std::string_view name) { return members_.next().json_string(name).character(':'); }
  void text(std::string_view name, std::string_view value) {
    if (!value.empty()) key(name).json_string(value);
  }
  void flag(std::string_view name, bool value) {
    if (value) key(name).text("true");
  }
  /// A string, since many readers of JSON keep only 53 bits of a number.
  void address(std::string_view name, uint64_t value) {
    key(name).text("\"0x").hex(value).character('"');
  }
  void bytes(std::string_view name, Bytes value) {
    if (!value.empty()) key(name).character('"').hex_bytes(value).character('"');
  }

 private:
  JsonList members_;
};

}  // namespace unspool::report
