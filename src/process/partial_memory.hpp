#pragma once

#include "process/module_set.hpp"

namespace unspool::process {

/// The memory of a process of which only a part was saved, as in a core or a profiler's sample.
/// Code and constants that are missing come from the modules' files. For one thread at a time.
class PartialMemory : public Memory {
 public:
  PartialMemory(Memory& saved, ModuleSet& modules) : saved_(saved), modules_(modules) {}

  [[nodiscard]] bool read(Address address, std::span<uint8_t> out) override {
    return saved_.read(address, out) || fetch(address, out) == out.size();
  }

  size_t fetch(Address address, std::span<uint8_t> out) final {
    size_t done = 0;
    while (done < out.size()) {
      size_t count = saved_.fetch(address + done, out.subspan(done));
      if (count == 0) count = read_files(address + done, out.subspan(done));
      if (count == 0) break;
      done += count;
    }
    return done;
  }

 protected:
  size_t read_files(Address address, std::span<uint8_t> out) {
    return modules_.read_file(address, out);
  }

 private:
  Memory& saved_;
  ModuleSet& modules_;
};

}  // namespace unspool::process
