#pragma once

#include "unwind/rule_cache.hpp"

namespace unspool::unwind {

/// Something that a walk of this process has found out with a system call or by reading code, so
/// that later ones need not. Any fact may be forgotten. Lock-free, thread-safe and signal-safe.
class Fact {
 public:
  /// What kind of thing a fact says.
  enum class Topic : uint8_t {
    /// A call site has had a frame of this size.
    frame_size = 1,
    /// The value tells how the function of a call site makes room on the stack.
    reserved_stack,
    /// A signal has interrupted code whose stack was on these pages.
    interrupted_stack,
    /// A handler has run on this alternate stack.
    alternate_stack,
    /// The frame pointer has led from a call site, over this distance, to this caller.
    frame_record,
    /// No caller was found from this place with these words on the stack; the value tells why.
    dead_end,
    /// The value tells which words of the stack those are.
    dead_end_inputs,
    /// The value tells what the code around an address is.
    code_kind,
  };

  /// That this address follows a call, or is where a signal handler returns to.
  static Fact return_address(Address pc) { return Fact(FrameAddress::after_call(pc)); }

  /// The fact of this topic about these words.
  template <class... Words>
  static Fact about(Topic topic, Words... words) {
    auto hash = static_cast<uint64_t>(topic) << 56;
    ((hash = absorb(hash, words)), ...);
    return Fact(FrameAddress::interrupted_at(hash >> (64 - RuleCache::key_bits)));
  }

  /// Folds one more word into a hash.
  static uint64_t absorb(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * multiplier;
    return hash ^ hash >> 32;
  }

  /// What was noted for the fact; 0 if it is not known.
  uint32_t value() const { return all.view().find(key_); }
  bool is_known() const { return value() != 0; }

  void note(uint16_t noted = 1) const {
    if (value() != noted) all.insert(key_, noted);
  }

 private:
  static constexpr uint64_t multiplier = 0x9e3779b97f4a7c15;

  explicit Fact(RuleCache::Key key) : key_(key) {}

  static constinit inline RuleCache all;

  RuleCache::Key key_;
};

}  // namespace unspool::unwind
