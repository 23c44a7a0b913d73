#include "base/page_set.hpp"

namespace unspool {

bool PageSet::insert(AddressRange range) {
  return for_each_word(range, [this](uint64_t index, uint64_t bits) {
    Branch* branch = branches_[index / leaf_words / fan_out].get();
    Leaf* leaf = branch ? branch->leaves[index / leaf_words % fan_out].get() : nullptr;
    if (leaf != nullptr) leaf->words[index % leaf_words].fetch_or(bits);
    return leaf != nullptr;
  });
}

void PageSet::erase(AddressRange range) {
  for_each_word(range, [this](uint64_t index, uint64_t bits) {
    // Reading first keeps the line shared among threads when there is nothing to erase.
    Word* word = find(index);
    if (word != nullptr && (word->load(std::memory_order_relaxed) & bits) != 0)
      word->fetch_and(~bits);
    return true;
  });
}

}  // namespace unspool
