#pragma once

#include "compat/libunwind/built_in_target.hpp"
#include "process/process.hpp"
#include "unwind/jit/registration.hpp"
#include "unwind/walker.hpp"

namespace unspool::libunwind {

/// The handle that `arg` is, if the space walks with the ptrace or coredump callbacks.
BuiltInTarget* built_in_target(const unw_addr_space& space, void* arg);

/// How a walk reaches a process through an address space. May be copied as bytes.
struct Connection {
  /// Sets up what makes a whole walk fast.
  static Connection for_walk(unw_addr_space& space, void* arg);

  unw_addr_space* space = nullptr;
  void* arg = nullptr;
  BuiltInTarget* target = nullptr;
  /// Stands in for a built-in access_mem.
  process::Memory* bulk_memory = nullptr;
  uint64_t code_mask = arch::host.default_code_mask;
};

/// A process as libunwind's callbacks show it, for the length of one call of ours. They tell of no
/// modules, and give the unwind tables themselves.
class RemoteProcess final : public process::Memory,
                            public process::Process,
                            public unwind::UnwindTables,
                            public unwind::ThreadRegisters {
 public:
  explicit RemoteProcess(const Connection& connection)
      : Process(arch::host, *this, *this),
        connection_(connection),
        accessors_(connection.space->accessors) {
    set_code_mask(connection.code_mask);
  }

  unwind::Walker walker();
  unwind::RecordReader& records() { return records_; }

  bool read(Address address, std::span<uint8_t> out) override;
  bool read(size_t slot, uint64_t& value) override;
  Status find_row(Address address, unwind::FoundRow& found) override;

  Address find_registration_list() override;
  Status find_registration(Address address, unwind::RegistrationVisitor visit);

  /// These give a callback's answer.
  int write_word(Address address, uint64_t value);
  int access_register(int reg, uint64_t& value, bool write);
  int access_vector(int reg, unw_fpreg_t& value, bool write);

  /// A failure's code becomes that of the callback or table that caused it.
  int explain(int code) const { return code < 0 && error_ != 0 ? error_ : code; }

 private:
  bool succeeded(int code) {
    if (code < 0) error_ = code;
    return code >= 0;
  }

  Status row_from_info(unw_proc_info_t& info, Address address, unwind::FoundRow& found);

  const Connection connection_;
  const unw_accessors_t& accessors_;
  unwind::CopiedRecords records_{*this};
  int error_ = 0;
};

}  // namespace unspool::libunwind
