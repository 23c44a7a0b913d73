#include "unwind/tables/cached_modules.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/system.hpp"
#include "process/local/loader.hpp"
#include "process/local/local_memory.hpp"

namespace unspool::unwind {
namespace {

using process::LoaderState;

constexpr uint64_t page = sys::min_page_size;

/// A library on the list. The first two words are written one after the other. That is harmless,
/// because the second is a hash over the first: a mixed pair confirms nothing.
struct Admission {
  /// The first page's number, then the number of pages in the low `size_bits`.
  std::atomic<uint64_t> place;
  /// A hash of the build ID, with its offset in the first page, or 0, in the low bits.
  std::atomic<uint64_t> digest;
  std::atomic<LoaderState> confirmed_in;
};

constexpr unsigned size_bits = 28;
constexpr size_t ways = 8;
constinit Admission admissions[128][ways]{};
constinit std::atomic<uint32_t> evictions{0};

uint64_t place_of(AddressRange range) {
  const uint64_t pages = (align_up(range.end, page) - align_down(range.start, page)) / page;
  return range.start / page << size_bits | pages;
}

AddressRange range_of(uint64_t place) {
  const Address start = (place >> size_bits) * page;
  return {start, start + (place & ((uint64_t{1} << size_bits) - 1)) * page};
}

std::span<Admission> bucket_of(uint64_t place) {
  return admissions[(mix(place) >> 40) % std::size(admissions)];
}

/// Covers the 16 bytes from the start of the build ID, whatever its length.
uint64_t digest_at(uint64_t place, Address build_id, uint64_t offset) {
  const uint64_t hash =
      mix(mix(mix(place) ^ process::peek(build_id)) ^ process::peek(build_id + 8));
  return align_down(hash, page) | offset;
}

/// 0 if there is nothing to know the module by.
uint64_t digest_of(const process::LocalModule& module) {
  constexpr uint64_t size = 16;
  const Address id = module.build_id_address;
  if (module.build_id.bytes().size() < size / 2 || module.range.end >> 48 != 0) return 0;
  if (id % page > page - size && !process::is_readable(id + size)) return 0;
  const uint64_t offset = id - module.range.start;
  return digest_at(place_of(module.range), id, offset <= page - size ? offset : 0);
}

Admission* admission_at(uint64_t place) {
  for (Admission& admission : bucket_of(place)) {
    if (admission.place.load(std::memory_order_acquire) == place) return &admission;
  }
  return nullptr;
}

bool confirm(Admission* admission, uint64_t digest, LoaderState now) {
  if (admission == nullptr || digest == 0 || admission->digest != digest) return false;
  // Reading first keeps the line shared among threads.
  if (admission->confirmed_in != now) admission->confirmed_in = now;
  return true;
}

void evict_overlapping(AddressRange range, uint64_t keep) {
  for (auto& bucket : admissions) {
    for (Admission& admission : bucket) {
      const uint64_t place = admission.place.load(std::memory_order_relaxed);
      if (place != keep && range_of(place).overlaps(range)) admission.place.store(0);
    }
  }
}

[[gnu::noinline]] AddressRange confirm_slowly(Address address, LoaderState now) {
  const Result<process::LocalModule> module = process::find_local_module(address);
  if (!module) return {};
  if (module->permanent) return module->part_at(address);
  return confirm(admission_at(place_of(module->range)), digest_of(*module), now) ? module->range
                                                                                 : AddressRange{};
}

}  // namespace

bool add_cached_module(const process::LocalModule& module, FunctionRef<void()> on_new) {
  const uint64_t digest = digest_of(module);
  if (digest == 0) return false;
  const uint64_t place = place_of(module.range);
  if (confirm(admission_at(place), digest, process::loader_state())) return true;

  evict_overlapping(module.range, place);
  on_new();

  const std::span<Admission> bucket = bucket_of(place);
  const auto holding = [&](uint64_t wanted) {
    return std::ranges::find_if(bucket, [&](const Admission& one) { return one.place == wanted; });
  };
  auto chosen = holding(place);
  if (chosen == bucket.end()) chosen = holding(0);
  if (chosen == bucket.end()) chosen = bucket.begin() + static_cast<ptrdiff_t>(evictions++ % ways);
  chosen->confirmed_in.store(process::loader_state());
  chosen->digest.store(digest);
  chosen->place.store(place);
  return true;
}

AddressRange confirm_module(Address address, LoaderState now) {
  process::LoadedObject object;
  if (process::loader_can_find_objects() && process::loader_find_object(address, &object) == 0) {
    // Whatever is loaded there now, its first page is readable.
    const uint64_t place = place_of(object.range);
    Admission* admission = admission_at(place);
    if (const uint64_t offset = admission ? admission->digest % page : 0; offset != 0) {
      const Address build_id = align_down(object.range.start, page) + offset;
      return confirm(admission, digest_at(place, build_id, offset), now) ? object.range
                                                                         : AddressRange{};
    }
  }
  return confirm_slowly(address, now);
}

std::span<AddressRange> keep_confirmed_modules(LoaderState state, std::span<AddressRange> room) {
  size_t count = 0;
  for (auto& bucket : admissions) {
    for (Admission& admission : bucket) {
      const uint64_t place = admission.place.load(std::memory_order_acquire);
      if (place == 0) continue;
      if (admission.confirmed_in == state && count < room.size()) {
        room[count++] = range_of(place);
      } else {
        admission.place.store(0);
      }
    }
  }
  return room.first(count);
}

}  // namespace unspool::unwind
