#include "report/text/line_breaker.hpp"

#include <utility>

namespace unspool::report {

LineBreaker::~LineBreaker() {
  static_cast<void>(flush());
  pass_word_on();
}

Status LineBreaker::drain(std::string_view chars) {
  if (is_on_) {
    for (const char letter : chars) add(letter);
  } else {
    out_.text(chars);
  }
  return {};
}

void LineBreaker::add(char letter) {
  if (is_in_color_code_ || letter == '\033' || letter == '\n') {
    pass_word_on();
    out_.character(letter);
    is_in_color_code_ = letter != 'm' && letter != '\n';
    if (letter == '\n') column_ = 0;
    return;
  }
  constexpr size_t longest_character = 4;
  const bool starts_character = (letter & 0xc0) != 0x80;
  const size_t room = sizeof word_ - word_size_;
  if (letter == ' ' || room < (starts_character ? longest_character : 1)) pass_word_on();
  word_[word_size_++] = letter;
}

void LineBreaker::pass_word_on() {
  constexpr std::string_view indent = "          ";
  std::string_view word(word_, std::exchange(word_size_, 0));
  if (column_ + word.size() > longest_line) {
    out_.character('\n').text(indent);
    column_ = indent.size();
    if (word.starts_with(' ')) word.remove_prefix(1);
  }
  out_.text(word);
  column_ += word.size();
}

}  // namespace unspool::report
