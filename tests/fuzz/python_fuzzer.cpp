// The input is a process's memory from address 0. Its first byte is the release of Python, and
// `_PyRuntime` lies at 8.

#include "input_memory.hpp"
#include "process/interpreters/python.hpp"
#include "process/interpreters/scattered_memory.hpp"

using namespace unspool;

namespace {

class Sink final : public process::CallSink {
 public:
  Status add(const process::InterpretedCall*) override { return count(); }
  Status end_run(Address) override { return count(); }
  Status count() { return ++count_ < 1000 ? Status() : out_of_memory; }

 private:
  size_t count_ = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr Address runtime = 8;
  if (size == 0) return 0;
  InputMemory input({data, size});
  // It reads whole pages, so the last part of an input counts only if that is one.
  process::ScatteredMemory memory(input);
  const auto layout = process::PythonLayout::find(memory, runtime, 0x03000000U | data[0] << 16);
  if (!layout) return 0;
  process::Python python(runtime, *layout);
  process::InterpretedCalls calls;
  Sink sink;
  static_cast<void>(python.for_each_thread(memory, [&](const process::InterpreterThread& thread) {
    python.held_lock(memory, thread);
    static_cast<void>(python.read_calls(memory, memory.round(), thread, calls, sink));
    return sink.count();
  }));
  return 0;
}
