#include "process/core/core_arguments.hpp"

#include <elf.h>

#include <algorithm>

#include "base/text.hpp"

namespace unspool::process {
namespace {

/// The arguments' texts, which lie one after another.
struct Texts {
  Address first = UINT64_MAX;
  uint64_t count = 0;
};

/// The kernel starts a stack with, from low to high: the number of arguments, their addresses, a
/// null, the addresses of the environment, a null, the auxiliary vector, AT_RANDOM's bytes, and the
/// texts, of which AT_EXECFN's is the last. The program may have reordered the addresses.
Texts find_texts(const CoreNotes& notes, Memory& memory) {
  constexpr size_t most_words = size_t{1} << 20;
  const AddressRange all_texts{notes.auxiliary(AT_RANDOM), notes.auxiliary(AT_EXECFN)};
  Address place = align_down(all_texts.start, sizeof place);
  Texts run;
  bool is_before_null = false;
  uint64_t word = 0;
  for (size_t left = most_words; left > 0 && memory.read_word(place -= sizeof word, word); --left) {
    if (all_texts.contains(word)) {
      run = {std::min(run.first, word), run.count + 1};
    } else if (is_before_null && word != 0 && word == run.count) {
      return run;
    } else {
      run = {};
      is_before_null = word == 0;
    }
  }
  return {};
}

}  // namespace

std::string_view read_core_arguments(const CoreNotes& notes, Memory& memory,
                                     std::span<char> buffer) {
  const Texts texts = find_texts(notes, memory);
  const std::span<uint8_t> bytes(reinterpret_cast<uint8_t*>(buffer.data()), buffer.size());
  const std::string_view read(buffer.data(),
                              texts.count != 0 ? memory.fetch(texts.first, bytes) : 0);
  std::string_view rest = read;
  for (uint64_t left = texts.count; left > 0 && !rest.empty(); --left) take_until(rest, '\0');
  // What a title has left empty, so that it does not pass for empty arguments.
  rest = drop_chars(rest, rest.find_first_not_of('\0'));
  if (!read.empty()) return first_chars(read, read.size() - rest.size());

  const std::string_view start = first_chars(notes.arguments, buffer.size());
  std::ranges::replace_copy(start, buffer.begin(), ' ', '\0');
  return {buffer.data(), start.size()};
}

}  // namespace unspool::process
