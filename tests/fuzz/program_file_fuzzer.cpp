// Any bytes as a program or script that is about to be started.

#include <sys/mman.h>

#include <cstdlib>

#include "base/system.hpp"
#include "base/text.hpp"
#include "crash/program_file.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const sys::File file(memfd_create("program", 0));
  if (!sys::write_all(file.descriptor(), as_text({data, size}))) std::abort();
  crash::predict_preloading(file.descriptor(), "");
  return 0;
}
