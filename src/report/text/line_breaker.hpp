#pragma once

#include "base/writer.hpp"

namespace unspool::report {

/// The most bytes on a line of a report that is not full, without the codes for colour.
inline constexpr size_t longest_line = 240;

/// Passes text on, and breaks each line that is longer than that, at a space if there is one near.
/// All has been passed on once it is destroyed. Signal-safe.
class LineBreaker final : public Writer {
 public:
  LineBreaker(Writer& out, bool is_on) : Writer(storage_), out_(out), is_on_(is_on) {}
  ~LineBreaker();

 private:
  Status drain(std::string_view chars) override;
  void add(char letter);
  void pass_word_on();

  Writer& out_;
  bool is_on_;
  char storage_[128];
  /// The word that has not been passed on, with the space before it. A long one goes in pieces.
  char word_[64];
  size_t word_size_ = 0;
  size_t column_ = 0;
  bool is_in_color_code_ = false;
};

}  // namespace unspool::report
