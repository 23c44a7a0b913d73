#pragma once

#include <atomic>

#include "base/address.hpp"
#include "base/arena.hpp"
#include "base/system.hpp"

namespace unspool::symbolize {

/// A value that is built on first need. Nobody waits for a builder, which may be the interrupted
/// thread: racing callers each build one, and all use the first. A failure is remembered unless it
/// is transient. Thread-safe and signal-safe.
template <class T>
class Lazy {
 public:
  /// The value, built now if need be. `build(T&)` fills in a new `T`, which never moves, and
  /// returns a `Status`.
  template <class Build>
  Result<T*> get(Arena& arena, const Build& build) {
    const Address state = state_.load(std::memory_order_acquire);
    if ((state & built_bit) == 0) [[unlikely]]
      return build_value(arena, state, build);
    return outcome_of(state);
  }

  /// The value if it has been built; otherwise null.
  T* peek() const {
    const Address state = state_.load(std::memory_order_acquire);
    return (state & built_bit) == 0 ? nullptr : outcome_of(state).value_or(nullptr);
  }

 private:
  struct Record {
    const Error* failure = nullptr;
    T value;
  };

  // The state is the address of a record, and these. Without `built_bit`, the record is left from a
  // transient failure, for the next try to take.
  static constexpr Address built_bit = 1;
  static constexpr Address needs_descriptor_bit = 2;

  static Record* record_of(Address state) {
    return to_pointer<Record>(state & ~(built_bit | needs_descriptor_bit));
  }

  static Result<T*> outcome_of(Address state) {
    Record* record = record_of(state);
    if (record->failure != nullptr) [[unlikely]]
      return *record->failure;
    return &record->value;
  }

  template <class Build>
  [[gnu::noinline]] Result<T*> build_value(Arena& arena, Address state, const Build& build) {
    // An arena never takes back what a builder has taken before it failed, so don't try in vain.
    if ((state & needs_descriptor_bit) != 0) UNSPOOL_CHECK(sys::check_free_descriptor());
    Record* spare = record_of(state);
    const bool has_spare = spare != nullptr && state_.compare_exchange_strong(state, 0);
    Record* record = has_spare ? new (spare) Record() : arena.create<Record>();
    if (record == nullptr) return out_of_memory;

    if (const Status status = build(record->value); !status) {
      const Error& error = status.error();
      if (is_transient(error)) {
        offer(to_address(record) | (is_out_of_descriptors(error) ? needs_descriptor_bit : 0));
        return error;
      }
      record->failure = arena.create<Error>(error);
      if (record->failure == nullptr) return out_of_memory;
    }
    return outcome_of(offer(to_address(record) | built_bit));
  }

  /// Sets the state unless another caller has built the value, and returns the one that stands.
  Address offer(Address wanted) {
    Address state = state_.load(std::memory_order_acquire);
    while ((state & built_bit) == 0) {
      if (state_.compare_exchange_weak(state, wanted)) return wanted;
    }
    return state;
  }

  std::atomic<Address> state_{0};
};

}  // namespace unspool::symbolize
