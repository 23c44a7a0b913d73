#include "process/core/zstd_file.hpp"

#if UNSPOOL_HAS_ZSTD
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include <algorithm>

namespace unspool::process {
namespace {

/// An unannounced read is likely to be the start of a stack.
constexpr uint64_t read_ahead = uint64_t{8} << 20;

constexpr Error too_much_needed{ErrorKind::too_large,
                                "too much of it is needed: expand the file first"};

}  // namespace

bool ZstdFile::has_magic(Bytes start) {
  const uint32_t magic = start.size() < 4 ? 0 : load<uint32_t>(start.data());
  constexpr uint32_t frame = 0xfd2fb528;
  constexpr uint32_t first_skippable_frame = 0x184d2a50;
  return magic == frame || magic - first_skippable_frame < 16;
}

size_t ZstdFile::read(uint64_t offset, std::span<uint8_t> out) {
  size_t done = 0;
  while (done < out.size() && offset < size_) {
    const Part* part = find(kept_.span(), offset);
    if (part == nullptr) part = recover(offset);
    if (part == nullptr) break;
    const size_t count = std::min(out.size() - done, part->range.end - offset);
    if (part->bytes == nullptr) {
      std::memset(&out[done], 0, count);
    } else {
      std::memcpy(&out[done], part->bytes + (offset - part->range.start), count);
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

uint64_t ZstdFile::at_hand(uint64_t offset, uint64_t size) const {
  uint64_t end = offset;
  const Part* part = find(kept_.span(), offset);
  for (; part != nullptr && part != kept_.end() && part->range.contains(end) && end - offset < size;
       ++part) {
    end = part->range.end;
  }
  // Nothing can be had past the end.
  return end >= size_ ? size : std::min(size, end - offset);
}

bool ZstdFile::gather() {
  AddressRange missing{UINT64_MAX, 0};
  for (const AddressRange range : wanted_) {
    const uint64_t start = range.start + at_hand(range.start, range.size());
    if (start != range.end)
      missing = {std::min(missing.start, start), std::max(missing.end, range.end)};
  }
  const bool can_advance = missing.end != 0 && (missing.start >= position_ || start_pass());
  if (can_advance) advance_to(missing.end);
  wanted_.clear();
  return can_advance;
}

bool ZstdFile::reaches(uint64_t size) {
  if (size > farthest_) advance_to(size);
  return size <= farthest_;
}

const ZstdFile::Part* ZstdFile::find(std::span<const Part> parts, uint64_t offset) {
  const auto part =
      std::ranges::upper_bound(parts, offset, {}, [](const Part& one) { return one.range.end; });
  return part != parts.end() && part->range.contains(offset) ? &*part : nullptr;
}

const ZstdFile::Part* ZstdFile::recover(uint64_t offset) {
  const bool is_announced =
      std::ranges::any_of(wanted_, [&](AddressRange range) { return range.contains(offset); });
  if (!is_announced) {
    // Pointers that are followed through a heap lead back and forth. So from the second time that
    // one leads back, more and more is kept around it, or each would cost a pass.
    const uint64_t around =
        offset < position_ ? std::exchange(read_around_, std::clamp(4 * read_around_, read_ahead,
                                                                    max_kept_size / 4))
                           : read_around_ / 4;
    const uint64_t before = std::min(offset, around);
    expect(offset - before, before + around + read_ahead);
  }
  gather();
  return find(kept_.span(), offset);
}

void ZstdFile::advance_to(uint64_t offset) {
  if (context_ == nullptr && !start_pass()) return;
  std::ranges::sort(wanted_, {}, &AddressRange::start);
  const AddressRange* next = wanted_.begin();
  uint64_t wanted_until = 0;
  const size_t known = kept_.size();
  while (position_ < std::min(offset, size_)) {
    for (; next != wanted_.end() && next->start <= position_; ++next) {
      wanted_until = std::max(wanted_until, next->end);
    }
    const size_t count = expand_chunk();
    if (position_ < wanted_until && count != 0 &&
        find(kept_.span().first(known), position_) == nullptr) {
      keep_chunk(count);
    }
    position_ += count;
    farthest_ = std::max(farthest_, position_);
    if (count < chunk_size) size_ = position_;
  }
  if (known != 0 && kept_.size() > known &&
      kept_[known].range.start < kept_[known - 1].range.start) {
    std::ranges::sort(kept_, {}, [](const Part& part) { return part.range.start; });
  }
}

void ZstdFile::keep_chunk(size_t size) {
  Part part{{position_, position_ + size}, nullptr};
  const bool is_blank = is_all_zero(Bytes(chunk_).first(size));
  if (is_blank && !kept_.empty() && kept_.back().bytes == nullptr &&
      kept_.back().range.end == position_) {
    kept_.back().range.end = part.range.end;
    return;
  }
  if (!is_blank) {
    if (size > max_kept_size - kept_size_) {
      damage_ = too_much_needed;
      return;
    }
    kept_size_ += size;
    part.bytes = arena_.copy(Bytes(chunk_).first(size)).value_or({}).data();
  }
  if ((!is_blank && part.bytes == nullptr) || !kept_.push_back(part)) damage_ = out_of_memory;
}

#if UNSPOOL_HAS_ZSTD

namespace {

Error error_from_zstd(size_t code) {
  if (ZSTD_getErrorCode(code) == ZSTD_error_frameParameter_windowTooLarge) {
    return {ErrorKind::too_large, "the zstd window is over 128 MiB: expand the file first"};
  }
  if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation) return out_of_memory;
  return {ErrorKind::malformed, "the zstd data is damaged"};
}

}  // namespace

bool ZstdFile::start_pass() {
  if (passes_ == max_passes) {
    damage_ = too_much_needed;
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

#else

bool ZstdFile::start_pass() {
  damage_ = Error{ErrorKind::left_out, "unspool was built without libzstd: expand the file first"};
  return false;
}

size_t ZstdFile::expand_chunk() { return 0; }

#endif

}  // namespace unspool::process
