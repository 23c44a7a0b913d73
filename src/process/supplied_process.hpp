#pragma once

#include <array>

#include "process/partial_memory.hpp"
#include "process/process.hpp"

namespace unspool::process {

/// A module as a caller describes it.
struct SuppliedModule {
  /// Terminated. With `bytes` it is only a name.
  std::string_view path = "";
  Bytes bytes;
  uint64_t bias = 0;
  /// If this is not 0, it and the offset of that executable mapping take the place of `bias`.
  Address code_address = 0;
  uint64_t code_offset = 0;
  /// The one that the file must have, if any.
  elf::BuildId build_id;
};

/// What a caller has of a process's memory at one moment.
struct SuppliedMemory {
  Address stack_address = 0;
  Bytes stack;
  /// Is asked for anything else.
  FunctionRef<bool(Address, std::span<uint8_t>)> read;
};

/// A process of either architecture that is known only by what a caller supplies: the files of its
/// modules, and for each walk some memory. For one thread at a time.
class SuppliedProcess final : public Process {
 public:
  explicit SuppliedProcess(const arch::Architecture& architecture)
      : Process(architecture, with_files_, supplied_) {}

  /// Opens the file and works out where it is loaded, for `ModuleSet::add_open`. The result, whose
  /// `image` is the file, lives in `storage`.
  Result<Module> open_module(const SuppliedModule& supplied, Arena& storage);

  /// Must be called whenever the modules have changed.
  void forget_code() { with_files_.code_words = {}; }

  /// Borrows `memory` until the next call.
  void set_memory(const SuppliedMemory& memory) {
    supplied_.memory = &memory;
    with_files_.show_stack(memory);
    modules().distrust_open_files();
  }

 private:
  struct Supplied final : Memory {
    bool read(Address address, std::span<uint8_t> out) override;

    const SuppliedMemory* memory = nullptr;
  };

  /// Remembers the words of code that each walk looks at, so that a warm one touches no file.
  struct WithFiles final : PartialMemory {
    struct CodeWord {
      Address address;
      uint64_t value;
    };

    WithFiles(Supplied& given, ModuleSet& modules)
        : PartialMemory(given, modules), supplied(given) {}
    bool read(Address address, std::span<uint8_t> out) override;
    bool runs_callbacks() const override { return true; }
    void show_stack(const SuppliedMemory& memory) {
      set_window(memory.stack_address, memory.stack);
    }

    Supplied& supplied;
    std::array<CodeWord, 251> code_words{};
  };

  Supplied supplied_;
  WithFiles with_files_{supplied_, modules()};
};

}  // namespace unspool::process
