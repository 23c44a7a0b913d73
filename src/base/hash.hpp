#pragma once

#include "base/bytes.hpp"

// Hashes for tables in memory; nothing stores them. Signal-safe.

namespace unspool {

/// Spreads the bits of a number. No two numbers give the same result.
constexpr uint64_t mix(uint64_t value) {
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return (value ^ value >> 32) * golden_ratio;
}

/// Folds bytes into a hash.
inline uint64_t mix(uint64_t hash, Bytes bytes) {
  for (; bytes.size() >= sizeof hash; bytes = bytes.subspan(sizeof hash)) {
    hash = mix(hash ^ load<uint64_t>(bytes.data()));
  }
  uint64_t rest = bytes.size();
  for (const uint8_t byte : bytes) rest = rest << 8 | byte;
  return mix(hash ^ rest);
}

}  // namespace unspool
