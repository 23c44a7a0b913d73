#include "sampling/store.hpp"

#include <new>

#include "base/hash.hpp"

namespace unspool::sampling {
namespace {

/// Far more than the keys of a full store share a bucket. It ends a circle that damage has made.
constexpr int longest_list = 1024;

std::atomic<RecordId>& bucket_of(StoreHeader& header, uint64_t key) {
  return header.buckets[(key >> 40) % StoreHeader::bucket_count];
}

}  // namespace

StoreHeader& format_store(void* memory, uint64_t size) {
  auto& header = *static_cast<StoreHeader*>(memory);
  header.magic = StoreHeader::expected_magic;
  header.size = size;
  header.used = sizeof header;
  return header;
}

bool Store::open(Address first_part, MapMore map_more) {
  const auto& found = *to_pointer<const StoreHeader>(first_part);
  const uint64_t size = found.size;
  if (found.magic != StoreHeader::expected_magic || !std::has_single_bit(size) ||
      size < min_store_size || size > max_store_size) {
    return false;
  }
  views_[0] = first_part;
  map_more_ = map_more;
  size_ = size;
  return true;
}

uint8_t* Store::reach(uint64_t offset, uint64_t size) {
  if (offset < sizeof(StoreHeader) || offset % word_size != 0 ||
      !AddressRange{0, size_}.contains(offset, size)) {
    return nullptr;
  }
  const auto index = static_cast<size_t>(std::bit_width((offset + size - 1) / min_store_size));
  Address view = views_[index].load(std::memory_order_acquire);
  if (view == 0) [[unlikely]] {
    // Of two threads that race here, one leaves a mapping behind that nothing touches again.
    view = map_more_(views_[0], min_store_size << index);
    if (view == 0) return nullptr;
    views_[index].store(view, std::memory_order_release);
  }
  return to_pointer<uint8_t>(view + offset);
}

void* Store::first_field(RecordId record) {
  return reach(record * word_size + sizeof(RecordHead), word_size);
}

uint64_t Store::key_of(RecordKind kind, std::initializer_list<Bytes> parts) {
  uint64_t key = mix(static_cast<uint64_t>(kind));
  for (const Bytes part : parts) key = mix(key, part);
  return key;
}

RecordId Store::find(uint64_t key) {
  return find_from(bucket_of(header(), key).load(std::memory_order_acquire), key);
}

RecordId Store::find_from(RecordId first, uint64_t key) {
  RecordId record = first;
  for (int steps = 0; record != 0 && steps < longest_list; ++steps) {
    const uint8_t* bytes = reach(record * word_size, sizeof(RecordHead));
    if (bytes == nullptr) break;
    const auto head = load<RecordHead>(bytes);
    if (head.key == key) return record;
    record = head.next_in_bucket;
  }
  return 0;
}

RecordId Store::add(uint64_t key, RecordKind kind, std::initializer_list<Bytes> parts,
                    uint64_t limit) {
  uint64_t size = 0;
  for (const Bytes part : parts) size += part.size();
  const uint64_t whole = align_up(sizeof(RecordHead) + size, word_size);
  if (size > UINT16_MAX) return 0;
  uint64_t offset = header().used.load(std::memory_order_relaxed);
  uint8_t* bytes = nullptr;
  do {
    bytes = offset + whole <= limit ? reach(offset, whole) : nullptr;
    if (bytes == nullptr) return 0;
  } while (!header().used.compare_exchange_weak(offset, offset + whole));

  auto* head = new (bytes) RecordHead{key, 0, kind, static_cast<uint16_t>(size)};
  bytes += sizeof(RecordHead);
  for (const Bytes part : parts) bytes = std::ranges::copy(part, bytes).out;
  const auto record = static_cast<RecordId>(offset / word_size);
  std::atomic<RecordId>& bucket = bucket_of(header(), key);
  head->next_in_bucket = bucket;
  do {
    if (const RecordId rival = find_from(head->next_in_bucket, key)) return rival;
  } while (!bucket.compare_exchange_strong(head->next_in_bucket, record));

  if (kind == RecordKind::module || kind == RecordKind::generated) {
    auto& earlier = *reinterpret_cast<RecordId*>(head + 1);
    earlier = header().latest_news;
    while (!header().latest_news.compare_exchange_weak(earlier, record)) {
    }
  }
  return record;
}

bool Store::count_below(uint64_t limit, RecordId thread, std::span<const PackedFrame> frames,
                        uint64_t samples) {
  constexpr size_t step = FramesRecord::max_frames;
  const auto part = [&](size_t index) {
    return frames.subspan(index * step, std::min(step, frames.size() - index * step));
  };
  // A key stands for all the frames down to there. So the search can start from the whole stack,
  // and a stack that has been seen takes one look-up at any depth.
  uint64_t keys[max_depth / step];
  const size_t part_count = (frames.size() + step - 1) / step;
  uint64_t key = mix(thread);
  for (size_t index = 0; index < part_count; ++index) {
    for (const PackedFrame frame : part(index)) key = mix(mix(key) + frame.bits());
    keys[index] = key;
  }
  // Most new stacks differ near their top, so the steps start short, and never pass the middle.
  size_t known = 0;
  RecordId record = 0;
  for (size_t most = part_count, back = 0; known < most; back = 2 * back + 1) {
    const size_t tried = most - std::min(back, (most - known) / 2);
    if (const RecordId found = find(keys[tried - 1])) {
      known = tried;
      record = found;
    } else {
      most = tried - 1;
    }
  }
  for (; known < part_count; ++known) {
    const FramesRecord fields{0, known == 0 ? thread : record};
    const Bytes tail(reinterpret_cast<const uint8_t*>(part(known).data()),
                     part(known).size_bytes());
    record = add(keys[known], FramesRecord::kind, {bytes_of(fields), tail}, limit);
    if (record == 0) return false;
  }
  auto* counter = static_cast<uint64_t*>(first_field(record));
  if (counter != nullptr) __atomic_fetch_add(counter, samples, __ATOMIC_RELAXED);
  return counter != nullptr;
}

void Store::count(RecordId thread, std::span<const PackedFrame> frames, uint64_t samples) {
  if (thread != 0 && !frames.empty() && frames.size() <= max_depth) {
    if (count_below(size_ - size_ / 8, thread, frames, samples)) return;
    const PackedFrame shortened[] = {{}, frames.back()};
    if (count_below(size_, thread, shortened, samples)) {
      tallies().shortened += samples;
      return;
    }
  }
  tallies().lost += samples;
}

}  // namespace unspool::sampling
