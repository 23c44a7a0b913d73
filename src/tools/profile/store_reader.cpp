#include "tools/profile/store_reader.hpp"

#include <algorithm>
#include <utility>

#include "base/loop_check.hpp"

namespace unspool::tools {

using sampling::RecordHead;
using sampling::RecordId;
using sampling::word_size;

std::optional<RecordHead> StoreReader::head_of(RecordId record) const {
  const std::optional<Bytes> bytes = slice(memory_, record * word_size, sizeof(RecordHead));
  if (!bytes || record * word_size < sizeof(sampling::StoreHeader)) return std::nullopt;
  return load<RecordHead>(bytes->data());
}

Bytes StoreReader::contents(RecordId record, sampling::RecordKind kind) const {
  const std::optional<RecordHead> head = head_of(record);
  if (!head || head->kind != kind) return {};
  return slice(memory_, record * word_size + sizeof(RecordHead), head->size).value_or(Bytes());
}

std::vector<RecordId> StoreReader::take_news() {
  std::vector<RecordId> news;
  LoopCheck loops;
  for (RecordId record = header().latest_news.exchange(0); head_of(record) && loops.pass(record);) {
    news.push_back(record);
    const auto link = slice(memory_, record * word_size + sizeof(RecordHead), sizeof(RecordId));
    record = link ? load<RecordId>(link->data()) : 0;
  }
  std::ranges::reverse(news);
  return news;
}

std::vector<RecordId> StoreReader::list() const {
  std::vector<RecordId> records;
  std::vector<bool> is_listed(memory_.size() / word_size);
  for (const std::atomic<RecordId>& bucket : header().buckets) {
    for (RecordId record = bucket;;) {
      const std::optional<RecordHead> head = head_of(record);
      if (!head || is_listed[record]) break;
      is_listed[record] = true;
      records.push_back(std::exchange(record, head->next_in_bucket));
    }
  }
  std::ranges::sort(records);
  return records;
}

}  // namespace unspool::tools
