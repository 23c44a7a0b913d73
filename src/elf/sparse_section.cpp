#include "elf/sparse_section.hpp"

#include <algorithm>

namespace unspool::elf {
namespace {

constexpr size_t page_size = 4096;
constexpr size_t block_size = size_t{256} << 10;
constexpr size_t pages_per_block = block_size / page_size;
constexpr size_t megabyte = size_t{1} << 20;
/// The saved states take at most this fraction of the section's size.
constexpr size_t bytes_per_saved_byte = 8;

size_t count_of(uint64_t size, size_t unit) { return (size + unit - 1) / unit; }

}  // namespace

Result<SparseSection*> SparseSection::create(const Compressed& stored, Arena& arena) {
  const codecs::Resumable* codec =
      stored.is_zstd ? codecs::resumable_zstd() : codecs::resumable_zlib();
  const size_t state_size = codec != nullptr ? codec->state_size(stored.stream) : SIZE_MAX;
  if (stored.size < 2 * megabyte || state_size > stored.size / 2)
    return static_cast<SparseSection*>(nullptr);

  auto* section = arena.create<SparseSection>();
  if (section == nullptr) return out_of_memory;
  section->stored_ = stored;
  section->codec_ = codec;
  section->arena_ = &arena;
  const size_t spacing =
      align_up(std::max(bytes_per_saved_byte * state_size, megabyte), block_size);
  section->blocks_between_saves_ = spacing / block_size;
  UNSPOOL_TRY(bytes, arena.array<uint8_t>(stored.size));
  // It is large enough to have a mapping of its own.
  sys::call(SYS_madvise, bytes.data(), bytes.size(), MADV_NOHUGEPAGE);
  UNSPOOL_TRY(has_page, arena.array<std::atomic<bool>>(count_of(stored.size, page_size)));
  UNSPOOL_TRY(state, arena.array<uint8_t>(state_size));
  UNSPOOL_TRY(block, arena.array<uint8_t>(block_size));
  UNSPOOL_TRY(saved, arena.array<std::atomic<const uint8_t*>>(count_of(stored.size, spacing)));
  section->bytes_ = bytes;
  section->has_page_ = has_page;
  section->state_ = state;
  section->block_ = block;
  section->saved_ = saved;
  return section;
}

Status SparseSection::read_block(size_t wanted, FunctionRef<void()> after_reading) {
  size_t next = next_block_;
  if (next == wanted + 1) return {};
  next_block_ = no_block;

  size_t save = wanted / blocks_between_saves_;
  while (save > 0 && saved_[save] == nullptr) --save;
  if (next > wanted || next < save * blocks_between_saves_) {
    next = save * blocks_between_saves_;
    if (save == 0) UNSPOOL_CHECK(codec_->start(stored_.stream, state_));
    if (save != 0) std::copy_n(saved_[save].load(), state_.size(), state_.begin());
  }
  for (; next <= wanted; ++next) {
    std::atomic<const uint8_t*>& slot = saved_[next / blocks_between_saves_];
    // Without the memory, going back only takes longer.
    if (next != 0 && next % blocks_between_saves_ == 0 && slot == nullptr)
      slot = arena_->copy(state_).value_or({}).data();
    const size_t size = std::min(block_size, bytes_.size() - next * block_size);
    UNSPOOL_CHECK(codec_->go_on(stored_.stream, state_, block_.first(size)));
    next < blocks_seen_ ? ++blocks_read_again_ : ++blocks_seen_;
    if (next == wanted || next % (megabyte / block_size) == 0) after_reading();
  }
  next_block_ = next;
  return {};
}

Status SparseSection::keep_pages(size_t first, size_t last, FunctionRef<void()> after_reading) {
  for (size_t page = first; page <= last; ++page) {
    if (has_page_[page]) continue;
    const size_t start = page * page_size;
    UNSPOOL_CHECK(read_block(start / block_size, after_reading));
    std::copy_n(&block_[start % block_size], std::min(page_size, bytes_.size() - start),
                &bytes_[start]);
    has_page_[page] = true;
  }
  return {};
}

/// A later zstd frame may need more room than the first, by which the state was sized.
Status SparseSection::expand_all() {
  const Status status = stored_.is_zstd ? stored_.expand(bytes_) : codecs::corrupt;
  if (status || !is_transient(status.error())) whole_ = status;
  return status;
}

Status SparseSection::expand(uint64_t offset, uint64_t size, FunctionRef<void()> after_reading) {
  if (offset >= bytes_.size() || (whole_ && *whole_)) return {};
  const size_t end = count_of(offset + std::min(size, bytes_.size() - offset), page_size);
  for (size_t page = offset / page_size; page < end; ++page) {
    if (has_page_[page]) continue;
    size_t first = page;
    size_t last = page;
    // Once going back has taken too long, all that is read again is kept, so that it never is a
    // third time.
    if (const size_t seen = blocks_seen_ * pages_per_block;
        page < seen && blocks_read_again_ * block_size > bytes_.size() / 2) {
      const size_t stretch = blocks_between_saves_ * pages_per_block;
      first = page - page % stretch;
      last = std::min({first + stretch, seen, has_page_.size()}) - 1;
    }
    if (!keep_pages(first, last, after_reading)) return whole_ ? *whole_ : expand_all();
  }
  return {};
}

}  // namespace unspool::elf
