#include "target/zstd_file.hpp"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

namespace unspool::target {
namespace {

/// An unannounced read is likely to be the start of a stack.
constexpr uint64_t read_ahead = uint64_t{8} << 20;

Error error_from_zstd(size_t code) {
  if (ZSTD_getErrorCode(code) == ZSTD_error_frameParameter_windowTooLarge) {
    return {ErrorKind::too_large, "the zstd window is over 128 MiB: expand the file first"};
  }
  if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation) return out_of_memory;
  return {ErrorKind::malformed, "the zstd data is damaged"};
}

}  // namespace

bool ZstdFile::has_magic(Bytes start) {
  const uint32_t magic = start.size() < 4 ? 0 : load<uint32_t>(start.data());
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

size_t ZstdFile::read(uint64_t offset, std::span<uint8_t> out) {
  size_t done = 0;
  while (done < out.size() && offset < size_) {
    const uint64_t start = align_down(offset, chunk_size);
    const Chunk* chunk = find(start);
    if (chunk == nullptr) chunk = recover(start);
    if (chunk == nullptr || offset >= size_) break;
    const size_t count = std::min({out.size() - done, start + chunk_size - offset, size_ - offset});
    if (chunk->bytes == nullptr) {
      std::memset(&out[done], 0, count);
    } else {
      std::memcpy(&out[done], chunk->bytes + (offset - start), count);
    }
    done += count;
    offset += count;
  }
  return done;
}

void ZstdFile::expect(uint64_t offset, uint64_t size) {
  if (offset >= size_ || size == 0) return;
  // A range that is not noted costs time, and no more.
  static_cast<void>(
      wanted_.push_back({align_down(offset, chunk_size), offset + std::min(size, max_kept_size)}));
}

bool ZstdFile::reaches(uint64_t size) {
  if (size > farthest_) advance_to(size);
  return size <= farthest_;
}

ZstdFile::Chunk* ZstdFile::first_from(uint64_t offset) const {
  return std::ranges::lower_bound(kept_, offset, {}, &Chunk::offset);
}

const ZstdFile::Chunk* ZstdFile::find(uint64_t offset) const {
  const Chunk* chunk = first_from(offset);
  return chunk != kept_.end() && chunk->offset == offset ? chunk : nullptr;
}

const ZstdFile::Chunk* ZstdFile::recover(uint64_t offset) {
  if (offset < position_ && !start_pass()) return nullptr;
  const bool is_announced =
      std::ranges::any_of(wanted_, [&](AddressRange range) { return range.contains(offset); });
  if (!is_announced) expect(offset, read_ahead);
  // Going on to the end of what is wanted saves a pass for whatever is read next.
  uint64_t end = offset + 1;
  for (const AddressRange range : wanted_) end = std::max(end, range.end);
  advance_to(end);
  return find(offset);
}

bool ZstdFile::start_pass() {
  if (passes_ == max_passes) {
    damage_ = Error{ErrorKind::too_large, "too much of it is needed: expand the file first"};
    return false;
  }
  ++passes_;
  const auto allocate = [](void* arena, size_t size) {
    return static_cast<Arena*>(arena)->allocate(size);
  };
  if (context_ == nullptr) {
    context_ =
        ZSTD_createDCtx_advanced({allocate, [](void*, void*) {}, static_cast<Arena*>(&arena_)});
  }
  if (context_ == nullptr) {
    damage_ = out_of_memory;
    return false;
  }
  ZSTD_DCtx_reset(context_, ZSTD_reset_session_only);
  position_ = input_offset_ = 0;
  unread_ = {};
  return true;
}

void ZstdFile::advance_to(uint64_t offset) {
  if (context_ == nullptr && !start_pass()) return;
  std::ranges::sort(wanted_, {}, &AddressRange::start);
  const AddressRange* next = wanted_.begin();
  uint64_t wanted_until = 0;
  while (position_ < std::min(offset, size_)) {
    for (; next != wanted_.end() && next->start <= position_; ++next) {
      wanted_until = std::max(wanted_until, next->end);
    }
    const size_t count = expand_chunk();
    if (position_ < wanted_until && count != 0) keep_chunk();
    position_ += count;
    farthest_ = std::max(farthest_, position_);
    if (count < chunk_size) size_ = position_;
  }
}

size_t ZstdFile::expand_chunk() {
  ZSTD_outBuffer out{chunk_.data(), chunk_.size(), 0};
  while (out.pos < out.size) {
    if (unread_.empty()) {
      const long count =
          sys::call(SYS_pread64, descriptor_, input_.data(), input_.size(), input_offset_);
      if (count < 0) damage_ = sys::error_from(count);
      unread_ = Bytes(input_).first(static_cast<size_t>(std::max(count, 0L)));
      input_offset_ += unread_.size();
    }
    ZSTD_inBuffer in{unread_.data(), unread_.size(), 0};
    const size_t before = out.pos;
    const size_t answer = ZSTD_decompressStream(context_, &out, &in);
    unread_ = unread_.subspan(in.pos);
    if (ZSTD_isError(answer) != 0) damage_ = error_from_zstd(answer);
    if (ZSTD_isError(answer) != 0 || (in.size == 0 && out.pos == before)) break;
  }
  return out.pos;
}

void ZstdFile::keep_chunk() {
  if (find(position_) != nullptr || kept_.size() >= max_kept_size / chunk_size) return;
  Chunk chunk{position_, nullptr};
  if (std::ranges::any_of(chunk_, [](uint8_t byte) { return byte != 0; })) {
    chunk.bytes = arena_.copy(Bytes(chunk_)).value_or({}).data();
    if (chunk.bytes == nullptr) return;
  }
  const ptrdiff_t index = first_from(position_) - kept_.begin();
  if (kept_.push_back(chunk)) std::rotate(kept_.begin() + index, kept_.end() - 1, kept_.end());
}

}  // namespace unspool::target
