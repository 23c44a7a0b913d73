#pragma once

#include <atomic>

#include "elf/symbols.hpp"
#include "symbolize/lazy.hpp"

namespace unspool::symbolize {

/// All names that one symbol table has for its functions, where a `SymbolIndex` gives the best one.
/// Thread-safe and signal-safe.
class FunctionSymbols {
 public:
  using Visitor = FunctionRef<void(std::string_view name, const elf::SymbolEntry&)>;

  void open(const elf::SymbolTable& table, Arena& arena) {
    table_ = table;
    arena_ = &arena;
  }

  /// Visits those that start at `start`.
  void for_each_at(FileAddress start, Visitor visit);
  /// Whether one of those stands for the function of this name.
  bool has_name_at(FileAddress start, std::string_view function);
  /// Visits those of this name, with their copies such as `name.part.0`. A C++ function of internal
  /// linkage goes by its bare identifier too, since gcc's DWARF has no other name for it.
  Status for_each_named(std::string_view wanted, Visitor visit);

 private:
  /// Symbols by a hash. Links count from 1, so that 0 ends a chain.
  class Buckets {
   public:
    Status reserve(size_t count, Arena& arena);
    void add(uint64_t hash, uint32_t symbol);
    void for_each(uint64_t hash, FunctionRef<void(size_t symbol)> visit) const;

   private:
    struct Link {
      uint32_t symbol;
      uint32_t next;
    };

    uint32_t& first_of(uint64_t hash) const { return firsts_[(hash >> 32) % firsts_.size()]; }

    std::span<uint32_t> firsts_;
    std::span<Link> links_;
    uint32_t used_ = 0;
  };

  uint32_t count() const {
    return static_cast<uint32_t>(std::min<size_t>(table_.size(), INT32_MAX));
  }

  elf::SymbolTable table_;
  Arena* arena_ = nullptr;
  /// A report asks about so few addresses that reading the whole table for each is quickest.
  std::atomic<uint32_t> scans_{0};
  Lazy<Buckets> by_start_;
  Lazy<Buckets> by_name_;
};

}  // namespace unspool::symbolize
